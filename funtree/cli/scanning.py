"""`fit` on a table that stays on disk or on a cluster."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from funtree.cli.options import flag, given, objective_meant, refuse, task_meant
from funtree.cli.output import working
from funtree.cli.reading import FORMAT, ROLES, columns, noting
from funtree.errors import missing_extra
from funtree.large import Scan, scan

_OPTIONS = ("memory", "scheduler")
_LISTS = ("categorical", "ignore", "keep")


def add_scanning(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Parquet tables larger than memory").add_argument
    add("--memory", metavar="SIZE", help="leave the table on disk, and work in this much: 1GB, say")
    add("--scheduler", metavar="ADDRESS", help="leave the table on this Dask cluster's workers")


def is_scanned(args: Namespace) -> bool:
    """Whether the options ask for a table that is not loaded."""
    return bool(given(args, _OPTIONS))


@contextmanager
def scanned(args: Namespace) -> Iterator[Scan]:
    """The table, once its notes have been told. Within the block a terminal is told each level."""
    from funtree.large.growing import reporting

    reason = f"cannot be combined with {flag(next(iter(given(args, _OPTIONS))))}"
    refuse(args, (*FORMAT, "numeric", "confidence", "monotone", "max_leaves"), reason)
    if args.learner not in (None, "cart"):
        raise ValueError(f"--learner {args.learner} needs the rows in memory, so it {reason}")
    if isinstance(args.folds, str):
        raise ValueError(f"--folds with a column {reason}")
    with ExitStack() as stack:
        client = stack.enter_context(_client(args.scheduler)) if args.scheduler else None
        with noting(), working("scanning the table"):
            data = _scan(args, client)
        stack.enter_context(reporting(_tell))
        yield data


def _scan(args: Namespace, client: Any) -> Scan:
    from funtree.data.files.parquet import parts_in
    from funtree.large.table import check_objective

    options = given(args, (*ROLES, "memory"))
    if any("," in item for items in given(args, _LISTS).values() for item in items):
        names = parts_in(args.file)[0].schema.names
        options |= {name: columns(items, names) for name, items in given(args, _LISTS).items()}
    if options.setdefault("task", task_meant(args)) == "regression":
        check_objective(objective_meant(args, ()))
    data = scan(args.file, executor=client, **options)
    return data.with_objective(objective_meant(args, data.labels))


def _client(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    try:
        get_address_host_port(address)  # a Client would wait a minute, and then print a traceback
    except (ValueError, NotImplementedError):
        raise ValueError(f"--scheduler must be like tcp://HOST:8786, not {address!r}") from None
    try:
        return Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {address}") from None


def _tell(progress: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"\r\x1b[K{progress}", file=sys.stderr)  # over the bar, which redraws itself below
