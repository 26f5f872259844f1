"""A conversation's attention as a grid of numbers, and as a picture."""

import numpy as np

from kdc.answers import Dependencies

SIDE = 384  # The most pixels a side, unless there are more turns than that.


def attention_grid(dependencies: Dependencies, turns: int | None = None) -> np.ndarray:
    """Row t holds the weights of turns 0..t-1, then, on the diagonal, the weight of "none"."""
    rows = dependencies.attention[:turns]
    grid = np.zeros((len(rows), len(rows)))
    for turn, weights in enumerate(rows):
        grid[turn, :turn] = weights[:turn]
    grid = np.nan_to_num(grid)
    return (grid + np.diag(1 - grid.sum(axis=1))).clip(0, 1)


def heatmap(dependencies: Dependencies) -> np.ndarray:
    """The attention grid as a square `uint8` RGB image, darker where the weight is greater."""
    from matplotlib import colormaps

    grid = attention_grid(dependencies) if dependencies.attention else np.zeros((1, 1))
    cell = max(1, SIDE // len(grid))
    return colormaps["Blues"](grid, bytes=True)[..., :3].repeat(cell, axis=0).repeat(cell, axis=1)
