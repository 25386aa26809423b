"""Arrow batches that wait on disk, so that they need not be in memory or be made again."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from threading import Lock
from typing import Any, TypeAlias, final

import pyarrow as pa

from funtree.large.engines import nameless_file, no_room

Shelved: TypeAlias = Callable[[], Iterator[Any]]  # each call gives the batches again


@final
class Shelf:
    """A temporary file of runs of batches. All are put there before any is read."""

    def __init__(self) -> None:
        self._file, self._lock = nameless_file(self), Lock()
        self._readable = pa.PythonFile(self._file, "r")

    def put(self, batches: Iterable[Any], schema: Any) -> Shelved:
        """Keep a run of batches."""
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            with pa.ipc.new_stream(pa.PythonFile(self._file, "w"), schema) as writer:
                for batch in batches:
                    try:
                        writer.write_batch(batch)
                        self._file.flush()
                    except OSError as error:
                        raise no_room(error, "the table") from None
            return partial(self._batches, start, self._file.tell() - start)

    def _batches(self, start: int, size: int) -> Iterator[Any]:
        yield from pa.ipc.open_stream(self._readable.get_stream(start, size))
