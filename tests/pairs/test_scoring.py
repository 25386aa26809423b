"""Columns that measure a model on labelled rows, or choose among its prunings by them."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from math import inf, log

from attrs import evolve

import funtree as ft
from tests import oracle
from tests.objectives import naive_survival
from tests.pairs import plain, sums
from tests.pairs.table import NO_COUNTS, close, column


def held_out_tables(kind):
    """The same rows as a Dataset and, for a Model that knows its target, as they come."""
    return [kind.held_data, *[kind.frame(kind.held_out)] * ("no_target" not in kind.traits)]


@column("score")
def test_score(kind):
    expected = sums.measures(kind)[kind.measure]
    for table in held_out_tables(kind):
        assert ft.score(kind.subject, table) == close(expected)


def check_evaluation(kind, found):
    expected = sums.measures(kind)
    assert {name: getattr(found, name) for name in expected} == close(expected)
    if kind.has_shares:
        confusion = Counter()
        for row, weight in zip(kind.held_out, sums.in_population(kind, kind.held_out), strict=True):
            confusion[kind.truth(row), plain.predict(kind.subject, row)] += weight
        assert dict(found.confusion) == close(confusion)


@column("evaluate")
def test_evaluate(kind):
    for table in held_out_tables(kind):
        check_evaluation(kind, ft.evaluate(kind.subject, table))


@column(
    "evaluate",
    exposure="an exposure needs the rows in memory",
    sums="rows in memory",
    rewards="rows in memory",
)
def test_evaluate_on_a_scan(kind, files):
    roles = {name: kind.roles.get(name) for name in ("target", "task", "categorical", "weight")}
    check_evaluation(kind, ft.evaluate(kind.subject, ft.scan(files / "held.parquet", **roles)))


@column("segments")
def test_segments_of_held_out_rows(kind):
    reaching = sums.rows_by_node(kind.subject, kind.held_out)
    parts = [sums.counted(kind, reaching[address]) for address, _ in plain.leaves(kind.subject)]
    for table in held_out_tables(kind):
        check_segments(kind, ft.segments(kind.subject, table, label=kind.last_label), parts)
        check_medians(kind, ft.segments(kind.subject, table), kind.held_out)


@column("segments", no_rows="counted no rows")
def test_segments_of_the_training_rows(kind):
    parts = [plain.sums(leaf.stats) for _, leaf in plain.leaves(kind.subject)]
    check_segments(kind, ft.segments(kind.subject, label=kind.last_label), parts)
    check_medians(kind, ft.segments(kind.subject), kind.training)


def check_medians(kind, segments, rows):
    reaching = sums.rows_by_node(kind.subject, rows)
    for segment, (address, _) in zip(segments, plain.leaves(kind.subject), strict=True):
        own = sums.timed(kind, reaching[address]) if kind.event else []
        assert segment.median == naive_survival.median(own)


def check_segments(kind, segments, parts):
    """`parts` has the sums of each leaf. All but the sizes are for the population of any priors."""

    def size(part):
        return sum(part.values()) if kind.has_shares else part["n"]

    assert [each.size for each in segments] == close(list(map(size, parts)))
    if kind.rewards:
        means = [
            {a: part[a] / part["n"] if part["n"] else None for a in kind.labels} for part in parts
        ]
        assert [dict(each.rewards) for each in segments] == close(means)
        assert [each.mean for each in segments] == close([own[kind.last_label] for own in means])
        assert {(each.rate, each.lift) for each in segments} == {(None, None)}
        return
    if kind.event:
        assert [each.events for each in segments] == [part[0] for part in parts]
        return
    factors = sums.to_population(kind, sum(map(Counter, parts), Counter()))
    parts = [{key: amount * factors[key] for key, amount in part.items()} for part in parts]
    sizes = list(map(size, parts))
    key, figure = (kind.last_label, "rate") if kind.labels else ("total", "mean")
    key, figure = (0, "value") if kind.objective == "additive" else (key, figure)
    amounts = [Fraction(part[key]) for part in parts]
    rates = [amount / size if size else None for amount, size in zip(amounts, sizes, strict=True)]
    overall = sum(amounts) / sum(sizes)
    assert [each.share for each in segments] == close([each / sum(sizes) for each in sizes])
    assert [getattr(each, figure) for each in segments] == close(rates)
    assert [each.lift for each in segments] == close([rate and rate / overall for rate in rates])


@column("importances", **NO_COUNTS)
def test_importances(kind):
    def class_weight(truth):
        """All that can be lost on a label, beyond the least."""
        if kind.objective not in ("matrix", "balanced", "priors"):
            return 1
        leaves, population = map(ft.leaf, kind.labels), plain.sums(kind.tree.stats)
        prices = [sums.row_loss(kind, leaf.stats, truth, population) for leaf in leaves]
        return sum(price - min(prices) for price in prices)

    def impurity(stats):
        if not kind.has_shares:
            return sums.cost(kind)(stats if kind.objective else evolve(stats, verdict=None))
        masses = [class_weight(k) * Fraction(mass) for k, mass in plain.sums(stats).items() if mass]
        if kind.objective == "log_loss":
            return -sum(mass * log(mass / sum(masses)) for mass in masses)
        return sum(mass * (1 - mass / sum(masses)) for mass in masses)

    def of_mean(stats):
        return plain.weight(stats) and sums.squared_error(stats)

    saved = dict.fromkeys(plain.asked(kind.subject), 0)
    for measure in [impurity, *[of_mean] * ("equations" in kind.traits)]:
        for _, node in plain.inner_nodes(kind.subject):
            saved[node.feature] += measure(node.stats) - sum(
                measure(c.stats) for c in node.children
            )
    for stats in kind.tree.stats, *(leaf.stats for _, leaf in plain.leaves(kind.tree)):
        terms = plain.equation(stats).terms if plain.equation(stats) and stats.n else ()
        for term in terms:
            share = term.size**2 / sum(each.size**2 for each in terms)
            saved[term.feature] += share * (of_mean(stats) - impurity(stats))
    shares = {name: amount / (sum(saved.values()) or 1) for name, amount in saved.items()}
    assert ft.importances(kind.subject) == close(shares)


@column("validate", "select")
def test_validate(kind):
    trees, errors = [kind.like(tree) for *_, tree in sums.path(kind)], sums.validation(kind)
    best = max(range(len(trees)), key=lambda step: (-errors[step][0], step))
    for table in held_out_tables(kind):
        scores = ft.validate(kind.subject, table)
        assert [each.step.tree for each in scores] == trees
        assert [(each.error, each.se) for each in scores] == close(errors)
        assert ft.select(scores) == trees[best]


@column("prune_reduced_error", **NO_COUNTS)
def test_prune_reduced_error(kind):
    def judged(tree):
        return sums.held_out_error(kind, kind.like(tree))[0], oracle.size(tree)

    expected = kind.like(min(oracle.subtrees(kind.tree), key=judged))
    for table in held_out_tables(kind):
        assert ft.prune_reduced_error(kind.subject, table) == expected


FOLDS = [0, 1] * 30


@cache
def folds(kind):
    """For each fold: what the builder makes of the other rows, and its own rows."""
    halves = kind.training[::2], kind.training[1::2]
    tables = (kind.data.take(slice(start, None, 2)) for start in (1, 0))
    return list(zip(map(kind.grow, tables), halves, strict=True))


def stand_in(kind, grown, rows, step):
    """The fold's tree within the step's size, or else at the geometric mean of its alphas."""
    if isinstance(grown, Mapping):
        return grown[max(size for size in grown if size <= step.leaves)]
    grown = plain.largest(grown)
    share = 1 - sum(map(kind.row_weight, rows)) / sum(map(kind.row_weight, kind.training))
    tree = plain.tree_of(grown)
    *_, small = (
        pruned
        for start, _, pruned in sums.path(kind, tree)
        if step.until == inf or start**2 <= step.alpha * step.until * share**2
    )
    return plain.with_tree(grown, small)


@column("cross_validate", **NO_COUNTS)
def test_cross_validate(kind):
    scores = ft.cross_validate(kind.data, grow=kind.grow, folds=FOLDS)
    population = sums.class_weights(kind, kind.training)
    assert plain.tree_of(scores[0].step.tree) == kind.tree
    for score in scores:
        trees = [(stand_in(kind, grown, rows, score.step), rows) for grown, rows in folds(kind)]
        losses = [each for fold in trees for each in sums.losses(kind, *fold, population)]
        assert (score.error, score.se) == close(oracle.estimate(losses))


@column("compare")
def test_compare(kind):
    (found,) = ft.compare(kind.data, methods={"it": kind.grow}, folds=FOLDS)
    population = sums.class_weights(kind, kind.training)
    losses = (sums.losses(kind, plain.largest(g), rows, population) for g, rows in folds(kind))
    assert list(found.fold_errors) == close([oracle.estimate(each)[0] for each in losses])
