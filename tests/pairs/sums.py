"""Costs, paths and scores by their definitions, from a node's fields or a row at a time."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache, partial

import numpy as np

from tests import oracle
from tests.objectives import naive, naive_survival
from tests.pairs import plain


def class_weights(kind, rows):
    found = Counter()
    for row in rows:
        found[kind.truth(row)] += kind.row_weight(row)
    return found


def row_loss(kind, stats, truth, population):
    """What a row loses at a node. `population` has the weight of each label in its table."""
    predicted = plain.prediction(stats)
    if kind.objective in (None, "linear"):
        return int(truth != predicted) if kind.labels else (truth - estimate(stats)) ** 2
    if kind.rewards:
        return max(truth) - truth[kind.labels.index(predicted)]
    if kind.event:
        return Fraction(naive_survival.deviance((*truth, 1), baseline(stats), estimate(stats)))
    if kind.objective == "additive":
        return (truth - estimate(stats)) ** 2 - truth**2
    everyone = [(None, label, weight) for label, weight in population.items()]
    shares = plain.shares(stats) if kind.labels else None
    return Fraction(naive.loss(kind.objective, everyone, truth, predicted, shares))


def baseline(stats):
    """The cumulative hazard that a node's objective holds. No time here is 0."""
    times, hazards = stats.verdict.objective.times, stats.verdict.objective.hazards
    return lambda t: float(np.interp(float(t), [0, *times], [0, *hazards])) * max(t / times[-1], 1)


def timed(kind, rows):
    """Rows as `naive_survival` takes them."""
    return [(*kind.truth(row), kind.row_weight(row)) for row in rows]


def estimate(stats):
    """The number that a node predicts, before it is rounded to a float."""
    if stats.verdict is None:
        return Fraction(stats.total, stats.n)
    return Fraction(str(stats.verdict.prediction))


def losses(kind, subject, rows, population=None):
    """Each row's weight and loss."""
    population = population or class_weights(kind, rows)
    return [
        (
            kind.row_weight(r),
            row_loss(kind, plain.leaf_stats(subject, r), kind.truth(r), population),
        )
        for r in rows
    ]


def held_out_error(kind, subject):
    """The mean loss on the held-out rows, and its standard error."""
    return oracle.estimate(losses(kind, subject, kind.held_out))


def squared_error(stats):
    predicted = estimate(stats)
    return stats.squares - 2 * predicted * stats.total + predicted**2 * stats.n


def node_cost(kind, root, stats):
    if not plain.weight(stats):
        return 0
    if kind.rewards:
        return stats.best - plain.sums(stats)[plain.prediction(stats)]
    if kind.labels:
        masses = plain.sums(stats).items()
        return sum(mass * row_loss(kind, stats, k, plain.sums(root)) for k, mass in masses if mass)
    # The column of `loss` holds this field to the rows.
    is_constant = kind.objective in (None, "linear") and not plain.equation(stats)
    return squared_error(stats) if is_constant else stats.verdict.loss


@cache
def cost(kind, tree=None):
    """The default cost of the nodes of a tree, by default the subject."""
    return cache(partial(node_cost, kind, (tree or kind.tree).stats))


def total_cost(kind, tree):
    return oracle.loss(tree, 0, cost(kind))


@cache
def path(kind, tree=None):
    """Each step's alpha, its end and its tree. A tree without counts is its own one step."""
    steps = oracle.path(tree or kind.tree, cost(kind, tree))
    return steps if plain.weight((tree or kind.tree).stats) else steps[:1]


@cache
def validation(kind):
    """Each step's held-out error and standard error."""
    return [held_out_error(kind, kind.like(tree)) for *_, tree in path(kind)]


