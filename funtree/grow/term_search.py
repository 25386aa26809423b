"""`cart`'s search under a loss that is stated by terms.

That loss is Python's to work out, and a call is worth making only for thousands of candidates. So
the tree grows a level at a time, and a level's nodes are searched together, in batches. The rest is
as for the built-in losses: the sorted columns, the order of the candidates, and the partitions.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from math import log2
from threading import local
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from funtree.core.terms import TOLERANCE, Floats, TermLoss
from funtree.grow.totals import row_terms
from funtree.grow.training import Training
from funtree.kernels.binary import PENDING, SPLIT, Workspace, workspace
from funtree.kernels.limits import weight_limit
from funtree.kernels.tally import ROW, Ints, Records, Sample, Settings
from funtree.kernels.terms import (
    NODE,
    SCAN,
    Batch,
    Candidates,
    list_candidates,
    pick_best,
    split_batch,
    sum_levels,
)
from funtree.support.jit import runner
from funtree.support.threads import stop_if_abandoned, thread_pool

Digits: TypeAlias = tuple[Floats, Floats]  # of `weight_digits`

_BATCH_ROWS = 1 << 14  # a batch is the nodes that begin within one run of so many rows
_CANDIDATES = 1 << 15  # in one call of the loss: few enough for its arrays to stay in the cache
_BITS = 62  # of a node's sums


class Grown(NamedTuple):
    """The splits of one batch, their subsets' levels, and their children that may be split."""

    splits: Records
    codes: Ints
    children: Records


