"""Finds this browser's workspace, by a secret in an HttpOnly cookie, and this tab's work in it, by a token in
the address. The address alone, opened in another browser, finds nothing.
"""

import hashlib
import os
import secrets

import streamlit as st

from ui.serving.workspace import Store, Work, Workspace

COOKIE = "covary"
TAB = "tab"
IDLE_HOURS = float(os.environ.get("COVARY_IDLE_HOURS", "12"))
STORE = Store(int(float(os.environ.get("COVARY_MEMORY_GB", "4")) * 2**30), IDLE_HOURS * 3600)
_NONCE = 8
_offers: list[tuple[str, bytes]] = []


def cookie() -> str | None:
    """This browser's secret; `None` where a proxy withholds it, as Streamlit Community Cloud's does. A test
    without a browser leaves its own in the session."""
    found = st.session_state.get("_secret") or st.context.cookies.get(COOKIE)
    return found if isinstance(found, str) and len(found) >= 32 else None


def secret() -> str:
    """The cookie or, without one, a secret that lasts until the page is loaded again."""
    return cookie() or st.session_state.setdefault("_passing_secret", secrets.token_hex(32))


def signed(secret: str, nonce: str) -> str:
    """A token that tells this browser's lapsed work apart from an address that someone else passed on."""
    return nonce + hashlib.sha256((secret + nonce).encode()).hexdigest()[:_NONCE]


def new_token() -> str:
    return signed(secret(), secrets.token_hex(_NONCE // 2))


def workspace() -> Workspace:
    """This browser's workspace, or an empty one that is not yet in the store."""
    return STORE.get(secret()) or Workspace()


def token() -> str:
    """Names the work that this tab shows, or did until it lapsed. A new tab shows the work last used."""
    if not st.session_state.get("_token"):
        found, latest = st.query_params.get(TAB, ""), workspace().work
        ours = found == signed(secret(), found[:_NONCE])
        if not ours:
            found = latest.token if latest else ""
        st.session_state["_token"] = found
    return st.session_state["_token"]


def work() -> Work | None:
    return workspace().find(token())


def turn_to(chosen: Work | None) -> None:
    """Show this work in this tab or, given none, whichever was last used."""
    st.session_state["_token"] = chosen.token if chosen else ""
    st.query_params.pop(TAB, None)
    if chosen:
        held = workspace()
        held.use(chosen)
        STORE.keep(secret(), held)


def offer(name: str, content: bytes) -> None:
    """Leave the file named on the command line for the first browser to arrive, and no other."""
    _offers.append((name, content))


def take_offer() -> tuple[str, bytes] | None:
    return _offers.pop() if _offers else None


def arrive() -> None:
    """At the start of a run: put the token in the address, which a change of page empties."""
    held = workspace()
    if shown := work():
        held.use(shown)
    if held.works or held.waiting:
        STORE.keep(secret(), held)
    if not token():
        st.query_params.pop(TAB, None)
    elif st.query_params.get(TAB) != token():
        st.query_params[TAB] = token()
