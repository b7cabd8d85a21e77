"""Download buttons. A file that is slow to make shows its progress, and can be stopped."""

import re
import secrets
from collections.abc import Callable
from typing import Any

import streamlit as st

from engine.errors import CovaryError
from ui.markdown import literal

QUICK_CELLS = {"CSV": 1_000_000, "Excel": 40_000}  # tables that become a file in well under a second
# Streamlit starts a download only at a click, so this clicks the finished file's button, once.
_CLICK = """<script>
window["KEY"] ??= setInterval(() => {
  const button = document.querySelector(".st-key-KEY button:enabled");
  if (button) clearInterval(window["KEY"]), button.click();
}, 30);
setTimeout(() => clearInterval(window["KEY"]), 10000);
</script>"""


def stem(text: str) -> str:
    """Text made fit to start a file's name."""
    return re.sub(r"\W+", "-", text).strip("-")[:60] or "covary"


def button(label: str, make: Callable[[], bytes], name: str, key: str, slow: bool, **style: Any) -> None:
    """`make` is called at the click. If `slow`, that is within the page's run, where its reports of progress
    are shown and a refusal can be. The file lasts for that run alone, so it is never out of date."""
    if not slow:
        st.download_button(label, make, name, key=key, on_click="ignore", **style)
    elif st.button(label, key=key, **style):
        try:
            content, ready = make(), f"ready-{secrets.token_hex(8)}"
        except CovaryError as refusal:
            st.error(literal(str(refusal)))
            return
        with st.bottom.container(horizontal=True, vertical_alignment="center"):
            st.caption(literal(f"{name} is ready."), width="content")
            st.download_button("Download again", content, name, key=ready, on_click="ignore", size="small")
            st.html(_CLICK.replace("KEY", ready), unsafe_allow_javascript=True)
