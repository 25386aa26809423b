"""The command line: `main` parses it, runs one command, and turns any ending into a status."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from io import TextIOWrapper

import funtree as ft
from funtree.cli.grammar import parse
from funtree.cli.output import Status, controls_shown, note, print_error
from funtree.errors import message_of
from funtree.support.garbage import collecting_seldom
from funtree.support.jit import announcing

COMPILING = (
    "compiling funtree's fast code for this machine, which takes some seconds; "
    "later runs load it from a cache."
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the process's, and give its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if argv is None:  # the process is the command's, so neither modules nor leavings are searched
        gc.freeze()
        atexit.register(gc.freeze)
    try:
        with controls_shown(), collecting_seldom(), announcing(cache(lambda: note(COMPILING))):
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
