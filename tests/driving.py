"""Drives the app without a browser, through Streamlit's AppTest."""

import html
import re
import secrets

from streamlit import config
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from engine.examples import EXAMPLES
from engine.study import Study
from tests.support import TESTS
from ui import navigation
from ui.markdown import EMPTY_SPAN
from ui.serving import visitor
from ui.serving.workspace import Snapshot, Work, Workspace

config.set_option("client.showErrorDetails", "full")
# The app has no custom components, and each AppTest would read every installed package to look for some.
BidiComponentManager.discover_and_register_components = lambda *_, **__: None


# Every page, and the parts that have needs and refusals of their own.
PLACES = [
    *navigation.TITLES,
    *(
        "interactions/effects",
        "confounding/stratified",
        "confounding/diagram",
        "report/scripts",
        "lessons/cases",
    ),
]


class Visit:
    """One visitor. `Visit("fev", page="model")` opens an example; `Visit(dataset, analysis)` any data.
    Visits with the same `secret` are tabs of one browser."""

    def __init__(self, source=None, analysis=None, page="data", query=None, secret=None):
        self.app = AppTest.from_file(str(TESTS / "entry.py"), default_timeout=120)
        self.secret = self.app.session_state["_secret"] = secret = secret or secrets.token_hex(32)
        if source is not None:
            if isinstance(source, str):
                source, analysis = EXAMPLES[source].data, analysis or EXAMPLES[source].analysis
            token = visitor.signed(secret, "0" * 8)
            visitor.STORE.keep(secret, Workspace([Work(Snapshot(source, analysis), token)]))
        self.run()
        if page != "data":
            self.go(page, query)

    def run(self):
        self.app.run()
        assert not self.app.exception, "\n".join(
            [self.app.exception[0].message, *self.app.exception[0].stack_trace]
        )
        return self

    def go(self, place, query=None):
        """Open a page, or a part of one, as in "confounding/stratified"."""
        page, part = navigation.page_and_query(place)
        self.app.switch_page(str(navigation.FOLDER / f"{page}.py"))
        self.app.query_params.update(part | (query or {}))
        return self.run()

    def widget(self, key):
        """The widget that now stands for the control with this key."""
        drawn = (
            self.app.session_state["_controls"].get(key) if "_controls" in self.app.session_state else None
        )
        return self.app.get_by_key(drawn.key if drawn else key)

    def set(self, key, value):
        widget = self.widget(key)
        if widget.type == "text_input":  # which also stands for a number that can be left empty
            value = "" if value is None else str(value)
        widget.set_value(value)
        return self.run()

    def click(self, key_or_label):
        """Click the button with this key, or else the first whose label holds this text."""
        buttons = [button for button in self.app.button if button.key == key_or_label]
        buttons += [button for button in self.app.button if key_or_label in _plain(button.label)]
        assert buttons, f"no button {key_or_label!r} among {[button.label for button in self.app.button]}"
        buttons[0].click()
        return self.run()

    def upload(self, name, content):
        self.app.file_uploader[0].upload(name, content.encode() if isinstance(content, str) else content)
        return self.run()

    def unfold(self, key):
        """Open the `controls.fold` with this key."""
        self.app.session_state[key] = True
        return self.run()

    @property
    def workspace(self):
        return visitor.STORE.get(self.secret)

    @property
    def work(self):
        return self.workspace.find(self.app.session_state["_token"])

    @property
    def study(self):
        return Study(self.work.now.source, self.work.now.analysis, self.work.memo)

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
