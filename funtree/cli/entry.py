"""Parse the command line, run one subcommand, and turn however it ends into an exit status."""

import os
import re
import sys
import traceback
from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import suppress
from inspect import getdoc
from io import TextIOWrapper
from typing import Any, NoReturn

import funtree as ft
from funtree.cli.arguments import Arguments
from funtree.cli.grammar import COMMANDS, declare
from funtree.cli.output import Status, print_error
from funtree.errors import message_of

_HELP = """\
Grow, prune, read, check and run decision trees.

examples:
  funtree demo
  funtree fit flights.csv --target late --save tree.json
  funtree predict tree.json tomorrow.csv > predictions.csv
  funtree export tree.json --to svg --output tree.svg
  funtree fit --help
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the process's, and give its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _run(sys.argv[1:] if argv is None else argv)
        print(end="", flush=True)  # a failure to write must surface here, and not at exit
        return status
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return Status.CLOSED_PIPE
    except OSError as error:
        _discard_output()
        culprit = error.filename or "the output cannot be written"
        print_error(f"{culprit}: {error.strerror or error}")
    except MemoryError:
        print_error("there is not enough memory for this")
    except (ValueError, ImportError, ft.BudgetExceeded) as error:
        print_error(message_of(error))
    except Exception:  # a fault of funtree's own, which Python would give the status of a finding
        traceback.print_exc()
    return Status.ERROR


def _run(argv: Sequence[str]) -> Status:
    try:
        args = parse(argv)
    except SystemExit:  # after --help or --version
        return Status.OK
    return args.run(args) or Status.OK


def _discard_output() -> None:
    """Keep Python from trying again, as it exits, to write what is still in the buffer."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def parse(argv: Sequence[str]) -> Arguments:
    """The arguments, with the chosen command's function as `run`."""
    parser = _Parser(prog="funtree", about=_HELP)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.set_defaults(run=lambda _: parser.print_help(), parser=parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for run, (operands, *entries) in COMMANDS.items():
        name, about = run.__name__.removeprefix("run_"), getdoc(run) or ""
        usage = f"%(prog)s {operands} [options]" if operands else None
        own = commands.add_parser(name, help=about.partition("\n")[0], about=about, usage=usage)
        own.set_defaults(run=run, parser=own)
        declare(own, entries)
    args, unknown = parser.parse_known_args(argv, Arguments())
    if unknown:
        args.parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    return args


class _Parser(ArgumentParser):
    def __init__(self, *, about: str, **options: Any) -> None:
        description, heading, examples = about.partition("examples:\n")
        super().__init__(
            description=description,
            epilog=heading + examples,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new option could break a script
            **options,
        )
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -1/2 and -1e9 are values too

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message.removeprefix('argument ')} (see {self.prog} --help)")


class _Version(Action):
    """argparse's own action would have every command wait for the package's metadata."""

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print("funtree", version("funtree"))
        except PackageNotFoundError:
            print("funtree, run from a source folder that is not installed")
        parser.exit()
