"""No label of an image lies on another or is cut off, by the boxes of its drawn text."""

import warnings
from dataclasses import replace

import pytest
from matplotlib import font_manager

from engine.analysis import Analysis
from engine.data import steps
from engine.data.read import read_table
from engine.fitting import fit
from engine.study import Study
from tests.overlaps import in_image
from tests.wordy import wordy
from ui.export import flow, images, lettering, panel
from ui.views import chart as c
from ui.views.blocks import Figure
from ui.views.confounding import methods
from ui.views.diagnostics import residuals
from ui.views.explore import variables
from ui.views.labels import letters, wrapped
from ui.views.model import result
from ui.views.plots import categories


def faults(blocks):
    figures = [block for block in blocks if isinstance(block, Figure)]
    assert figures
    return [fault for each in figures for fault in in_image(images._canvas(each.charts, each.columns))]


def test_collinearity_with_a_product_of_long_names(shared):
    hers = read_table(shared / "hers.dta")
    model = fit(hers, "glucose ~ exercise * drinkany + age + raceth + smoking + TG").spec
    assert faults(residuals.report(Study(hers, Analysis(model=model, exposure="exercise")))) == []


@pytest.mark.parametrize(
    ("view", "study"),
    [
        (variables.report, ("long", 25, "{y} ~ {x} + {site}", "linear")),
        (methods.report, ("chinese", 8, "{event} ~ {arm} + {x} + {site}", "logistic")),
        (result.report, ("capitals", 4, "Surv({time}, {event}) ~ {site} + {x}", "cox")),
    ],
)
def test_long_names_and_many_levels(view, study):
    assert faults(view(wordy(*study))) == []


@pytest.mark.parametrize(("levels", "columns"), [(3, 3), (9, 2), (70, 1)])
def test_crowded_axes_legends_and_notes(levels, columns):
    names = [f"Level {at} of a rather long name" for at in range(levels)]
    marks = [c.Points([at], [1e5 * at], name=name) for at, name in enumerate(names[:5])]
    marks += [
        c.Text(0, 0, "904"),
        c.Text(0, 0, "2606"),
        c.Rule("x", 2, "limit"),
        c.Rule("x", 2, "True effect"),
    ]
    chart = c.Chart(categories(names, names[0] * 3), c.Axis(names[0] * 3), marks, names[0] * 3)
    assert faults([Figure("", (chart,) * columns, columns=columns)]) == []


@pytest.mark.parametrize("names", ["long", "chinese", "capitals"])
@pytest.mark.parametrize("design", ["observational", "randomised"])
def test_the_flow_diagram_keeps_its_words_in_their_boxes(names, design):
    made = wordy(names, 4, "{event} ~ {site} + {x}", "logistic")
    why = made.data.label(made.model.predictors[1])
    recipe = (steps.DropRows((1, 2, 3, 4, 5), f"Withdrew over {why}"), steps.DropRows((8, 9), why * 2))
    made = replace(made, analysis=replace(made.analysis, design=design, recipe=recipe))
    (chart,) = (flow.consort(made, found) if (found := flow.arms_of(made)) else flow.strobe(made)).charts
    assert bool(found) == (design == "randomised")
    canvas = images._canvas((chart,), 1)
    outlines = [mark for mark in chart.marks if isinstance(mark, c.Line) and mark.y[0] == mark.y[-1]]
    to_pixels = canvas.figure.axes[0].transData.transform
    assert in_image(canvas, [list(zip(mark.x, mark.y, strict=True)) for mark in outlines], to_pixels) == []


def test_large_ticks_keep_their_digits():
    chart = c.Chart(c.Axis(), c.Axis(hidden=True), [])
    labels = panel._ticks(chart, "x", [1e15, 1e15 + 4e9], 400).values()
    assert len(set(labels)) == len(labels) > 2


def test_a_line_outside_the_plot_has_no_label():
    def image(*marks):
        return images.png((c.Chart(c.Axis(range=(0, 1)), c.Axis(range=(0, 1)), marks, height=100),), 1)

    for axis in "xy":
        assert image(c.Rule(axis, 9, "limit")) == image()
        assert image(c.Rule(axis, 0.5, "limit")) != image(c.Rule(axis, 0.5))


def test_the_measure_finds_a_collision():
    canvas = images._canvas((c.Chart(c.Axis(hidden=True), c.Axis(hidden=True), []),), 1)
    for place, text in ((0.5, "one"), (0.51, "other"), (0.99, "outside")):
        canvas.figure.text(place, 0.5, text)
    assert in_image(canvas) == [("one", "other"), "outside"]


def test_a_long_label_keeps_its_end_and_wide_letters_count_double():
    assert (
        wrapped("smoking in the year before the first admission: yes", 16, 2)
        == "smoking in the\n…admission: yes"
    )
    assert wrapped("年龄" * 4, 8) == "年龄年龄\n年龄年龄" and letters("年龄 x") == 6


def test_a_long_name_breaks_at_its_underscores_even_when_wrapped_twice():
    once = wrapped("birth_weight_in_grams_at_delivery", 20)
    assert once == "birth_weight_in_\ngrams_at_delivery"
    assert wrapped(once, 14) == "birth_weight_\nin_grams_at_\ndelivery"


def test_a_label_keeps_its_indent_and_its_no_break_spaces():
    assert wrapped("  at most 5\u00a0mg", 12) == "  at most\n5\u00a0mg"


def drawn(text):
    with warnings.catch_warnings(action="error"):  # matplotlib warns of a letter that it cannot draw
        return images.png((c.Chart(c.Axis(text, ticks={0: text}), c.Axis(), [], text, 60),), 1)


def test_letters_come_from_any_installed_font(monkeypatch):
    """Even from one installed after matplotlib listed them."""
    if lettering.legible("年") != "年":
        pytest.skip("no Chinese font is installed")
    own = [font for font in font_manager.fontManager.ttflist if font.name.startswith("DejaVu")]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    lettering._installed.cache_clear()
    lettering._font_with.cache_clear()
    texts = ["年", "龄", "β", "Ж", "\U0010fffd"]  # no font has the last
    assert len(set(map(drawn, texts))) == len(texts)
