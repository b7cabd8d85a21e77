"""The `covary` command. Nothing heavy is imported before the arguments have been checked."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

_ENDINGS = (".html", ".docx", ".r", ".py")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"covary: {message.removesuffix('.')}. See {self.prog} --help.\n")


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 1 to 65535")
    return int(text)


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file at {text}")
    return Path(text)


def _output(text: str) -> Path:
    if Path(text).suffix.lower() not in _ENDINGS:
        raise argparse.ArgumentTypeError(f"{text} must end in .html, .docx, .R or .py")
    return Path(text)


def _app_parser() -> _Parser:
    parser = _Parser(
        prog="covary",
        description="Open Covary in the browser.",
        epilog="To write a report or a script without a browser: covary report SOURCE -o FILE",
    )
    parser.add_argument("file", nargs="?", type=_file, metavar="FILE", help="a project or data file to open")
    parser.add_argument("--port", type=_port, metavar="N", help="the port to listen on")
    parser.add_argument("--no-browser", action="store_true", help="print the address without opening it")
    parser.add_argument(
        "--host", metavar="H", help="the address to listen on; by default only this computer can connect"
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name that visitors use, as behind a reverse proxy; may be repeated",
    )
    return parser


def _report_parser() -> _Parser:
    parser = _Parser(prog="covary report", description="Write a report or a script, without a browser.")
    parser.add_argument(
        "source", metavar="SOURCE", help="a project file, or an example's name such as birthwt"
    )
    parser.add_argument(
        "-o", "--output", required=True, type=_output, metavar="FILE", help="ends in .html, .docx, .R or .py"
    )
    parser.add_argument("--data", type=_file, metavar="NEW_FILE", help="rerun the analysis on this data file")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    if "source" in arguments:
        from ui.export.command import write_export

        for line in write_export(arguments.source, arguments.output, arguments.data):
            print(line)
    else:
        from ui.serving import heap

        heap.use_one()
        from ui.serving.launch import serve

        serve(arguments.host, arguments.port, not arguments.no_browser, arguments.file, arguments.allow_host)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 when done and 1 on a refusal; wrong arguments exit with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks most letters
    given = list(sys.argv[1:] if argv is None else argv)
    reporting = given[:1] == ["report"]
    arguments = _report_parser().parse_args(given[1:]) if reporting else _app_parser().parse_args(given)
    # Pages spell the packages `engine` and `ui`, and a process must use one spelling.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from engine.errors import CovaryError

    try:
        _run(arguments)
    except CovaryError as refusal:
        print("covary:", *str(refusal).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
