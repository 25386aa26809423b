"""Where the work is done, and in how much memory: on this process's threads, or on a Dask cluster.

An engine has a table in shards. It applies a function to each, and merges the results in a fixed
order, so that the outcome depends on neither timing nor failures.
"""

import mmap
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import cached_property, partial, reduce
from itertools import takewhile
from threading import Event, Lock
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar, final
from weakref import finalize

from attrs import field, frozen
from toolz import concat, identity, partition_all

from funtree.errors import option, whole
from funtree.support.threads import thread_count, thread_pool

T = TypeVar("T")
Shard: TypeAlias = Any  # pieces or blocks, or a future of them
Work: TypeAlias = Callable[[Iterable[Any]], Any]

MEMORY = "1GB"

_BINS = 1024
_SIZE = re.compile(r"(\d+\.?\d*) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)
_BYTES_PER_THREAD = 128_000_000
_SPARE = 24_000_000  # bytes that a thread may hold of one thing, however small the budget is
_FAN_IN = 4  # results that one task merges
_ALIGNMENT = 64  # bytes, of each array in the temporary file


def byte_count(memory: int | str) -> int:
    """A number of bytes, or a size with its unit.

    >>> byte_count("1.5 GB"), byte_count("2KiB"), byte_count(100)
    (1500000000, 2048, 100)
    """
    if not isinstance(memory, str):
        return whole("memory", memory, least=1)
    if not (size := _SIZE.fullmatch(memory.strip())) or not size[2] or not float(size[1]):
        raise ValueError(option("memory") + f" must be a size such as 1GB or 500MB, not {memory!r}")
    unit: int = (1024 if size[3] else 1000) ** ("kmgt".index(size[2].lower()) + 1)
    return max(1, round(float(size[1]) * unit))


@final
@frozen
class Budget:
    """The bytes that one process may work in, and what fits them."""

    memory: int = field(converter=byte_count)

    @property
    def threads(self) -> int:
        """The most threads whose blocks and histograms fit side by side."""
        return max(2, self.memory // _BYTES_PER_THREAD)

    @property
    def running(self) -> int:
        """Those of the `threads` that this machine has cores for."""
        return min(thread_count(None, cells=1 << 62), self.threads)

    @property
    def share(self) -> int:
        """The bytes of one block being read, or of one batch of histograms."""
        return min(self.memory // 16, _BYTES_PER_THREAD // 4)

    @property
    def levels(self) -> int:
        """The most distinct cells of one column that are told apart."""
        return max(1 << 16, self.memory // 2000)

    @property
    def words(self) -> int:
        """The bytes of the distinct cells of all columns together."""
        return max(_SPARE, self.memory // 8)

    @property
    def pages(self) -> int:
        """The bytes of a Parquet file that one thread holds decompressed."""
        return max(_SPARE, self.memory // 3 // self.running)

    @property
    def fetched(self) -> int:
        """The most cells that one pass fetches from the bins that could hold the best cut."""
        return max(16, self.memory // 400)

    def block(self, columns: int) -> int:
        """The rows of a block."""
        return self.rows_of(8 * columns + 16)

    def rows_of(self, size: float) -> int:
        """How many rows of so many bytes fit a share, with the copies that reading them makes."""
        return max(16, int(self.share / max(4 * size, 1)))

    def bins(self, columns: int, channels: int) -> int:
        """The bins of a column: as many as let one node's histograms fit a share."""
        return min(max(self.share // (8 * channels * max(columns, 1)), 4), _BINS)

    def copies(self, size: int) -> int:
        """How many things of so many bytes fit at once. There may be none."""
        return max(self.memory, 2 * _SPARE) // max(size, 1)

    def gathered(self, columns: int) -> int:
        """The most rows on which a tree is grown in memory."""
        return self.memory // 2 // (32 * columns + 256)


def packed(sizes: Mapping[T, int], most: int) -> Iterator[list[T]]:
    """The keys in order, in groups whose sizes add up to at most so much, or else alone.

    >>> list(packed({"a": 5, "b": 1, "c": 2, "d": 1}, 3))
    [['a'], ['b', 'c'], ['d']]
    """
    pack, held = list[T](), 0
    for key, size in sizes.items():
        if pack and held + size > most:
            yield pack
            pack, held = [], 0
        pack.append(key)
        held += size
    if pack:
        yield pack


class Job(NamedTuple):
    """One pass. `finish` runs where the merged result is, and only what it gives comes back."""

    work: Work
    merge: Callable[[Any, Any], Any]
    finish: Callable[[Any], Any] = identity


@final
@frozen
class Threads:
    """Threads that last for one pass. Blocks beyond the budget wait in a temporary file."""

    width: int
    memory: int

    def placed(self, pieces: Sequence[Any]) -> Shard:
        return pieces

    def keep(self, works: Sequence[Work], shards: Sequence[Shard]) -> list[Shard]:
        """The blocks that each work makes of its shard, as shards for later passes."""
        spill = _Spill(held=self.memory // 8)

        def kept(work: Work) -> Work:
            return lambda pieces: list(map(spill.put, work(pieces)))

        blocks = list(concat(self.each(list(map(kept, works)), shards)))
        width = min(self.width, len(blocks))
        return [_Kept(blocks[i::width]) for i in range(width)]

    def run(self, jobs: Sequence[Job], shards: Sequence[Shard]) -> list[Any]:
        """The result of each job."""
        return [
            job.finish(reduce(job.merge, self.each([job.work] * len(shards), shards)))
            for job in jobs
        ]

    def each(self, works: Sequence[Work], shards: Sequence[Shard]) -> list[Any]:
        """The result of each work on its own shard."""
        stop = Event()  # after Ctrl-C or an error, no thread starts on another block
        with thread_pool(self.width) as pool:
            try:
                futures = [
                    pool.submit(copy_context().run, work, takewhile(lambda _: not stop.is_set(), s))
                    for work, s in zip(works, shards, strict=True)
                ]
                return [future.result() for future in futures]
            finally:
                stop.set()


@frozen
class _Kept:
    loaders: Sequence[Callable[[], Any]]

    def __iter__(self) -> Iterator[Any]:
        return (load() for load in self.loaders)


@final
@frozen
class Cluster:
    """A Dask client. Blocks stay on the workers, and Dask makes again any that are lost."""

    client: Any

    @property
    def width(self) -> int:
        return max(2, sum(self.client.nthreads().values()))

    def placed(self, pieces: Sequence[Any]) -> Shard:
        """The pieces, with a Dask frame's partitions under way on the workers."""
        return [self.client.compute(p) if hasattr(p, "compute") else p for p in pieces]

    def keep(self, works: Sequence[Work], shards: Sequence[Shard]) -> list[Shard]:
        """The blocks that each work makes of its shard, as shards for later passes."""
        return [self._submit(_listed, *pair) for pair in zip(works, shards, strict=True)]

    def run(self, jobs: Sequence[Job], shards: Sequence[Shard]) -> list[Any]:
        """The result of each job."""
        return self._gathered([self._started(job, shards) for job in jobs])

    def each(self, works: Sequence[Work], shards: Sequence[Shard]) -> list[Any]:
        """The result of each work on its own shard."""
        return self._gathered([self._submit(*pair) for pair in zip(works, shards, strict=True)])

    def _gathered(self, futures: Sequence[Any]) -> list[Any]:
        try:
            return list(self.client.gather(futures))
        finally:
            for future in futures:
                future.release()  # a traceback would keep them, and the work, alive

    def _started(self, job: Job, shards: Sequence[Shard]) -> Any:
        futures = [self._submit(job.work, shard) for shard in shards]
        while len(futures) > 1:
            groups = partition_all(_FAN_IN, futures)
            futures = [self._submit(reduce, job.merge, list(group)) for group in groups]
        return self._submit(job.finish, futures[0])

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, pure=False)


Engine: TypeAlias = Threads | Cluster


def engine_for(executor: Any, budget: Budget) -> Engine:
    """The engine behind the option `executor`."""
    if executor is None:
        return Threads(budget.running, budget.memory)
    if not hasattr(executor, "nthreads"):
        raise ValueError(
            option("executor") + f" must be a Dask Client, not a {type(executor).__name__}: "
            "without one, the work runs on this machine's threads"
        )
    return Cluster(executor)


def _listed(work: Work, shard: Shard) -> list[Any]:
    return list(work(shard))


class _Spill:
    """Values that are mostly arrays, of which only the first `held` bytes stay in memory."""

    def __init__(self, *, held: int) -> None:
        self._room, self._end, self._lock = held, 0, Lock()

    def put(self, value: T) -> Callable[[], T]:
        """Keep a value, and return the function that brings it back."""
        buffers: list[pickle.PickleBuffer] = []
        frame = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        arrays = [buffer.raw() for buffer in buffers]
        with self._lock:
            self._room -= sum(map(len, arrays))
            if self._room >= 0:
                return lambda: value
            try:
                return partial(self._load, frame, *self._written(arrays))
            except OSError as error:
                raise no_room(error, "the table") from None

    @cached_property
    def _file(self) -> IO[bytes]:
        return nameless_file(self)

    def _written(self, arrays: Sequence[memoryview]) -> tuple[int, list[slice]]:
        start, size, spans = _rounded_up(self._end, mmap.ALLOCATIONGRANULARITY), 0, []
        for array in arrays:
            at = _rounded_up(size, _ALIGNMENT) if len(array) else size
            self._file.seek(start + at)
            self._file.write(array)
            spans.append(slice(at, size := at + len(array)))
        self._file.flush()
        self._end = start + size
        return start, spans

    def _load(self, frame: bytes, start: int, spans: Sequence[slice]) -> Any:
        """Mapped and not read, so that a pass costs only the columns that it looks at."""
        pages = mmap.mmap(
            self._file.fileno(), spans[-1].stop, access=mmap.ACCESS_READ, offset=start
        )
        return pickle.loads(frame, buffers=[memoryview(pages)[span] for span in spans])


def nameless_file(owner: object) -> IO[bytes]:
    """A temporary file that goes with its owner. The system reclaims it if the process dies."""
    file = tempfile.TemporaryFile(prefix="funtree-")  # noqa: SIM115
    finalize(owner, _close, file)
    return file


def no_room(error: OSError, what: str) -> OSError:
    """A failure to write a nameless file, which says where that was."""
    advice = f"{error.strerror}: set TMPDIR to a folder with room for {what}"
    return OSError(error.errno, advice, tempfile.gettempdir())


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk has been reported already
        file.close()
