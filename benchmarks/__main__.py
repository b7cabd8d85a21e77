"""`python -m benchmarks` times Covary against R; the other timings are subcommands."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
from threadpoolctl import threadpool_limits

from benchmarks.simulated import MODELS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    commands = parser.add_subparsers(dest="command")
    against = commands.add_parser("against_r", help="Covary and R side by side (the default)")
    against.add_argument("names", nargs="*", help="only these jobs")
    against.add_argument("--long", action="store_true", help="also the shapes that take R minutes")
    against.add_argument("--keep", type=Path, help="a folder in which R's results are kept for the next run")
    growth = commands.add_parser("growth", help="time and memory with ten times the rows")
    growth.add_argument("models", nargs="*", help="only these")
    growth.add_argument("--rows", type=int, default=1_000_000, help="the larger size")
    pages = commands.add_parser("pages", help="every page and export in Chromium")
    pages.add_argument("sizes", nargs="*", type=int, default=[3_000, 100_000, 1_000_000])
    unpooled = [name for name, model in MODELS.items() if "impute" not in model.options]
    pages.add_argument("--family", choices=unpooled, default="logistic")
    room = commands.add_parser("room", help="a class of visitors on one server, on loopback")
    room.add_argument("--visitors", type=int, default=60)
    room.add_argument("--seconds", type=int, default=300)
    room.add_argument("--pause", type=float, default=6, help="mean seconds between a visitor's clicks")
    room.add_argument(
        "--host", choices=["127.0.0.1", "0.0.0.0"], default="127.0.0.1", help="where the server listens"
    )
    options = vars(parser.parse_args(sys.argv[1:] or ["against_r"]))
    with threadpool_limits(1), tempfile.TemporaryDirectory() as kept:
        os.environ["COVARY_KEEP_FOLDER"] = kept  # so that the servers started leave no analyses behind
        return int(import_module(f"benchmarks.{options.pop('command')}").run(**options) is False)


if __name__ == "__main__":
    sys.exit(main())
