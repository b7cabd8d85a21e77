"""A class on one server: visitors who each upload a file of their own and click every few seconds.

The driver starts its own server, speaks Streamlit's protocol to it on loopback, and stops by itself.
"""

import asyncio
import random
import re
import sys
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import connect

from benchmarks.simulated import OUTCOMES, cohort
from tests.browsing import free_port, serving
from ui.panels.summary import UNCHECKED

ROWS = 3_000
PAGES = (
    "model",
    "summary",
    "predictions",
    "explore",
    "interactions",
    "residuals",
    "influence",
    "confounding",
    "mediation",
    "report",
)
_TIMEOUT = 120


@dataclass
class Visitor:
    """Its exposure has a name of its own, which must never reach another visitor."""

    number: int
    address: str
    pause: float  # mean seconds between one answer and the next click
    socket: Any = None
    session: str = ""
    page: str = ""
    query: str = ""
    widgets: dict[str, Any] = field(default_factory=dict)
    times: list[tuple[str, float]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    saw_own: bool = False
    unchecked: int = 0  # verdicts that the Model page left for the Summary

    @property
    def mark(self) -> str:
        return f"private{self.number}x"

    @property
    def imputes(self) -> bool:
        """Every fourth visitor's `x2` lacks a tenth of its values, and they impute it."""
        return self.number % 4 == 2

    def file(self) -> bytes:
        frame = cohort(ROWS, 6, seed=self.number).rename(columns={"e": self.mark})
        if self.imputes:
            frame.loc[::10, "x2"] = np.nan
        return frame.to_csv(index=False).encode()

    async def receive(self) -> ForwardMsg:
        raw = await asyncio.wait_for(self.socket.recv(), _TIMEOUT)
        marks = set(re.findall(rb"private\d+x", raw))
        self.saw_own |= bool(marks)
        if marks - {self.mark.encode()}:
            self.faults.append("saw another visitor's data")
        self.unchecked += UNCHECKED.text.encode() in raw
        if b"did not expect" in raw:
            self.faults.append(f"an unexpected error on {self.page}")
        return ForwardMsg.FromString(raw)

    async def rerun(self, key: str | None = None, **value: Any) -> float:
        request = BackMsg()
        request.rerun_script.page_name, request.rerun_script.query_string = self.page, self.query
        if key:
            request.rerun_script.widget_states.widgets.append(WidgetState(id=self.widgets[key].id, **value))
        start, self.widgets = time.perf_counter(), {}
        await self.socket.send(request.SerializeToString())
        while True:
            message = await self.receive()
            kind, element = message.WhichOneof("type"), message.delta.new_element
            if kind == "new_session":
                self.session = message.new_session.initialize.session_id
            elif kind == "page_info_changed":
                self.query = message.page_info_changed.query_string
            elif kind == "script_finished" and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return time.perf_counter() - start
            elif (name := element.WhichOneof("type")) and getattr(widget := getattr(element, name), "id", ""):
                self.widgets[widget.id.split("-", 2)[-1].partition("~")[0]] = widget  # less any edition

    async def arrive(self, content: bytes) -> None:
        web = requests.Session()
        web.trust_env = False
        for path in ("/", "/_stcore/health"):
            await asyncio.to_thread(web.get, self.address + path, timeout=_TIMEOUT)
        cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in web.cookies.items())}
        stream = f"ws{self.address[4:]}/_stcore/stream"
        self.socket = await connect(
            stream, additional_headers=cookies, max_size=None, proxy=None, open_timeout=_TIMEOUT
        )
        await self.rerun()
        ask = BackMsg(
            file_urls_request={"request_id": "1", "file_names": ["mine.csv"], "session_id": self.session}
        )
        await self.socket.send(ask.SerializeToString())
        while not (answer := (await self.receive()).file_urls_response).file_urls:
            pass
        urls, token = answer.file_urls[0], {"X-Xsrftoken": web.cookies["_streamlit_xsrf"]}
        files = {"file": ("mine.csv", content)}
        sent = await asyncio.to_thread(
            web.put, self.address + urls.upload_url, files=files, headers=token, timeout=_TIMEOUT
        )
        sent.raise_for_status()
        file = {"name": "mine.csv", "size": len(content), "file_id": urls.file_id, "file_urls": urls}
        self.times.append(
            (
                "upload",
                await self.rerun("data.file.0", file_uploader_state_value={"uploaded_file_info": [file]}),
            )
        )
        self.page = "model"
        await self.rerun()

    async def build(self, rng: random.Random) -> float:
        outcome = OUTCOMES[("linear", "logistic", "cox")[self.number % 3]]
        terms = " + ".join([self.mark, "x2", *rng.sample(["x1", "x3", "x4", "x5"], 2)])
        return await self.rerun("formula", string_value=f"{outcome} ~ {terms}")

    async def click(self, rng: random.Random) -> None:
        """Go to another page, change the model, or choose another part of the page."""
        switches = [key for key, widget in self.widgets.items() if widget.DESCRIPTOR.name == "ButtonGroup"]
        if self.page == "model" and rng.random() < 0.5:
            took = await self.build(rng)
        elif switches and rng.random() < 0.4:
            key = rng.choice(switches)
            took = await self.rerun(
                key, string_array_value={"data": [rng.choice(self.widgets[key].options).content]}
            )
        else:
            self.page = rng.choice(PAGES)
            took = await self.rerun()
        self.times.append((self.page, took))

    async def visit(self, content: bytes, seconds: float) -> None:
        rng, end = random.Random(self.number), time.monotonic() + seconds
        await asyncio.sleep(rng.uniform(0, min(30, seconds / 4)))
        await self.arrive(content)
        await self.build(rng)
        await self.rerun("exposure", string_value=self.mark)
        if self.number % 2:
            await self.rerun("modifiers", string_array_value={"data": ["x1"]})
        await self.rerun("mediators", string_array_value={"data": ["m"]})
        if self.imputes:
            self.times.append(("impute", await self.rerun("model.impute", trigger_value=True)))
        while time.monotonic() < end:
            await asyncio.sleep(self.pause * rng.uniform(0.5, 1.5))
            await self.click(rng)
        if self.imputes:
            self.page = "model"
            await self.rerun()
            if "model.impute" in self.widgets:
                self.faults.append("a model lost its imputation")
        await self.socket.close()

    async def hog(self, content: bytes, seconds: float) -> None:
        """One visitor's long bootstraps, back to back through the middle fifth of the time."""
        await asyncio.sleep(0.4 * seconds)
        await self.arrive(content)
        await self.rerun("formula", string_value=f"sick ~ {self.mark} + x1 + x2")
        await self.rerun("model.part", string_array_value={"data": ["Bootstrap"]})
        await self.rerun("model.bootstrap", bool_value=True)
        end = time.monotonic() + 0.2 * seconds
        for reps in range(30_000, 30_100):
            if time.monotonic() < end:
                self.times.append(("bootstrap", await self.rerun("model.bootstrap_reps", double_value=reps)))
        await self.socket.close()


