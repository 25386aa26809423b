"""What a tree or a Model means, by the manual. It reads fields, and calls nothing in funtree."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from fractions import Fraction
from math import inf, nextafter

import funtree as ft


def tree_of(subject):
    return subject.tree if isinstance(subject, ft.Model) else subject


def fillers_of(subject):
    return dict(subject.fillers) if isinstance(subject, ft.Model) else {}


def with_tree(subject, tree):
    """A Model keeps its schema, and the fillers of the features that its new tree asks about."""
    if not isinstance(subject, ft.Model):
        return tree
    if tree == subject.tree:  # only then do its guarantees hold
        return subject
    fillers = {name: filler for name, filler in subject.fillers.items() if name in asked(tree)}
    return ft.Model(tree, subject.schema, fillers)


def largest(built):
    """The one tree or Model that stands for whatever a builder gave."""
    built = built[max(built)] if isinstance(built, Mapping) else built
    return built.tree if isinstance(built, ft.Optimum) else built


def nodes(subject, address=()):
    """Each node with its address, parents first."""
    tree = tree_of(subject)
    yield address, tree
    for index, child in enumerate(tree.children):
        yield from nodes(child, (*address, index))


def inner_nodes(subject):
    return [(address, node) for address, node in nodes(subject) if node.children]


def leaves(subject):
    return [(address, node) for address, node in nodes(subject) if not node.children]


def asked(subject):
    """The features of a tree's questions and equations, without those of its fillers alone."""
    tested = [node.feature for _, node in inner_nodes(subject)]
    return list(dict.fromkeys([*tested, *(term.feature for term in terms(subject))]))


def equation(stats):
    return stats.verdict and stats.verdict.equation


def terms(subject):
    """Those of every node's equation."""
    equations = filter(None, (equation(node.stats) for _, node in nodes(subject)))
    return [term for each in equations for term in each.terms]


def term_value(term, cell):
    if cell is None:
        return term.missing
    if isinstance(term, ft.Effects):
        return dict(term.amounts).get(cell, term.other)
    return term.coefficient * sorted([term.low, cell, term.high])[1]


def for_row(stats, row):
    """The stats as a row sees them, once it is filled in: an equation is then just its value."""
    if not (own := equation(stats)):
        return stats
    total = own.intercept
    for term in own.terms:
        total += term_value(term, row[term.feature])
    verdict = ft.Verdict(sorted([own.low, total, own.high])[1])
    return ft.Moments(stats.n, stats.total, stats.squares, verdict)


def needed(subject):
    """The features that a tree or its fillers ask about."""
    return {name for tree in (subject, *fillers_of(subject).values()) for name in asked(tree)}


def weight(stats):
    return sum(stats.mass) if isinstance(stats, ft.Counts) else stats.n


def sums(stats):
    if isinstance(stats, ft.Counts):
        return dict(zip(stats.labels, stats.mass, strict=True))
    if hasattr(stats.objective, "hazards"):  # its other sums are of floats, and show in its loss
        return {"n": stats.n, 0: stats.totals[0]}
    if isinstance(stats, ft.Rewards):
        return {
            "n": stats.n,
            **dict(zip(stats.labels, stats.totals, strict=True)),
            "best": stats.best,
        }
    if isinstance(stats, ft.Sums):
        return {"n": stats.n, **dict(enumerate(stats.totals))}
    return {"n": stats.n, "total": stats.total, "squares": stats.squares}


def prediction(stats):
    if stats.verdict is not None:
        return stats.verdict.prediction
    if isinstance(stats, ft.Counts):
        return stats.labels[stats.mass.index(max(stats.mass))]
    return float(Fraction(stats.total, stats.n))


def shares(stats):
    """Each label's probability. Without rows or stated shares, the prediction is certain."""
    if stats.verdict is not None and stats.verdict.shares is not None:
        return list(stats.verdict.shares)
    if not weight(stats):
        return [Fraction(label == prediction(stats)) for label in stats.labels]
    return [Fraction(mass, weight(stats)) for mass in stats.mass]


def outputs(stats):
    """The probabilities, the one number, or for each action whether it is the one taken."""
    if isinstance(stats, ft.Rewards):
        return [int(action == prediction(stats)) for action in stats.labels]
    return shares(stats) if isinstance(stats, ft.Counts) else [prediction(stats)]