def counted(kind, rows):
    """The sums that a node of these rows holds."""
    if kind.rewards:
        terms = [(kind.row_weight(r), (1, *kind.truth(r), max(kind.truth(r)))) for r in rows]
        names = enumerate(["n", *kind.labels, "best"])
        return {name: sum(w * own[k] for w, own in terms) for k, name in names}
    if kind.labels:
        return dict.fromkeys(kind.labels, 0) | class_weights(kind, rows)
    if kind.event:
        weights = [(weight, weight * event) for _, event, weight in timed(kind, rows)]
        return {"n": sum(n for n, _ in weights), 0: sum(events for _, events in weights)}
    powers = enumerate(["n", 0] if kind.objective == "additive" else ["n", "total", "squares"])
    return {name: sum(kind.row_weight(r) * kind.truth(r) ** k for r in rows) for k, name in powers}


def rows_by_node(subject, rows):
    """The rows that reach each address."""
    found = {address: [] for address, _ in plain.nodes(subject)}
    for row in rows:
        address, _ = plain.route(subject, row)
        for depth in range(len(address) + 1):
            found[address[:depth]].append(row)
    return found


def to_population(kind, seen):
    """What each label's weight is multiplied by, so that the labels have any stated priors."""
    factors = defaultdict(lambda: 1)
    if kind.objective == "priors":
        factors |= {label: naive.PRIORS[label] * seen.total() / seen[label] for label in seen}
    return factors


def in_population(kind, rows):
    """Each row's weight in the population that the figures are for."""
    factors = to_population(kind, class_weights(kind, rows))
    return [kind.row_weight(row) * factors[kind.truth(row)] for row in rows]


def mean(weights, amounts):
    return sum(w * amount for w, amount in zip(weights, amounts, strict=True)) / sum(weights)


def measures(kind):
    """The figures of an evaluation on the held-out rows."""
    weights = in_population(kind, kind.held_out)
    cases = [(kind.truth(row), plain.leaf_stats(kind.subject, row)) for row in kind.held_out]
    loss, se = held_out_error(kind, kind.subject)
    found = {"rows": len(cases), "loss": loss, "se": se}
    if kind.rewards:
        single = {a: mean(weights, [y[k] for y, _ in cases]) for k, a in enumerate(kind.labels)}
        reward = mean(weights, [y[kind.labels.index(plain.prediction(s))] for y, s in cases])
        best = max(single, key=single.get)
        return found | {"reward": reward, "best_action": best, "best_action_reward": single[best]}
    if kind.labels:
        return found | {"accuracy": mean(weights, [y == plain.prediction(s) for y, s in cases])}
    if kind.event:
        risks = [plain.prediction(stats) for _, stats in cases]
        return found | {
            "concordance": naive_survival.concordance(timed(kind, kind.held_out), risks)
        }
    centre = mean(weights, [y for y, _ in cases])
    squared = mean(weights, [(y - estimate(stats)) ** 2 for y, stats in cases])
    return found | {
        "rmse": squared**0.5,
        "mae": mean(weights, [abs(y - estimate(stats)) for y, stats in cases]),
        "r2": 1 - squared / mean(weights, [(y - centre) ** 2 for y, _ in cases]),
    }


def scored_rows(kind):
    """For each held-out row: the probability of the last label, whether it has it, its weight."""
    rows, weights = kind.held_out, in_population(kind, kind.held_out)
    chances = [float(plain.shares(plain.leaf_stats(kind.subject, row))[-1]) for row in rows]
    hits = [kind.truth(row) == kind.labels[-1] for row in rows]
    return list(zip(chances, hits, weights, strict=True))


def roc(kind):
    """The rates of false and true positives, as the threshold falls."""
    rows = scored_rows(kind)

    def rate(wanted, threshold):
        return mean(
            *zip(*((w, p >= threshold) for p, hit, w in rows if hit == wanted), strict=True)
        )

    thresholds = [2, *sorted({p for p, *_ in rows}, reverse=True)]
    return [[rate(False, threshold), rate(True, threshold)] for threshold in thresholds]


def calibration(kind):
    """The predicted and the observed rate, among the rows given up to a half and among the rest."""
    halves = (
        [row for row in scored_rows(kind) if (row[0] > 0.5) == high] for high in (False, True)
    )
    columns = (zip(*half, strict=True) for half in halves if half)
    return [[mean(weights, chances), mean(weights, hits)] for chances, hits, weights in columns]
