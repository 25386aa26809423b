"""Where the work is done: on this process's threads, or on a Dask cluster.

An engine has a table in shards. It applies a function to each, and merges the results in a fixed
order, so that the outcome depends on neither timing nor failures.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from functools import reduce
from itertools import takewhile
from threading import Event
from typing import Any, NamedTuple, TypeAlias, final

from attrs import frozen
from toolz import concat, identity, partition_all

from funtree.errors import option
from funtree.large.budget import Budget
from funtree.large.spill import Spill
from funtree.support.threads import thread_count, thread_pool

Shard: TypeAlias = Any  # pieces or blocks, or a future of them
Work: TypeAlias = Callable[[Iterable[Any]], Any]

_FAN_IN = 4  # results that one task merges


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
        spill = Spill(held=self.memory // 8)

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
        return Threads(min(thread_count(None, cells=1 << 62), budget.threads), budget.memory)
    if not hasattr(executor, "nthreads"):
        raise ValueError(
            option("executor") + f" must be a Dask Client, not a {type(executor).__name__}: "
            "without one, the work runs on this machine's threads"
        )
    return Cluster(executor)


def _listed(work: Work, shard: Shard) -> list[Any]:
    return list(work(shard))
