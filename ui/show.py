"""Puts blocks and refusals on the screen."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from itertools import takewhile
from typing import Any, ParamSpec

import streamlit as st

from engine.data.numbering import explanation
from engine.errors import CovaryError
from engine.study import Study
from ui import controls, download, navigation, progress_bar, state
from ui.controls import unique
from ui.export.sheets import csv_bytes, excel_bytes, excel_problem
from ui.markdown import literal
from ui.views import unpooled
from ui.views.blocks import VERDICTS, Block, Code, Figure, Finding, Heading, Help, Note, Table, prose
from ui.views.chart import Chart
from ui.views.html_table import table_html
from ui.views.plotly_chart import Ready, plotly_figure
from ui.ways_out import ways_out

P = ParamSpec("P")
_LONGEST_PLAIN_TABLE = 80
_MOST_ROWS_SENT = 5_000
_PLOT_TOOLS = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["toImage", "zoomIn2d", "zoomOut2d", "autoScale2d", "pan2d"],
}


def present(view: Callable[P, list[Block]], *args: P.args, **kwargs: P.kwargs) -> None:
    """Show a view, cached on its arguments, or the reason why it has no result."""
    with refusals():
        show(state.study().cached(view, *args, **kwargs))


def attempt(view: Callable[[Study], list[Block]], study: Study) -> None:
    """The same for a view of the whole study, which caches its own parts."""
    with refusals():
        show(view(study))


@contextmanager
def refusals() -> Iterator[None]:
    """Show a refusal in place, and let the rest of the page go on."""
    try:
        with progress_bar.stoppable():
            yield
    except CovaryError as refusal:
        problem(refusal)


def problem(refusal: CovaryError) -> None:
    """The refusal's message, with its ways out as buttons."""
    st.error(literal(str(refusal)))
    study = state.current()
    if study and (ways := ways_out(study, refusal)):
        with st.container(horizontal=True):
            for label, change in ways.items():
                controls.action(label, change, unique("way-out"))


def show(blocks: Iterable[Block]) -> None:
    for block in blocks:
        match block:
            case Heading():
                st.subheader(literal(block.text), anchor=False)
            case Finding():
                _finding(block)
            case Note(caution=True):
                st.warning(literal(block.text))
            case Note():
                st.caption(literal(block.text))
            case Help():
                with st.expander("How to read this", type="compact"):
                    st.markdown("\n\n".join(map(literal, block.paragraphs)))
            case Code():
                st.code(block.text, language=None, wrap_lines=True)
            case Figure():
                figure(block)
            case Table():
                table(block)


def _finding(block: Finding) -> None:
    verdict = f'<span class="verdict">{VERDICTS[block.tone]}</span> ' if block.tone != "plain" else ""
    detail = f'<p class="detail">{escape(block.detail)}</p>' if block.detail else ""
    lead = " lead" if unique("finding") == "finding-1" else ""  # which a phone shows first
    st.html(f'<div class="finding {block.tone}{lead}"><p>{verdict}{escape(block.text)}</p>{detail}</div>')


def side_by_side(blocks: Sequence[Block], pairs: int = 1) -> None:
    """Show blocks, with the first few figures set beside what follows them, up to and including a table."""
    rest = list(blocks)
    while rest:
        block = rest.pop(0)
        figures = len(list(takewhile(lambda each: isinstance(each, Figure), rest)))
        has_table = figures < len(rest) and isinstance(rest[figures], Table)
        if pairs and isinstance(block, Figure) and has_table:
            left, right = st.columns(2, gap="medium")
            with left:
                show([block])
            with right:
                show(rest[: figures + 1])
            rest, pairs = rest[figures + 1 :], pairs - 1
        else:
            show([block])


