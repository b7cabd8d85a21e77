"""What the `covary` command asks of Streamlit, with the server itself replaced."""

import socket
import sys

import pytest
from streamlit.web import cli

from engine.errors import CovaryError
from engine.examples import EXAMPLES
from ui.serving import launch


@pytest.fixture
def flags(monkeypatch):
    def started(**changes):
        launch.serve(
            **{"host": None, "port": None, "browser": False, "file": None, "allowed_hosts": [], **changes}
        )
        return sys.argv

    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(cli.main, "invoke", lambda context: None)
    monkeypatch.setattr(launch, "_is_free", lambda host, port: port != 8501)
    return started


def test_by_default_only_this_computer_on_the_first_free_port(flags):
    assert {"--server.address=127.0.0.1", "--server.port=8502"} <= set(flags())
    assert "--server.allowedHosts=*" not in flags()


def test_a_room_is_told_what_it_exposes(flags, capsys):
    assert "--server.allowedHosts=*" in flags(host="0.0.0.0")
    assert "no sign-in" in capsys.readouterr().out


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, {"allowed_hosts": ["covary.example.org"]}])
def test_a_file_is_never_opened_for_a_room(flags, options):
    with pytest.raises(CovaryError, match=r"fev\.csv"):
        flags(file=EXAMPLES["fev"].path, **options)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CovaryError, match="cannot listen"):
        launch.serve(None, taken.getsockname()[1], False, None, [])
