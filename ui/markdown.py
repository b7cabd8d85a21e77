"""The one escape for everything that Streamlit reads as Markdown: labels, options, captions and alerts."""

import re

# A hyphen within a word is harmless, and a screen reader would read its backslash in a label.
_PUNCTUATION = re.compile(r"[!#$&*+.:<=>@\[\\\]^_`{|}~]|(?<![^\W_])-|-(?![^\W_])|(?<=\d)\)")
# Backslashes do not stop emoji and icon codes, bare links or typographic arrows. An empty span does, and
# unlike an invisible character it is not copied along with a command, a formula or a column's name.
EMPTY_SPAN = ":red[]"
_STILL_ACTIVE = re.compile(
    r":(?=[\w+/-]+:|//|material)|www(?=\.)|@|[<>~](?==)|-(?=[->])|<(?=-)", re.IGNORECASE
)


def literal(text: str) -> str:
    """Markdown that shows `text` exactly, on one line."""
    parts = _STILL_ACTIVE.sub("\\g<0>\n", " ".join(str(text).split())).split("\n")
    return EMPTY_SPAN.join(_PUNCTUATION.sub(r"\\\g<0>", part) for part in parts)
