"""A tree as a decision list, "if this, then that, else…", which is how Python and SQL write it.

One child of each node continues the node's own list, and the others nest. For the first few levels
that child is the default, which reads most plainly. After those it is the most deeply nested, so
that nesting grows only on a tie, and stays within 2 + log2(leaves) however deep the tree is. Code
that renders a list may therefore recurse.
"""

from collections import deque
from collections.abc import Sequence
from typing import Literal, TypeAlias, final, get_args

from attrs import frozen

from funtree.core.nodes import Tree, tree_table
from funtree.core.questions import Multiway, OneOf, Question
from funtree.core.stats import Stats
from funtree.core.values import Value, in_order
from funtree.data.labels import label_meant
from funtree.errors import Message, option
from funtree.infer.predict import root_counts

# What the code gives at a leaf.
Output: TypeAlias = Literal["prediction", "leaf", "proba", "low", "high", "interval", "set"]

_PLAIN = 2  # a child that nests no deeper than this is nested rather than have a condition negated


@final
@frozen(eq=False)
class Clause:
    """Rows that the test names for `branch` go to `then`; if `negated`, the others do.

    `branch` is never the default, so no missing or unseen cell is named for it.
    """

    test: Question | Multiway
    branch: int
    negated: bool
    then: "DecisionList"

    @property
    def categories(self) -> list[Value]:
        """The categories named for the branch; none if the test is of another sort."""
        match self.test:
            case Multiway(values=values):
                return [values[self.branch]]
            case OneOf(left=left, right=right):
                return in_order(right if self.branch else left)
        return []


@final
@frozen(eq=False)
class DecisionList:
    """A row takes the first clause that fits it, or else ends at the leaf that has these stats."""

    clauses: deque[Clause]
    otherwise: Stats
    leaf: int  # that leaf's place among the tree's
    nesting: int


def decision_list(tree: Tree) -> DecisionList:
    """The list that routes every row as the tree does."""
    table = tree_table(tree)
    leaves = zip(table.leaves.tolist(), table.stats.take(table.leaves), strict=True)
    made = {
        position: DecisionList(deque(), stats, number, 0)
        for number, (position, stats) in enumerate(leaves)
    }
    inner = zip(table.inner.tolist(), table.tests, table.defaults.tolist(), strict=True)
    for position, test, default in reversed(list(inner)):
        made[position] = _joined(test, default, [made.pop(at) for at in table.children[position]])
    return made[0]


def _joined(test: Question | Multiway, default: int, below: Sequence[DecisionList]) -> DecisionList:
    """The list of a node, from those of its children."""
    onward = max(range(len(below)), key=lambda i: (max(below[i].nesting, _PLAIN), i == default))
    own = [Clause(test, i, False, b) for i, b in enumerate(below) if i not in (onward, default)]
    if onward != default:
        own.append(Clause(test, onward, True, below[default]))
    rest = below[onward]
    rest.clauses.extendleft(reversed(own))  # no one else holds it, and a copy would be quadratic
    nesting = max(rest.nesting, *(clause.then.nesting + 1 for clause in own))
    return DecisionList(rest.clauses, rest.otherwise, rest.leaf, nesting)


def label_for(tree: Tree, output: Output, label: Value, *, every: bool) -> Value:
    """The label that the code is to answer for, if any. It may be able to answer for `every`."""
    if output not in get_args(Output):
        raise ValueError(f"output must be one of {', '.join(get_args(Output))}, not {output!r}")
    if output not in ("proba", "set"):
        if label is not None:
            either = gives("proba") + " or " + gives("set")
            raise ValueError(option("label") + " is for " + either)
        return None
    if output == "set":
        return None if label is None else label_meant(tree.stats.labels, label)
    labels = root_counts(tree, "proba").labels
    return None if every and label is None else label_meant(labels, label)


def gives(output: Output) -> Message:
    """The mention of an output."""
    return option("gives", output, python=f"output={output!r}")