def answer(node, cell):
    """The child that a question names for a cell, or `None` if it names none."""
    match node:
        case ft.Split(values=values):
            return values.index(cell) if cell in values else None
        case ft.Binary(test=ft.IsKnown()):
            return int(cell is None)
        case ft.Binary(test=ft.AtMost(threshold=threshold)):
            return None if cell is None else int(cell > threshold)
    return 0 if cell in node.test.left else 1 if cell in node.test.right else None


def child_taken(node, cell):
    named = answer(node, cell)
    return node.default if named is None else named


def filled(subject, row):
    """The row with its missing cells filled in. Every filler reads the row as it came."""
    fillers = fillers_of(subject).items()
    return row | {name: predict(filler, row) for name, filler in fillers if row[name] is None}


def route(subject, row):
    """The address of a row's leaf, and the leaf."""
    address, node, row = (), tree_of(subject), filled(subject, row)
    while node.children:
        address += (child_taken(node, row[node.feature]),)
        node = node.children[address[-1]]
    return address, node


def takes_no_default(subject, row):
    """Whether every question on a row's way names a child for it."""
    node, row = tree_of(subject), filled(subject, row)
    while node.children and (named := answer(node, row[node.feature])) is not None:
        node = node.children[named]
    return not node.children


def leaf_stats(subject, row):
    return for_row(route(subject, row)[1].stats, filled(subject, row))


def predict(subject, row):
    return prediction(leaf_stats(subject, row))


def leaf_ids(subject, rows):
    addresses = [address for address, _ in leaves(subject)]
    return [addresses.index(route(subject, row)[0]) for row in rows]


def population_weight(stats, root):
    """Under priors, each class has as much of the population as the root gives it."""
    if not repr(root.objective).startswith("priors"):
        return weight(stats)
    classes = zip(stats.mass, root.mass, outputs(root), strict=True)
    return sum(float(here / whole) * prior for here, whole, prior in classes if whole)


def blend(node, row, root=None):
    """A missing cell mixes the branches by weight, and an unseen category stops at its node."""
    root = node.stats if root is None else root
    if not node.children:
        return outputs(for_row(node.stats, row))
    if (named := answer(node, row[node.feature])) is not None:
        return blend(node.children[named], row, root)
    if row[node.feature] is not None:
        return outputs(for_row(node.stats, row))
    weights = [population_weight(child.stats, root) for child in node.children]
    weights = weights if any(weights) else [1] * len(weights)
    parts = zip(*(blend(child, row, root) for child in node.children), strict=True)
    return [sum(w * p for w, p in zip(weights, part, strict=True)) / sum(weights) for part in parts]


def takes(condition, cell):
    """Whether a cell meets a `Condition`."""
    if cell is None:
        return condition.missing
    return (
        (condition.above is None or cell > condition.above)
        and (condition.at_least is None or cell >= condition.at_least)
        and (condition.at_most is None or cell <= condition.at_most)
        and (condition.below is None or cell < condition.below)
        and cell not in condition.excluding
        and (condition.among is None or condition.unseen or cell in condition.among)
    )


def meets(conditions, row):
    return all(takes(condition, row[condition.feature]) for condition in conditions)


def just_above(value):
    if isinstance(value, datetime):
        return value + timedelta(microseconds=1)
    return value + timedelta(days=1) if isinstance(value, date) else nextafter(value, inf)


def thresholds(subject, feature):
    """Every threshold that a tree or its fillers put to a feature, and where slopes end."""
    trees = subject, *fillers_of(subject).values()
    tests = (getattr(node, "test", None) for tree in trees for _, node in inner_nodes(tree))
    slopes = (t for t in terms(subject) if isinstance(t, ft.Slope) and t.feature == feature)
    ends = {end for slope in slopes for end in (slope.low, slope.high)}
    return ends | {t.threshold for t in tests if isinstance(t, ft.AtMost) and t.feature == feature}


def categories(subject, feature):
    """Every category of a feature that a tree's two-way questions name."""
    tests = (getattr(node, "test", None) for _, node in inner_nodes(subject))
    named = (t.left | t.right for t in tests if isinstance(t, ft.OneOf) and t.feature == feature)
    return set().union(*named)
