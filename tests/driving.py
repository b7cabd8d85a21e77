"""Drives the app without a browser, through Streamlit's AppTest."""

import html
import re
import secrets

from streamlit import config
from streamlit.testing.v1 import AppTest

from engine.examples import EXAMPLES
from engine.study import Study
from tests.support import TESTS
from ui import navigation
from ui.markdown import EMPTY_SPAN
from ui.serving import visitor
from ui.serving.workspace import Snapshot, Work, Workspace

config.set_option("client.showErrorDetails", "full")


class Visit:
    """One visitor. `Visit("fev", page="model")` opens an example; `Visit(dataset, analysis)` any data."""

    def __init__(self, source=None, analysis=None, page="data", query=None):
        self.app = AppTest.from_file(str(TESTS / "entry.py"), default_timeout=120)
        if source is not None:
            if isinstance(source, str):
                source, analysis = EXAMPLES[source].data, analysis or EXAMPLES[source].analysis
            workspace = Workspace()
            workspace.open(Work(Snapshot(source, analysis)))
            secret = secrets.token_hex(32)
            token = visitor.signed(secret, "0" * 8)
            visitor.STORE.keep(secret + token, workspace)
            self.app.session_state["_secret"], self.app.session_state["_token"] = secret, token
        self.run()
        if page != "data":
            self.go(page, query)

    def run(self):
        self.app.run()
        assert not self.app.exception, "\n".join(
            [self.app.exception[0].message, *self.app.exception[0].stack_trace]
        )
        return self

    def go(self, page, query=None):
        self.app.switch_page(str(navigation.FOLDER / f"{page}.py"))
        self.app.query_params.update(query or {})
        return self.run()

    def set(self, key, value):
        """Set the widget with this key."""
        self.app.get_by_key(key).set_value(value)
        return self.run()

    def click(self, key_or_label):
        """Click the button with this key, or else the first whose label holds this text."""
        buttons = [button for button in self.app.button if button.key == key_or_label]
        buttons += [button for button in self.app.button if key_or_label in _plain(button.label)]
        assert buttons, f"no button {key_or_label!r} among {[button.label for button in self.app.button]}"
        buttons[0].click()
        return self.run()

    def unfold(self, key):
        """Open the `controls.fold` with this key."""
        self.app.session_state[key] = True
        return self.run()

    @property
    def workspace(self):
        state = self.app.session_state
        return (
            state["_unstored"]
            if "_unstored" in state
            else visitor.STORE.get(state["_secret"] + state["_token"])
        )

    @property
    def study(self):
        now = self.workspace.work.now
        return Study(now.source, now.analysis, self.workspace.memo)

    @property
    def errors(self):
        return [_plain(error.value) for error in self.app.error]

    @property
    def text(self):
        """The findings, tables, headings, captions and alerts on the page, as plain text."""
        app = self.app
        markup = [
            element.value for element in app.html if not element.value.startswith(("<style", "<script"))
        ]
        parts = [html.unescape(re.sub(r"(<[^>]+>)+", " ", value)).strip() for value in markup]
        for kind in (
            app.title,
            app.subheader,
            app.markdown,
            app.caption,
            app.info,
            app.warning,
            app.error,
            app.success,
        ):
            parts += [_plain(element.value) for element in kind]
        return "\n".join([*parts, *(element.value for element in app.code)])


def _plain(markdown):
    return re.sub(r"\\(.)", r"\1", markdown.replace(EMPTY_SPAN, ""))
