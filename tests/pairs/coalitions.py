"""Shapley values by brute force over the subsets of features. It calls nothing in funtree."""

from fractions import Fraction
from functools import cache
from itertools import combinations
from math import factorial

from tests.pairs import plain


def brute_force(subject, row, label=None, decision=False):
    """The base, and each feature's value. It is in fractions, except under priors."""
    tree, row, names = plain.tree_of(subject), plain.filled(subject, row), plain.asked(subject)

    def expected(node, known):
        if not node.children:
            if label is None:
                return Fraction(plain.prediction(node.stats))
            if decision:
                return Fraction(plain.prediction(node.stats) == label)
            return Fraction(plain.outputs(node.stats)[node.stats.labels.index(label)])
        if node.feature in known:
            return expected(node.children[plain.child_taken(node, row[node.feature])], known)
        weights = [plain.population_weight(child.stats, tree.stats) for child in node.children]
        weights = weights if any(weights) else [1] * len(weights)
        pairs = zip(weights, node.children, strict=True)
        return sum(w * expected(child, known) for w, child in pairs) / sum(weights)

    worth, values = cache(lambda known: expected(tree, known)), dict.fromkeys(names, 0)
    for size in range(len(names)):
        share = Fraction(factorial(size) * factorial(len(names) - size - 1), factorial(len(names)))
        for known in map(frozenset, combinations(names, size)):
            for name in set(names) - known:
                values[name] += share * (worth(known | {name}) - worth(known))
    return float(worth(frozenset())), {name: float(value) for name, value in values.items()}
