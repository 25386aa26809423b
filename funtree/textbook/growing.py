"""Growing a tree. D is the rows at a node, and A is a feature.

ID3 and C4.5 (algorithms 5.2 and 5.3) read every feature as categories, and make a branch for each
value of the best one. CART (5.5 and 5.6) asks the yes-or-no question that leaves the least
impurity. Its two algorithms differ only in that: squared error for numbers, and Gini for classes.
"""

from collections.abc import Callable
from fractions import Fraction

from funtree.core.nodes import Tree
from funtree.core.stats import Counts
from funtree.costs import entropy, error, gini
from funtree.data.dataset import Dataset, check_dataset
from funtree.errors import DataError, whole
from funtree.grow.candidates import Candidate, candidates
from funtree.grow.multiway import classes_of
from funtree.grow.refit import stats_of
from funtree.grow.unfold import partition, unfold
from funtree.stage import stage
from funtree.support.numbers import Number, non_negative


def gain(D: Dataset, A: str) -> Fraction:
    """g(D, A) = H(D) − H(D | A). The cost `entropy` is |D| · H(D)."""
    whole, parts = stats_of(D), map(stats_of, partition(D, test=A))
    return (entropy(whole) - sum(map(entropy, parts))) / whole.n


def gain_ratio(D: Dataset, A: str) -> Fraction:
    """g(D, A) / H_A(D), where H_A(D) is the entropy of the sizes of A's branches."""
    sizes = [stats_of(part).n for part in partition(D, test=A)]
    return gain(D, A) / (entropy(Counts(tuple(range(len(sizes))), sizes)) / sum(sizes))


def _multiway(data: Dataset, score: Callable[[Dataset, str], Fraction], min_gain: Number) -> Tree:
    """The steps that both algorithms take. The chapter calls `min_gain` ε."""
    classes_of(data, "the textbook's ID3 or C4.5")
    epsilon = non_negative("min_gain", min_gain)

    def choose(D: Dataset) -> str | None:
        # (1) If all the rows are of one class, this is a leaf.
        if len(set(D.target.cells())) == 1:
            return None
        # (2) So it is if no feature is left. One that was asked above has a single value here.
        features = [A for A in D.names if len(partition(D, test=A)) > 1]
        if not features:
            return None
        # (3) Take the feature of the highest score, (4) unless that is below the threshold.
        best = max(features, key=lambda A: score(D, A))
        return None if score(D, best) < epsilon else best

    # (5) Make a child for each of its values, and (6) treat each child's rows in the same way.
    return unfold(data, choose=choose)


@stage
def id3(data: Dataset, /, *, min_gain: Number = 0) -> Tree:
    """Algorithm 5.2: split by information gain."""
    return _multiway(data, gain, min_gain)


@stage
def c45(data: Dataset, /, *, min_gain: Number = 0) -> Tree:
    """Algorithm 5.3: split by gain ratio. `funtree.c45` is Quinlan's program, which does more."""
    return _multiway(data, gain_ratio, min_gain)


@stage
def cart(data: Dataset, /, *, min_split: int = 2, min_impurity: Number = 0) -> Tree:
    """Split until a node has under `min_split` rows, or an impurity of at most `min_impurity`."""
    check_dataset(data)
    if data.objective is not None:
        raise DataError(f"the chapter's CART cannot honour {data.objective}: use funtree.cart")
    fewest = whole("min_split", min_split, least=1)
    purest = non_negative("min_impurity", min_impurity)
    impurity = gini if data.task == "classification" else error  # each is a total over the rows

    def choose(D: Dataset) -> Candidate | None:
        # Stop where the rows are too few, or pure enough.
        here = stats_of(D)
        if len(D) < fewest or impurity(here) / here.n <= purest:
            return None
        # (1) Each "A = a?" or "x ≤ s?" parts D into D1 and D2.
        questions = candidates(D, categories="one")
        # (2) Ask the one whose parts have the least impurity between them, if any is left.
        return min(questions, key=lambda each: sum(map(impurity, each.parts)), default=None)

    # (3) Treat both parts in the same way, and (4) that is the tree.
    return unfold(data, choose=choose)
