"""Figures as Markdown tables."""

from benchmarks.common import table

_TIMES = ("ms", "s")


def show(comparison, fresh, earlier):
    """Print a comparison. A side that did not run now has its last figures, under a †."""
    figures = earlier | fresh
    ours = [side for side in comparison.ours if side in figures]
    names = {side: side + " †" * (side in earlier and side not in fresh) for side in comparison.sides}
    if comparison.peer is None:
        columns = list(dict.fromkeys(name for side in ours for name in figures[side]))
        rows = [[names[side], *(_number(figures[side].get(name)) for name in columns)] for side in ours]
        table([comparison.title, *columns], rows)
    else:
        peers, rows = _chosen(figures.get(comparison.peer, {}), comparison), []
        for side in ours:
            for name, own in _chosen(figures[side], comparison).items():
                unit = name.rpartition(", ")[2]
                other = peers.get(name, peers.get(unit))
                rows.append([name, names[side], _number(own), _number(other), _ratio(own, other, unit)])
        ratio = f"Speed ratio (reach, aim: {comparison.goal})" if comparison.goal else "Speed ratio"
        rows = rows or [[name, "", "", _number(other), ""] for name, other in peers.items()]
        table([comparison.title, "Side", "Figure", names[comparison.peer], ratio], rows)
    if any("†" in name for name in names.values()):
        print("† From an earlier run.")


def _chosen(figures, comparison):
    return {
        name: value for name, value in figures.items() if any(word in name for word in comparison.figures)
    }


def _number(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(own, other, unit):
    """How many times as fast, for the units that are of speed."""
    if other is None or not (unit in _TIMES or unit.endswith("/s")):
        return ""
    return f"{other / own if unit in _TIMES else own / other:.2f}×"
