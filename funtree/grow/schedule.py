"""Running the binary kernel over a tree's nodes, on several threads.

Each call of the kernel does a bounded amount of work and hands back the nodes it did not reach.
Those own disjoint stretches of the columns, so any thread may take any of them, in any order.
"""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from math import inf, log2
from threading import local
from typing import NamedTuple, TypeAlias

import numpy as np

from funtree.grow.training import blank_tally
from funtree.kernels.binary import PENDING, SPLIT, Sample, Settings, Workspace, grow
from funtree.kernels.bounded import Scratch, grow_bounded
from funtree.kernels.losses import PINBALL, Loss
from funtree.kernels.quantiles import Ranking
from funtree.kernels.subsets import EXHAUSTIVE, Levels
from funtree.kernels.tally import Ints, Records
from funtree.support.jit import SMALL_WORK, runner
from funtree.support.threads import thread_pool

Pending: TypeAlias = tuple[float, ...]  # the fields of a PENDING record

_STEPS_PER_CALL = 30_000_000  # a few hundredths of a second, after which Ctrl-C is heard


class Batch(NamedTuple):
    """What one call of the kernel did."""

    splits: Records
    codes: Ints
    unfinished: list[Pending]
    rows: int


def grow_all(
    sample: Sample, settings: Settings, loss: Loss | None, classes: int, levels: int, threads: int
) -> list[Batch]:
    """Split the root, and every node below it that can be split; under `loss` if there is one."""
    entry: Callable[..., tuple[int, int, int, int]] = grow if loss is None else grow_bounded
    features, rows = sample.keys.shape
    budget = max(rows // 2, 20_000 // features)
    steps = 3 * features + (2 ** min(levels, EXHAUSTIVE) // 8 if settings.classes > 2 else 0)
    expected = rows * min(log2(rows), settings.max_depth)
    if threads == 1 and steps * expected > SMALL_WORK:  # no work to share out, so fewer calls
        budget = max(budget, _STEPS_PER_CALL // steps)
    workspaces = local()

    def run(kernel: Callable[..., tuple[int, int, int, int]], node: Pending) -> Batch:
        if not hasattr(workspaces, "own"):
            workspaces.own = _workspace(rows, classes, levels)
            workspaces.more = () if loss is None else (loss, _scratch(rows, loss))
        work = workspaces.own
        work.stack[0] = node
        height, splits, codes, spent = kernel(sample, settings, work, budget, *workspaces.more)
        unfinished = work.stack[:height].tolist()
        return Batch(work.splits[:splits].copy(), work.codes[:codes].copy(), unfinished, spent)

    batches: list[Batch] = []
    pending: list[Pending] = [(0, rows, 0, 0, -inf, inf)]
    if threads == 1:
        spent = 0
        while pending:  # a tree that proves deeper than expected may earn the compiled kernel
            batches.append(run(runner(entry, work=steps * max(expected, spent)), pending.pop()))
            pending += batches[-1].unfinished
            spent += batches[-1].rows
        return batches

    kernel = runner(entry, work=steps * expected)
    with thread_pool(threads) as pool:
        running = {pool.submit(run, kernel, pending[0])}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                batches.append(future.result())
                running |= {pool.submit(run, kernel, node) for node in batches[-1].unfinished}
    return batches


def _workspace(rows: int, classes: int, levels: int) -> Workspace:
    start, order, side = np.zeros((3, levels + 1), dtype=np.int64)
    level_weight, amount = np.zeros((2, levels + 1))
    return Workspace(
        blank_tally(rows, classes),
        Levels(start, level_weight, amount, order, side, np.zeros((EXHAUSTIVE, classes + 1))),
        seen=np.zeros((2, classes), dtype=np.int64),
        side=np.empty(rows, dtype=np.uint8),
        spare=np.empty(rows, dtype=np.int64),
        stack=np.empty(64, dtype=PENDING),
        splits=np.empty(min(rows, 1 << 14), dtype=SPLIT),
        codes=np.empty(levels + (1 << 16), dtype=np.int64),
    )


def _scratch(rows: int, loss: Loss) -> Scratch:
    size = rows + 2 if loss.kind == PINBALL else 0
    place, below, above = np.zeros((3, size), dtype=np.int32)
    target, weight, weights, totals, *by_cut = np.zeros((7, size))
    ranking = Ranking(place, target, weight, below, above, weights, totals, *by_cut)
    return Scratch(np.empty(rows, dtype=np.int64), ranking)
