import numpy as np

from kdc.answers import Dependencies
from kdc.reports.heatmap import attention_grid, heatmap

FOUND = Dependencies(((), (0.25,), (0.7, 0.2)), (0, 1, 0))


def test_the_diagonal_holds_the_weight_of_none():
    np.testing.assert_allclose(attention_grid(FOUND), [[1, 0, 0], [0.25, 0.75, 0], [0.7, 0.2, 0.1]])


def test_heavier_cells_are_darker():
    image = heatmap(FOUND)
    assert (image.shape, image.dtype) == ((384, 384, 3), np.uint8)
    last_row = image[320, 64::128].sum(axis=1)
    assert last_row[0] < last_row[1] < last_row[2] < image[0, -1].sum()


def test_a_conversation_without_turns_gives_a_blank_image():
    assert heatmap(Dependencies((), ())).min() > 240
