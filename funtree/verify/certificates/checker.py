"""Check a certificate of a pruning path. This file stands alone: python checker.py FILE

The claim: from each step's alpha until the next's, the step's tree is the smallest pruning of T0
that minimises cost + alpha * leaves. The exit status is 0 if that is proved, and 1 if not.

`nodes` is T0, parents first. Each has its number of `children`, its `stats` and its `cost` as a
leaf. Each of the `steps` has an `alpha`, its `leaves`, the `rise` in cost since the step before,
and the nodes that it `cuts`. A split is removed in the step that cuts it or an ancestor.

The proof: let a split be worth the cost that it saves, less alpha for each leaf that it adds. Its
`margin` is that worth at the alpha of its removal, plus the margins of the children removed with
it, where those are positive. A cut's margin is not positive, so from that alpha on no part of what
it removes pays for itself. Above alpha 0 no margin is negative, so until then every part does.
"""

import json
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

LONGEST = 50_000  # digits in a number: the time to read and reduce one grows as their square


class Rejected(ValueError):
    """The certificate does not prove its claim."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Rejected(fault)


def number(text: str) -> Fraction:
    require(re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text), f"{text[:40]!r} is not a fraction")
    require(len(text) <= LONGEST, f"a number has {len(text):,} digits, and the most is {LONGEST:,}")
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))  # int(text) has a limit


def total(numbers: Iterable[Fraction]) -> Fraction:
    """Their sum. Unrelated denominators multiply, so many short numbers can make a long one."""
    found = Fraction(0)
    for each in numbers:
        found += each
        require(found.denominator.bit_length() <= 8 * LONGEST, "a sum has too many digits")
    return found


FORMULAS: dict[str, Any] = {
    "error": lambda mass: total(mass) - max(mass),
    "gini": lambda mass: total(mass) - total(m * m for m in mass) / (total(mass) or 1),
    "squared error": lambda sums: sums[2] - sums[1] ** 2 / (sums[0] or 1),
}


def read_tree(nodes: list[Any], cost: str) -> tuple[list[list[int]], list[Fraction]]:
    """Each node's children and cost. Stats must add up, and give any cost that has a formula."""
    stats = [[number(amount) for amount in node["stats"]] for node in nodes]
    costs = [number(node["cost"]) for node in nodes]
    children: list[list[int]] = [[] for _ in nodes]
    waiting: list[int] = []
    for t, node in reversed(list(enumerate(nodes))):
        require(0 <= node["children"] != 1, f"node {t} has {node['children']} children")
        children[t] = [waiting.pop() for _ in range(node["children"])]
        sums = [total(parts) for parts in zip(*(stats[c] for c in children[t]), strict=True)]
        require(not children[t] or sums == stats[t], f"node {t} is not the sum of its children")
        require(
            cost == "given" or costs[t] == FORMULAS[cost](stats[t]), f"node {t}'s cost is wrong"
        )
        waiting.append(t)
    require(waiting == [0], "the nodes are not one tree")
    return children, costs


def prove(document: Any) -> str:
    require((document["format"], document["version"]) == ("funtree-certificate", 1), "wrong format")
    nodes, steps = document["nodes"], document["steps"]
    children, costs = read_tree(nodes, document["cost"])
    alphas = [number(step["alpha"]) for step in steps]
    leaves = children.count([])
    require(number(document["root_cost"]) == costs[0], "the root's cost is wrong")
    require(steps[0] == {"alpha": "0", "leaves": leaves, "rise": "0", "cuts": []}, "T0 is wrong")

    standing = {t for t, below in enumerate(children) if below}
    margins: dict[int, Fraction] = {}
    for i, (step, alpha) in enumerate(zip(steps[1:], alphas[1:], strict=True), 1):
        require(alpha > alphas[i - 1] or (i == 1 and not alpha), f"alpha does not rise at step {i}")
        cuts, savings = step["cuts"], []
        require(cuts and cuts == sorted(cuts), f"step {i} has no cuts, or has them out of order")
        for cut in cuts:
            require(cut in standing, f"step {i} cuts node {cut}, which is no split by then")
            removed = [cut]
            for t in removed:
                removed += [c for c in children[t] if c in standing]
            for t in reversed(removed):
                saved, added = costs[t] - total(costs[c] for c in children[t]), len(children[t]) - 1
                below = total(margins[c] for c in children[t] if c in standing and margins[c] > 0)
                margins[t] = saved - alpha * added + below
                require(margins[t] == number(nodes[t]["margin"]), f"node {t}'s margin is wrong")
                require(margins[t] >= 0 or not alpha, f"step {i} cuts node {t} too late")
                savings.append(saved)
                leaves -= added
            require(margins[cut] <= 0, f"step {i} cuts node {cut} too early")
            standing.difference_update(removed)
        require(number(step["rise"]) == total(savings), f"step {i}'s rise in cost is wrong")
        require(step["leaves"] == leaves, f"step {i}'s count of leaves is wrong")
    require(not standing, "the path stops before the root is a leaf")
    cost = "the costs given" if document["cost"] == "given" else document["cost"]
    size = f"steps: {len(steps)}, leaves of T0: {steps[0]['leaves']}"
    return f"this is T0's pruning path under {cost} ({size})"


def check(text: str | bytes) -> str:
    """What a certificate proves, in words; or else `Rejected`, with the reason."""
    try:
        return prove(json.loads(text))
    except Rejected:
        raise
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Rejected(f"the certificate is malformed ({type(error).__name__}: {error})") from None


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"usage: python {sys.argv[0]} FILE")
    try:
        print("proved:", check(Path(sys.argv[1]).read_bytes()))
    except (OSError, Rejected) as fault:
        sys.exit(f"not proved: {fault}")