def splits_on_terms(
    rows: Training, sample: Sample, settings: Settings, loss: TermLoss, digits: Digits, threads: int
) -> Iterator[Grown]:
    """Split the root, and every node below it that can be split."""
    search = _Search.of(rows, sample, settings, loss, digits)
    features, size = sample.keys.shape
    steps = 3 * features * len(search.amounts)
    expected, spent = size * min(log2(size), settings.max_depth), 0
    level = np.zeros(1, PENDING)
    level["end"] = size
    with thread_pool(threads) if threads > 1 else nullcontext() as pool:
        while len(level):
            ends = np.cumsum(level["end"] - level["start"])
            spent += int(ends[-1])
            batches = np.split(level, np.flatnonzero(np.diff(ends // _BATCH_ROWS)) + 1)
            work = [steps * max(expected, spent)] * len(batches)
            each = pool.map if pool and len(batches) > 1 else map
            yield from (grown := list(each(search.split, batches, work)))
            level = np.concatenate([batch.children for batch in grown])


class _Search(NamedTuple):
    """What all batches share. Each writes only to its own rows' cells."""

    sample: Sample
    settings: Settings
    loss: TermLoss
    terms: Floats
    own_losses: Floats | None  # what a unit of each row's weight loses in a leaf of its own
    amounts: Ints
    searches: Ints
    levels: int
    digits: Digits
    per_thread: local

    @classmethod
    def of(
        cls, rows: Training, sample: Sample, settings: Settings, loss: TermLoss, digits: Digits
    ) -> "_Search":
        terms, weights = row_terms(rows, loss), rows.data.weights
        if weights is not None:  # in their own unit, since a loss need not be in proportion to them
            sample = sample._replace(weight=weights.values[rows.source])
        alone = np.vstack([np.ones(terms.shape[1]), terms])
        _, own = loss.judge(alone)
        orderings = 1 if settings.one_against_rest else len(loss.level_scores(alone[:, :1]))
        searches = [
            (feature, ordering)
            for feature, is_nominal in enumerate(sample.nominal)
            for ordering in range(orderings if is_nominal else 1)
        ]
        return cls(
            sample._replace(label=_kinds_of_row(terms)),
            settings,
            loss,
            terms,
            own if np.isfinite(own).all() else None,
            np.empty(alone.shape, np.int64),
            np.array(searches, np.int64),
            rows.levels,
            digits,
            local(),
        )

    def split(self, pending: Records, steps: float) -> Grown:
        """Find and apply the best split of each of some nodes."""
        work, listed = self._arrays()
        common = self.sample, self.settings, work
        nodes, units, is_open = self._opened(pending)
        batch = self._batch(nodes[is_open], units.compress(is_open, axis=1), work, steps)
        list_more, pick = (runner(each, work=steps) for each in _SEARCH_KERNELS)
        done = 0
        while done < len(batch.nodes) * len(self.searches):
            stop_if_abandoned()
            done, scans, count = list_more(batch, *common, listed, done, _CANDIDATES)
            for start in range(0, count, 2 * _CANDIDATES):
                some = slice(start, min(start + 2 * _CANDIDATES, count))
                for sums, losses in zip(listed.sums, listed.losses, strict=True):
                    _, losses[some] = self.loss.judge(sums[:, some])
            pick(batch, *common, listed, scans, 4 * TOLERANCE)
        nodes[is_open] = batch.nodes
        height, splits, codes = runner(split_batch, work=steps)(nodes, *common)
        children = work.stack[:height].copy()
        return Grown(work.splits[:splits].copy(), work.codes[:codes].copy(), children)

    def _opened(self, pending: Records) -> tuple[Records, Floats, Any]:
        """Set the nodes' amounts. Returns the nodes, the amounts' units, and which are impure."""
        sizes = pending["end"] - pending["start"]
        firsts = np.cumsum(sizes) - sizes
        places = np.arange(sizes.sum()) + np.repeat(pending["start"] - firsts, sizes)
        rows = self.sample.keys[np.repeat(pending["feature"], sizes), places] & ROW

        def in_units(values: Floats) -> tuple[Ints, Floats]:
            bits = np.frexp(np.maximum.reduceat(np.abs(values), firsts))[1] + np.frexp(sizes)[1]
            unit = np.ldexp(1.0, np.maximum(bits - _BITS, -1074))
            return np.rint(values / unit.repeat(sizes)).astype(np.int64), unit

        # Weights are rounded first, so that a term of 0 or 1 has just the weight of its rows.
        whole, unit = in_units(self.sample.weight[rows])
        whole = whole.clip(min=1)
        weight = whole * unit.repeat(sizes)
        parts = [(whole, unit), *(in_units(weight * term[rows]) for term in self.terms)]
        for amounts, (whole, _) in zip(self.amounts, parts, strict=True):
            amounts[rows] = whole
        sums = np.array([np.add.reduceat(whole, firsts) * unit for whole, unit in parts])
        predictions, losses = self.loss.judge(sums)
        tolerances = self.loss.tolerances(sums, predictions, losses)
        is_open = np.isfinite(losses)
        if self.own_losses is not None:
            whole, unit = in_units(weight * self.own_losses[rows])
            is_open &= np.abs(losses - np.add.reduceat(whole, firsts) * unit) > tolerances

        nodes = np.zeros(len(pending), NODE)
        nodes["start"], nodes["end"] = pending["start"], pending["end"]
        nodes["depth"], nodes["listed_by"] = pending["depth"], pending["feature"]
        nodes["feature"], nodes["tolerance"] = -1, tolerances
        # A split that gains nothing is still made, since those below it may gain.
        nodes["bar"] = np.nextafter(losses + tolerances, np.inf)
        return nodes, np.array([unit for _, unit in parts]), is_open

    def _batch(self, nodes: Records, units: Floats, work: Workspace, steps: float) -> Batch:
        """The nodes, with a score for each level of each of their categories."""
        nominal = int(self.sample.nominal.sum())
        first_level = np.zeros((len(nodes), len(self.sample.keys) if nominal else 0), np.int64)
        batch = Batch(nodes, self.amounts, units, self.searches, first_level, np.empty((0, 0)))
        if not nominal:
            return batch
        most = np.minimum(nodes["end"] - nodes["start"], self.levels).sum() * nominal
        sums = np.empty((len(units), most))
        count = runner(sum_levels, work=steps)(batch, self.sample, self.settings, work, sums)
        return batch._replace(scores=self.loss.level_scores(sums[:, :count])) if count else batch

    def _arrays(self) -> tuple[Workspace, Candidates]:
        """This thread's working arrays."""
        if not hasattr(self.per_thread, "arrays"):
            width, rows = self.amounts.shape
            nodes = min(rows, _BATCH_ROWS)
            limit = weight_limit(*self.digits, self.levels)
            work = workspace(rows, 0, self.levels, limit)._replace(
                stack=np.empty(nodes + 2, PENDING), splits=np.empty(nodes, SPLIT)
            )
            room = _CANDIDATES + 2 * rows + 1  # the last scan may have two for each row
            begin, cut, missing_left = np.empty((3, room), np.int32)
            scans, running = np.empty(_CANDIDATES, SCAN), np.zeros(rows + 1, np.int64)
            sums, losses = np.empty((2, width, room)), np.empty((2, room))
            listed = Candidates(scans, begin, cut, missing_left, running, sums, losses)
            self.per_thread.arrays = work, listed
        arrays: tuple[Workspace, Candidates] = self.per_thread.arrays
        return arrays


_SEARCH_KERNELS: tuple[Callable[..., Any], ...] = list_candidates, pick_best


def _kinds_of_row(terms: Floats) -> Any:
    """A number for each row, which two rows share if they have the same terms."""
    kinds = np.zeros(terms.shape[1], np.int64)
    for term in terms:
        if kinds.max() + 1 < len(kinds):
            _, ranks = np.unique(term, return_inverse=True)
            _, kinds = np.unique(kinds * len(kinds) + ranks, return_inverse=True)
    return kinds.astype(np.int32)
