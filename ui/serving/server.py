"""The server around the app: its cookie, its start-up, and errors that show and log nothing of the data."""

import asyncio
import gc
import itertools
import logging
import math
import os
import re
import secrets
import threading
import traceback
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engine.errors import CovaryError
from ui.markdown import literal
from ui.serving import autosave, heap, upstream, warm_up
from ui.serving.visitor import COOKIE, IDLE_HOURS, STORE


class VisitorCookie:
    """Gives each browser a secret that scripts cannot read. It lasts as long as its analyses are kept."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        known = request.cookies.get(COOKIE, "")
        secret = known if re.fullmatch("[0-9a-f]{64}", known) else secrets.token_hex(32)
        cookie = f"{COOKIE}={secret}; Path=/; HttpOnly; SameSite=Lax"
        if autosave.DAYS:
            cookie += f"; Max-Age={math.ceil(autosave.DAYS * 86_400 + IDLE_HOURS * 3600)}"
        if request.headers.get("x-forwarded-proto", scope["scheme"]) == "https":
            cookie += "; Secure"

        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # Only on the page itself: a shared cache may store the other files with their headers.
                is_page = headers.get("content-type", "").startswith("text/html")
                if is_page or (message["status"] == 304 and "text/html" in request.headers.get("accept", "")):
                    headers.append("set-cookie", cookie)
                    headers["cache-control"] = "private, no-cache"
            await send(message)

        await self.app(scope, receive, with_cookie)


def unexpected_error(error: Exception) -> bool:
    if isinstance(error, CovaryError):  # a refusal in a button's callback
        st.error(literal(str(error)))
    else:
        st.error(
            f"Covary met an error that it did not expect ({type(error).__name__}). Your work is safe: undo "
            "the last change, or go to another page."
        )
    return True


def keep_data_out_of_logs() -> None:
    """An exception's message may quote a cell, so logs get only its type and where it arose."""
    make_record = logging.getLogRecordFactory()

    def without_messages(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if record.exc_info and (error := record.exc_info[1]):
            places = "".join(traceback.format_tb(error.__traceback__))
            record.msg, record.args, record.exc_info = f"{type(error).__name__} at\n{places}", (), None
        return record

    logging.setLogRecordFactory(without_messages)


async def _housekeeping(address: str) -> None:
    await asyncio.sleep(0.2)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    await asyncio.sleep(1)
    await asyncio.to_thread(warm_up.everything)
    for turn in itertools.count():
        if turn % 120 == 0:
            await asyncio.to_thread(autosave.expire)
        await asyncio.sleep(30)
        STORE.expire()
        gc.collect()  # in place of Streamlit's collection after every click
        heap.trim()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    upstream.stay_on_this_machine()
    if not os.environ.get("COVARY_DEBUG"):
        keep_data_out_of_logs()
    host = st.get_option("server.address")
    host = "localhost" if host in (None, "127.0.0.1", "0.0.0.0", "::") else host
    port, path = st.get_option("server.port"), st.get_option("server.baseUrlPath")
    address = f"http://{host}:{port}/{path}".rstrip("/")
    print(f"Covary is running at {address}  (Ctrl+C stops it)", flush=True)
    task = asyncio.create_task(_housekeeping(address))
    yield
    task.cancel()
