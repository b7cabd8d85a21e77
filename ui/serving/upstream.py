"""Every use of Streamlit's and Starlette's private parts. Each has a test that fails when it changes.

The styles and scripts in `ui/assets` rely on Streamlit's test ids too, and are tested likewise.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit import net_util
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile


def stay_on_this_machine() -> None:
    """Two defaults that no option turns off."""
    # A request from another site's page would make Streamlit ask an outside service for its own address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # Starlette would pass uploads through a temporary file.
    MultiPartParser.spool_max_size = (st.get_option("server.maxUploadSize") + 1) << 20


def take_upload(key: str) -> tuple[str, bytes] | None:
    """The name and bytes of an uploader's file, which Streamlit would otherwise hold until the tab closes."""
    file, context = st.session_state[key], get_script_run_ctx()
    # On a click during the reading, the old box reports its file again, as deleted.
    if not isinstance(file, UploadedFile) or context is None:
        return None
    context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
    return file.name, file.getvalue()


def run_server(app: Path, flags: Sequence[str]) -> None:
    """`streamlit run`, in this process."""
    from streamlit.web import cli

    sys.argv = ["streamlit", "run", str(app), *flags]
    with cli.main.make_context("streamlit", sys.argv[1:]) as context:  # or Ctrl+C would print "Aborted!"
        cli.main.invoke(context)
