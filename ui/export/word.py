"""A report as a Word file: named styles, editable tables ruled as in a journal, and figures at 300 dpi."""

import io
import re
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import docx
import numpy as np
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.table import CT_Tc
from docx.shared import Inches, Length, Mm, Pt, RGBColor
from docx.table import _Cell

from ui.export.document import (
    LONG_TABLE,
    SUPPLEMENT,
    VERDICTS,
    WIDE_TABLE,
    Document,
    Images,
    Part,
    Prose,
    printable,
)
from ui.export.images import WIDTH
from ui.views.blocks import Code, Figure, Finding, Heading, Note, Table
from ui.views.html_table import is_numeric

_INK, _QUIET = "1B2430", "59616C"
_CELL_MARGINS = 13  # points
_HEADINGS = 12  # ems that a table's first column should have
_P_VALUE = re.compile(r"\bP ([<=>]) ")  # which no line should break
_TALLEST = Inches(8.3)
# Size, bold, colour, and the space before and after, in points.
_STYLES = {
    "Normal": (10, False, _INK, 0, 6),
    "Title": (20, True, _INK, 0, 4),
    "Subtitle": (10, False, _QUIET, 0, 12),
    "Heading 1": (13, True, _INK, 16, 5),
    "Heading 2": (11, True, _INK, 12, 4),
    "Heading 3": (10, True, _INK, 10, 3),
    "Caption": (9.5, True, _INK, 10, 4),
    "Small Print": (8.5, False, _QUIET, 4, 10),
    "Caution": (9.5, False, _INK, 4, 8),
    "Code": (8.5, False, _INK, 2, 8),
    "Reference": (9, False, _INK, 0, 3),
    "Table Text": (9, False, _INK, 2, 2),
    "Small Table Text": (7.5, False, _INK, 1, 1),
}


def _add(parent: Any, name: str, **attributes: object) -> Any:
    element = OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})
    parent.append(element)
    return element


def _field(paragraph: Any, instruction: str, shown: str) -> None:
    """A number that Word keeps up to date."""
    _add(paragraph._p, "fldSimple", instr=instruction).append(paragraph.add_run(shown)._r)


def _paragraph(file: Any, text: str, style: str | None = None) -> Any:
    paragraph = file.add_paragraph(_P_VALUE.sub("P\xa0\\1\xa0", printable(text)))
    paragraph._p.style = style and style.replace(" ", "")  # by its name, python-docx would search all styles
    return paragraph


def _set_styles(file: Any) -> None:
    for name, (size, bold, colour, before, after) in _STYLES.items():
        style = (
            file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        )
        for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
            inherited.getparent().remove(inherited)
        style.font.name = "Courier New" if name == "Code" else "Arial"
        style.font.size, style.font.bold, style.font.color.rgb = Pt(size), bold, RGBColor.from_string(colour)
        if name == "Caution":
            borders = _add(style.element.get_or_add_pPr(), "pBdr")
            _add(borders, "left", val="single", sz=18, space=6, color="D9661F")
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(before), Pt(after)
        layout.line_spacing = 1.12 if name == "Normal" else 1.0
    file.styles["Caption"].paragraph_format.keep_with_next = True
    file.styles["Caution"].paragraph_format.left_indent = Pt(8)
    hanging = file.styles["Reference"].paragraph_format
    hanging.left_indent, hanging.first_line_indent = Pt(16), Pt(-16)


def _set_page(file: Any) -> None:
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = (
        Mm(210) - Inches(WIDTH)
    ) // 2
    footer = page.footer.paragraphs[0]
    footer.style, footer.alignment = file.styles["Small Print"], WD_ALIGN_PARAGRAPH.CENTER
    _field(footer, "PAGE", "1")


def _set_defaults(file: Any) -> None:
    """python-docx's template would open in compatibility mode, and underline British spelling."""
    for language in file.styles.element.xpath("w:docDefaults//w:lang"):
        language.set(qn("w:val"), "en-GB")
    for mode in file.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _title(file: Any, title: str) -> None:
    """`Table 2. Coefficients`, with the 2 as a field that a cross-reference can point to."""
    kind, rest = printable(title).split(" ", 1)
    number, words = rest.split(".", 1)
    series = number.rstrip("0123456789")  # the Supplement's S
    paragraph = _paragraph(file, f"{kind} {series}", "Caption")
    _field(paragraph, f"SEQ {kind}{series} \\* ARABIC", number.removeprefix(series))
    paragraph.add_run(f".{words}")


def _length(text: str) -> float:
    """Roughly, in ems of Arial."""
    return sum(
        0.3 if c in "fijlrtI.,:;() \xa0" else 0.85 if c in "mwMW%" else 0.7 if c.isupper() else 0.57
        for c in text
    )


def _widths(
    texts: list[list[str]], numeric: list[bool], size: float, first: float = 0
) -> tuple[np.ndarray, bool]:
    """Shares of the page, and whether that leaves the row headings too little. Words and figures are kept
    whole first, then short cells, others, headings. The row headings get `first` ems before any of that."""
    tiers = []
    for (heading, *cells), figures in zip(zip(*texts, strict=True), numeric, strict=True):
        word = max(_length(each) for text in (heading, *cells) for each in re.split("[ \n]", text))
        longest = max(map(_length, cells))
        unbroken, short = max(min(1.1 * word, 14), longest * figures), longest * (longest < 10)
        tiers.append(
            [unbroken, 1.05 * short, min(longest, 45), 1.08 * max(map(_length, heading.split("\n")))]
        )
    tiers[0][0] = max(tiers[0][0], min(tiers[0][2], first))
    widths, *wishes = np.maximum.accumulate(np.transpose(tiers)) * size + _CELL_MARGINS
    is_tight = widths[1:].sum() + max(widths[0], min(wishes[1][0], _HEADINGS * size)) > 72 * WIDTH
    for wish in wishes:
        widths = widths + (wish - widths) * np.clip(
            (72 * WIDTH - widths.sum()) / ((wish - widths).sum() or 1), 0, 1
        )
    return widths / widths.sum(), is_tight


