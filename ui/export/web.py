"""A report as one HTML file, with its style and figures inside it and nothing to fetch or run."""

import base64
from html import escape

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
from ui.views.blocks import Code, Figure, Finding, Heading, Note, Table, prose
from ui.views.html_table import table_html

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
@page { margin: 20mm; @bottom-center { content: counter(page); font: 9pt Arial, sans-serif; } }
html { color: #1B2430; background: white; font: 16px/1.5 "Helvetica Neue", Arial, sans-serif; }
body { max-width: 48rem; margin: 3rem auto; padding: 0 1.2rem; overflow-wrap: break-word; }
h1 { font-size: 1.9rem; line-height: 1.2; margin: 0 0 0.3rem; }
h2 { font-size: 1.3rem; margin: 2rem 0 0.6rem; padding-bottom: 0.2rem; border-bottom: 1px solid #C9CDD3; }
h3 { font-size: 1.05rem; margin: 1.5rem 0 0.4rem; }
h4 { font-size: 1rem; margin: 1.2rem 0 0.3rem; }
h2.supplement { break-before: page; margin-top: 4rem; }
h2, h3, h4, .title { break-after: avoid; }
p { margin: 0.6rem 0; orphans: 2; widows: 2; }
nav { font-size: 0.85rem; margin: 1.2rem 0; }
nav a { color: #17629A; text-decoration: none; margin-right: 1em; white-space: nowrap; }
.byline, .note, .caption { color: #59616C; }
.note, .caption, .reference { font-size: 0.85rem; }
.caution { border-left: 3px solid #D9661F; padding-left: 0.7rem; font-size: 0.92rem; }
.reference { padding-left: 1.6em; text-indent: -1.6em; margin: 0.25rem 0; }
.title { font-weight: 700; font-size: 0.92rem; margin: 0 0 0.4rem; }
.caption { margin: 0.35rem 0 0; break-before: avoid; }
figure { margin: 1.4rem 0; break-inside: avoid; }
figure.long { break-inside: auto; }
img { display: block; width: 100%; }
pre { white-space: pre-wrap; font-size: 0.85rem; background: #F4F5F7; padding: 0.7rem; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 0.87rem; font-variant-numeric: tabular-nums;
  border-top: 1.5px solid; border-bottom: 1.5px solid; line-height: 1.35; }
th, td { padding: 0.25rem 0.5rem; text-align: left; vertical-align: top; }
thead th { border-bottom: 1px solid; vertical-align: bottom; white-space: pre-line; }
tbody th { font-weight: 400; }
tr { break-inside: avoid; }
tr.strong > * { font-weight: 700; }
.number { text-align: right; }
td.number { white-space: nowrap; }
.indented { padding-left: 1.5rem; }
@media print {
  html { font-size: 10pt; }
  body { max-width: none; margin: 0; padding: 0; }
  nav { display: none; }
  img { max-height: 215mm; object-fit: contain; }
  .scroll { overflow: visible; }
  .wide table { font-size: 0.7rem; }
  .wide th, .wide td { padding-inline: 0.2rem; }
}
"""


def _tag(name: str, text: str, style: str = "") -> str:
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(text)}</{name}>" if text else ""


def _exhibit(part: Figure | Table, content: str, style: str = "") -> str:
    title, caption = _tag("figcaption", part.title, "title"), _tag("p", part.caption, "caption")
    return f'<figure class="{style}">{title}{content}{caption}</figure>'


def _part(part: Part, images: Images, level: int) -> str:
    match part:
        case Prose():
            return _tag("p", part.text, "reference" if part.reference else "")
        case Heading():
            return _tag(f"h{level}", part.text)
        case Finding():
            return (
                f"<p>{_tag('strong', VERDICTS[part.tone])}{escape(f'{part.text} {part.detail}'.strip())}</p>"
            )
        case Note():
            return _tag("p", part.text, "caution" if part.caution else "note")
        case Code():
            return _tag("pre", part.text)
        case Figure():
            image = base64.b64encode(images[part]).decode()
            return _exhibit(part, f'<img alt="{escape(part.title)}" src="data:image/png;base64,{image}">')
        case Table():
            rows, columns = part.cells.shape
            style = prose("long" if rows > LONG_TABLE else "", "wide" if columns > WIDE_TABLE else "")
            return _exhibit(part, f'<div class="scroll">{table_html(part)}</div>', style)
    raise TypeError(f"A report cannot hold a {type(part).__name__}.")


def html_report(document: Document, images: Images) -> bytes:
    numbered = list(enumerate(document.sections, 1))
    links = " ".join(f'<a href="#s{number}">{escape(section.title)}</a>' for number, section in numbered)
    body = [_tag("h1", document.title), _tag("p", document.byline, "byline")]
    body += [*(_tag("p", note) for note in document.notes), f"<nav>{links}</nav>"]
    for number, section in numbered:
        level, style = 2 + section.supplementary, ' class="supplement"' * (section.title == SUPPLEMENT)
        body.append(f'<h{level} id="s{number}"{style}>{escape(section.title)}</h{level}>')
        body += [_part(each, images, level + 1) for each in section.parts]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{_tag('title', document.title)}<style>{_STYLE}</style>"
    )
    page = "\n".join(
        ["<!DOCTYPE html>", '<html lang="en-GB">', f"<head>{head}</head>", "<body>", *body, "</body>"]
    )
    return printable(f"{page}\n</html>\n").encode()
