"""Starts the server, for the `covary` command."""

import ipaddress
import socket
from pathlib import Path

from engine.data.read import read_file
from engine.errors import CovaryError
from engine.project import is_project, open_project

APP = Path(__file__).resolve().parents[2] / "app.py"
_EXPOSED = """\
Covary is open to your network. Anyone who can reach this computer on that port can use it, with no sign-in,
and what they upload travels unencrypted. Visitors cannot see one another's data or this computer's files.
For confidential data, put it behind a reverse proxy with HTTPS and sign-in."""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError):
        return False
    return True


def _checked(file: Path) -> bytes:
    """A file that cannot be opened is refused here, before any server starts."""
    with file.open("rb") as stream:
        start = stream.read(100)
    if not is_project(file.name, start):
        read_file(file)
    elif open_project(file).data is None:
        raise CovaryError(
            f"{file.name} was saved without its data. Open the data file, then this project in the app."
        )
    return file.read_bytes()


def serve(
    host: str | None, port: int | None, browser: bool, file: Path | None, allowed_hosts: list[str]
) -> None:
    """Serve until interrupted. Without a `port`, the first free one from 8501."""
    host = host or "127.0.0.1"
    found = next((each for each in ([port] if port else range(8501, 8601)) if _is_free(host, each)), None)
    if found is None:
        raise CovaryError(
            f"Covary cannot listen on {host} at port {port or 8501}. Choose another --port or --host."
        )
    local = _is_loopback(host)
    if file is not None:
        if not local or allowed_hosts:
            raise CovaryError(
                f"Every visitor would see {file.name}. Leave out the file, or --host and --allow-host."
            )
        from ui.serving import visitor

        visitor.offer(file.name, _checked(file))
    # A room reaches the server by names that it cannot know, so all are accepted unless some are given.
    names = ["localhost", "127.0.0.1", host, *allowed_hosts] if local or allowed_hosts else ["*"]
    flags = [
        f"--server.address={host}",
        f"--server.port={found}",
        f"--server.headless={str(not browser).lower()}",
    ]
    flags += [f"--server.allowedHosts={name}" for name in dict.fromkeys(names)]
    if not local:
        print(_EXPOSED, f"Others open http://{socket.gethostname()}:{found}", sep="\n", flush=True)
    from ui.serving.upstream import run_server

    run_server(APP, flags)