def _blank_cell(
    style: str, width: int, rules: dict[str, int], kept: bool, right: bool, indented: bool, bold: bool
) -> Any:
    """With one run, for its text. `rules` gives the thickness of its lines, by side."""
    cell = _Cell(CT_Tc.new(), None)  # type: ignore[arg-type]
    cell.width, paragraph = Length(width), cell.paragraphs[0]
    if rules:
        borders = _add(cell._tc.tcPr, "tcBorders")
        for side, size in rules.items():
            _add(borders, side, val="single", sz=size, color=_INK)
    if "top" in rules:
        _add(cell._tc.tcPr, "vAlign", val="bottom")
    paragraph._p.style, layout = style, paragraph.paragraph_format
    layout.keep_with_next = kept
    layout.alignment = WD_ALIGN_PARAGRAPH.RIGHT if right else None
    layout.left_indent = Pt(10) if indented else None
    paragraph.add_run().bold = bold or None
    return cell._tc


def _table(file: Any, table: Table) -> None:
    texts = [list(table.cells.columns), *table.cells.to_numpy().tolist()]
    numeric = [bool(place) and is_numeric(cells) for place, (_, cells) in enumerate(table.cells.items())]
    style = file.styles["Table Text"]
    shares, is_tight = _widths(texts, numeric, style.font.size.pt)
    if is_tight or len(numeric) > WIDE_TABLE:
        style = file.styles["Small Table Text"]
        shares, is_tight = _widths(texts, numeric, style.font.size.pt)
    if is_tight:  # figures may then take two lines
        shares, _ = _widths(texts, [False] * len(numeric), style.font.size.pt, _HEADINGS)
    widths = [Inches(WIDTH * share) for share in shares]
    grid = file.add_table(0, len(numeric))
    grid.autofit, grid.alignment = False, WD_TABLE_ALIGNMENT.CENTER
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width
    blanks: dict[object, Any] = {}  # copying a cell is far quicker than formatting one
    for place, line in enumerate(texts):
        row, last = _add(grid._tbl, "tr"), place == len(texts) - 1
        flags = _add(row, "trPr")
        for flag in ("cantSplit", "tblHeader")[: 1 if place else 2]:
            _add(flags, flag)
        rules = {"top": 10, "bottom": 5} if not place else {"bottom": 10} if last else {}
        kept = bool(table.caption) if last else len(texts) <= LONG_TABLE + 1 or place < 3
        for at, text in enumerate(line):
            look = (kept, numeric[at], text.startswith(" "), not place or place - 1 in table.strong)
            if (key := (at, *rules, *look)) not in blanks:
                blanks[key] = _blank_cell(style.style_id, widths[at], rules, *look)
            row.append(cell := deepcopy(blanks[key]))
            first, *others = printable(text).strip().splitlines() or [""]
            _add(cell[-1][-1], "t").text = first
            for other in others:
                _add(cell[-1][-1], "br")
                _add(cell[-1][-1], "t").text = other


def _figure(file: Any, figure: Figure, image: bytes) -> None:
    paragraph = file.add_paragraph()
    layout = paragraph.paragraph_format
    layout.keep_with_next, layout.space_after, layout.line_spacing = bool(figure.caption), 0, 1.0
    picture = paragraph.add_run().add_picture(io.BytesIO(image), Inches(WIDTH))
    if picture.height > _TALLEST:
        picture.width, picture.height = picture.width * _TALLEST // picture.height, _TALLEST
    picture._inline.attrib.update({"distL": "0", "distR": "0"})
    picture._inline.docPr.set("descr", printable(figure.title))


def _part(file: Any, part: Part, images: Images, level: int) -> None:
    match part:
        case Prose():
            _paragraph(file, part.text, "Reference" if part.reference else None)
        case Heading():
            _paragraph(file, part.text, f"Heading {level}")
        case Finding():
            paragraph = file.add_paragraph()
            paragraph.add_run(VERDICTS[part.tone]).bold = True
            paragraph.add_run(printable(f"{part.text} {part.detail}".strip()))
        case Note():
            _paragraph(file, part.text, "Caution" if part.caution else "Small Print")
        case Code():
            _paragraph(file, part.text, "Code")
        case Figure() | Table():
            _title(file, part.title)
            _figure(file, part, images[part]) if isinstance(part, Figure) else _table(file, part)
            below = _paragraph(file, part.caption, "Small Print")
            if not part.caption:
                below.paragraph_format.space_before = below.paragraph_format.space_after = 0
        case _:
            raise TypeError(f"A report cannot hold a {type(part).__name__}.")


def word_report(document: Document, images: Images) -> bytes:
    file = docx.Document()
    _set_styles(file)
    _set_page(file)
    _set_defaults(file)
    about = file.core_properties
    about.title, about.author, about.comments = printable(document.title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    _paragraph(file, document.title, "Title")
    _paragraph(file, document.byline, "Subtitle")
    for note in document.notes:
        _paragraph(file, note)
    for section in document.sections:
        level = 1 + section.supplementary
        heading = _paragraph(file, section.title, f"Heading {level}")
        heading.paragraph_format.page_break_before = section.title == SUPPLEMENT or None
        for part in section.parts:
            _part(file, part, images, level + 1)
    buffer = io.BytesIO()
    file.save(buffer)
    return buffer.getvalue()