def _megabytes(process: int) -> int:
    with open(f"/proc/{process}/statm") as status:  # Linux only
        return int(status.read().split()[1]) * 4096 >> 20


async def _class(
    address: str, process: int, size: int, seconds: int, pause: float
) -> tuple[list[Visitor], list[int]]:
    visitors, memory = [Visitor(number, address, pause) for number in range(size + 1)], []
    files = [each.file() for each in visitors]

    async def watch() -> None:
        for _ in range(10):
            await asyncio.sleep(seconds / 10)
            memory.append(_megabytes(process))

    visits = [each.visit(file, seconds) for each, file in zip(visitors[:-1], files, strict=False)]
    await asyncio.gather(*visits, visitors[-1].hog(files[-1], seconds), watch())
    return visitors, memory


def run(visitors: int, seconds: int, pause: float, host: str) -> bool:
    port = free_port()
    command = [sys.executable, "cli.py", "--port", str(port), "--host", host, "--no-browser"]
    with serving(command, port) as (address, server):
        time.sleep(8)  # the teacher starts the server before the class arrives
        (*room, hog), memory = asyncio.run(
            _class(address, server.pid, min(visitors, 200), min(seconds, 1800), pause)
        )
    clicks = [click for each in room for click in each.times]
    print("| Seconds | Clicks | Median | 95th percentile | Worst |\n|---|--:|--:|--:|--:|")
    for page in ("all", "upload", "impute", *PAGES):
        if not (times := [took for name, took in clicks if page in ("all", name)]):
            continue
        median, high, worst = np.quantile(times, [0.5, 0.95, 1])
        print(f"| {page.capitalize()} | {len(times):,} | {median:.2f} | {high:.2f} | {worst:.2f} |")
    print(
        "Long bootstraps, seconds each:", *(f"{took:.0f}" for name, took in hog.times if name == "bootstrap")
    )
    print("Verdicts left for the Summary:", sum(each.unchecked for each in room))
    print("Server memory by tenth of the time, MB:", *memory)
    faults = [fault for each in room for fault in each.faults] + [
        "saw no data" for each in room if not each.saw_own
    ]
    print("Faults:", sorted(set(faults)) or "none")
    return not faults
