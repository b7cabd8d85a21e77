"""Three boxes and their arrows: exposure, outcome, and a third variable between or behind them."""

from collections.abc import Sequence

from ui.views.chart import BLUE, GREEN, GREY, Arrow, Axis, Chart, Mark, Text
from ui.views.labels import wrapped


def path_diagram(
    exposure: str, third: str, outcome: str, paths: Sequence[str], mediates: bool = True, title: str = ""
) -> Chart:
    """`paths` are written on the arrows: to or from the third variable, onwards to the outcome, and direct.

    Boxes hang outwards from the arrows' ends, so that no width of chart or label makes them collide.
    """
    left, peak, right = (0.0, 0.12), (0.47, 0.95), (1.0, 0.12)
    marks: list[Mark] = [
        Text(0, 0, wrapped(exposure, 14), "left", box=BLUE),
        Text(0.5, 1, wrapped(third, 44), "above", box=GREEN),
        Text(1, 0, wrapped(outcome, 14), "right", box=GREY),
        Arrow(*((left, peak) if mediates else (peak, left)), GREEN),
        Arrow((0.53, 0.95), right, GREEN),
        Arrow((0.01, 0), (0.99, 0), BLUE),
        Text(0.22, 0.74, paths[0], "left"),
        Text(0.78, 0.74, paths[1], "right"),
        Text(0.5, -0.04, paths[2], "below"),
    ]
    x, y = Axis(range=(-0.65, 1.65), hidden=True), Axis(range=(-0.55, 1.5), hidden=True)
    return Chart(x, y, marks, title, height=250)