def figure(
    block: Figure, on_pick: Callable[[tuple[int, ...]], None] | None = None, key: str | None = None
) -> None:
    """`on_pick` is called with the row numbers of the points that the user clicks or drags across."""
    block = _marked(block)
    with st.container(gap="xsmall"):
        _title(block.title, {kind: partial(_image, block, kind.lower()) for kind in ("PNG", "SVG")})
        width = min(block.columns, len(block.charts))
        for first in range(0, len(block.charts), max(width, 1)):
            cells = st.columns(width) if width > 1 else [st.container()]
            for place, (cell, chart) in enumerate(zip(cells, block.charts[first:], strict=False), first):
                with cell:
                    _chart(chart, block.title, on_pick, f"{key}-{place}" if key else unique("chart"))
        if caption := prose(block.caption, _numbering(block)):
            st.caption(literal(caption))


def _marked(block: unpooled.B) -> unpooled.B:
    study = state.current()
    return unpooled.marked(block, unpooled.for_page(study, navigation.here())) if study else block


def _numbering(block: Figure) -> str:
    """A point shows its row's number, which must lead back to the file. Lessons have data of their own, and
    the Influence page explains at its top."""
    if not block.shows_rows or navigation.here() in ("lessons", "influence"):
        return ""
    data = state.study().data
    return explanation(data) if data.renumbered else ""


def _chart(chart: Chart, title: str, on_pick: Callable[[tuple[int, ...]], None] | None, key: str) -> None:
    if chart.title:
        st.html(f'<p class="panel-title">{escape(chart.title)}</p>')
    drawn = plotly_figure(chart)
    picking: dict[str, Any] = {}
    if on_pick:

        def picked() -> None:
            found = (point.get("customdata") for point in st.session_state[key]["selection"]["points"])
            on_pick(tuple(dict.fromkeys(int(row) for row in found if isinstance(row, int | float))))

        # Streamlit turns clicking off if it sees the mode "select". Plotly takes an unknown mode from the
        # template, which leaves both clicking and dragging on.
        drawn["layout"] |= {"dragmode": "template", "template": {"layout": {"dragmode": "select"}}}
        picking = {"on_select": picked}
    tools = _PLOT_TOOLS | ({"displayModeBar": False} if chart.beside or chart.x.hidden else {})
    st.plotly_chart(Ready(drawn), key=key, config=tools, alt=chart.title or title or None, **picking)


def _image(block: Figure, kind: str) -> bytes:
    from ui.export.images import figure_image  # matplotlib loads only when a figure is asked for

    return figure_image(block, kind)


def table(block: Table) -> None:
    block = _marked(block)
    files = {"CSV": partial(csv_bytes, block.download)}
    if not excel_problem(*block.download.shape):
        files["Excel"] = partial(excel_bytes, block.download)
    with st.container(gap="xsmall"):
        _title(block.title, files, block.download.size)
        caption = block.caption
        if block.individual or len(block.cells) > _LONGEST_PLAIN_TABLE:
            sent = min(_MOST_ROWS_SENT, 200_000 // max(block.cells.shape[1], 1))
            st.dataframe(block.cells.head(sent), hide_index=True, alt=block.title or None)
            if len(block.cells) > sent:
                caption += (
                    f" The first {sent:,} of {len(block.cells):,} rows are shown; the download has all."
                )
        else:
            st.html(f'<div class="result-table" tabindex="0">{table_html(block, labelled=True)}</div>')
        if caption:
            st.caption(literal(caption))


def _title(title: str, files: Mapping[str, Callable[[], bytes]], cells: int = 0) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.html(f'<p class="block-title">{escape(title)}</p>')
        with st.popover("Download", type="tertiary", size="small", key=unique("download")):
            stem = re.sub(r"\W+", "-", title.lower()).strip("-")[:60] or "covary"
            for kind, make in files.items():
                name = f"{stem}.{'xlsx' if kind == 'Excel' else kind.lower()}"
                slow = cells > download.QUICK_CELLS.get(kind, 0)
                download.button(kind, make, name, unique("file"), slow, width="stretch")
