"""Covary's entry point: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from ui.serving import heap

heap.use_one()
# Streamlit Community Cloud gives settings as secrets. This makes them variables before Covary reads them.
st.secrets.load_if_toml_exists()

from ui import shell  # noqa: E402
from ui.serving import server  # noqa: E402


def main() -> None:
    shell.run()


app = st.App(
    main,
    lifespan=server.lifespan,
    middleware=[Middleware(server.VisitorCookie)],
    on_script_error=server.unexpected_error,
)
