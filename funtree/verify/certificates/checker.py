"""Check a certificate of a pruning path. This file stands alone:

    python checker.py CERTIFICATE [TREE [error | gini | entropy | given]]

The claim: from each step's alpha until the next's, the step's tree is the smallest pruning of T0
that minimises cost + alpha * leaves. The exit status is 0 if that is proved, and 1 if not.

`nodes` is T0, parents first. Each has its number of `children`, its `stats` and its `cost` as a
leaf. Each of the `steps` has an `alpha`, its `leaves`, the `rise` in cost since the step before,
and the nodes that it `cuts`. A split is removed in the step that cuts it or an ancestor.

The proof: let a split be worth the cost that it saves, less alpha for each leaf that it adds. Its
`margin` is that worth at the alpha of its removal, plus the margins of the children removed with
it, where those are positive. A cut's margin is not positive, so from that alpha on no part of what
it removes pays for itself. Above alpha 0 no margin is negative, so until then every part does.

With a TREE, the certificate must be about that file's tree. Its `tree` must be the SHA-256 of the
bare tree's file, its nodes must have that tree's shape and stats, and their costs must be the
tree's under error, gini or entropy. To accept any costs, as of a user's own function, say `given`.
"""

import json
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from hashlib import sha256
from math import log
from operator import mul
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


def prove(document: Any) -> None:
    """Reject the certificate unless its steps are the path of its nodes."""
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


# How a tree file is written. None of this may ever change, or a tree would get another digest.
KEY_ORDER = """name kind feature threshold left right values default stats verdict prediction prices
    weights event value censored times hazards shares objective loss equation curve end extra power
    rate frequency q title actions columns features intercept terms coefficient amounts other low
    high missing size number text date time datetime duration"""
RANKS = {key: rank for rank, key in enumerate(KEY_ORDER.split())}
IN_VERSION_2 = "matrix balanced priors brier log_loss poisson absolute quantile"


def as_written(item: Any, *within: str) -> Any:
    """Undo what another program may do to a tree file: reorder keys, and confuse 1.0 with 1."""
    if isinstance(item, dict):
        return {k: as_written(item[k], *within, k) for k in sorted(item, key=RANKS.__getitem__)}
    if within[-1:] == ("amounts",):
        return [[level, float(amount)] for level, amount in item]
    if isinstance(item, list):
        return [as_written(each, *within) for each in item]
    if type(item) not in (int, float):
        return item
    among_floats = {"equation", "curve", "times", "hazards"}.intersection(within)
    return float(item) if among_floats or item % 1 or abs(item) > 2**53 else int(item)


def digest(tree: Any) -> str:
    """The SHA-256 of the file that holds just this tree, in the oldest version that can."""
    nodes, objectives = as_written(tree["nodes"]), as_written(tree.get("objectives", []))
    version = 2 if any("verdict" in node for node in nodes) else 1
    if any(each["name"] not in IN_VERSION_2.split() for each in objectives):
        version = 3
    head = {"format": "funtree", "version": version, "labels": as_written(tree["labels"])}
    head |= {"objectives": objectives} if objectives else {}
    text = "".join(f'"{key}": {json.dumps(value)},\n' for key, value in head.items())
    text += '"nodes": [\n' + ",\n".join(map(json.dumps, nodes))
    return sha256(f"{{\n{text}\n]\n}}\n".encode()).hexdigest()


def numbers(items: list[int | str]) -> list[Fraction]:
    return [Fraction(each) if type(each) is int else number(str(each)) for each in items]


def surprise(mass: list[Fraction], shares: list[Fraction]) -> Fraction:
    """The log loss of some shares, to a float's precision."""
    return -total(m * Fraction(log(float(p) or 2**-52)) for m, p in zip(mass, shares, strict=True))


def costs_agree(tree: Any, node: Any, cost: str, stated: Fraction) -> bool:
    """Whether a node of the tree file has the stated cost. Logarithms need agree only closely."""
    labels, verdict = tree["labels"], node.get("verdict", {})
    objective = tree["objectives"][verdict["objective"]] if "objective" in verdict else {}
    name, stats = objective.get("name"), numbers(node["stats"])
    has_classes = labels is not None and name != "regret"
    n = total(stats) if has_classes else stats[0]
    if cost != "error" and not has_classes:
        return False
    if not n:
        return not stated
    if cost == "gini" or (cost == "error" and not verdict):
        return bool(stated == FORMULAS[cost if has_classes else "squared error"](stats))
    if cost == "entropy":
        bits = surprise(stats, [m / n for m in stats]) / Fraction(log(2))
        return abs(stated - bits) <= n / 10**12

    said = verdict["prediction"]
    if labels is None and (name not in (None, "linear") or "equation" in verdict):
        return stated == number(str(verdict["loss"]))
    if labels is None:
        y = Fraction(str(float(said["number"] if isinstance(said, dict) else said)))
        return stated == stats[2] - y * (2 * stats[1] - y * n)
    if name == "regret":
        return bool(stated == stats[-1] - stats[1 + labels.index(said)])
    if name in ("brier", "log_loss"):
        shares = numbers(verdict.get("shares", [])) or [m / n for m in stats]
        if name == "log_loss":
            return abs(stated - surprise(stats, shares)) <= n / 10**12
        brier = n + n * total(p * p for p in shares) - 2 * total(map(mul, stats, shares))
        return stated == brier / (2 if len(labels) == 2 else 1)
    prices = [Fraction(label != said) for label in labels]
    listed = [(truth, price) for truth, to, price in objective.get("prices", []) if to == said]
    listed += [(truth, price) for truth, price in objective.get("weights", []) if truth != said]
    for truth, price in listed:
        if truth in labels:
            prices[labels.index(truth)] = number(str(price))
    return stated == total(map(mul, stats, prices))


def compare(document: Any, tree: Any, cost: str | None) -> str:
    """Reject the certificate unless it is about this tree. Return the name of its cost."""
    if document["version"] > 1 and (named := document["tree"]) != (found := digest(tree)):
        raise Rejected(f"it names another tree: {named[:16]}..., and this is {found[:16]}...")
    require(len(document["nodes"]) == len(tree["nodes"]), "the tree has more or fewer nodes")
    pairs = list(zip(tree["nodes"], document["nodes"], strict=True))
    for t, (node, stated) in enumerate(pairs):
        children = len(node["values"]) if "values" in node else 2 * (node["kind"] != "leaf")
        require(stated["children"] == children, f"node {t} has other children in the tree")
        same = numbers(stated["stats"]) == numbers(node["stats"])
        require(same, f"node {t} has other stats in the tree")
    formula = {"gini": ["gini"], "given": ["error", "entropy"]}.get(document["cost"], ["error"])
    for name in [cost] if cost else formula:
        if name == "given" or all(costs_agree(tree, a, name, number(b["cost"])) for a, b in pairs):
            return name
    advice = "; to take them on trust, ask for the cost 'given'" * (document["cost"] == "given")
    raise Rejected(f"its costs are not the tree's under {cost or ' or '.join(formula)}{advice}")


def parsed(text: str | bytes, name: str, form: str) -> Any:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise Rejected(f"the {name} is not JSON: {error}") from None
    require(document["format"] == form, f"what was given as the {name} has another format")
    return document


def conclusion(document: Any, tree: Any, cost: str | None) -> str:
    """What is proved, once everything has been checked."""
    require(document["version"] in (1, 2), "this checker reads versions 1 and 2: get a newer one")
    named = str(document["tree"]) if document["version"] > 1 else None
    require(named is None or re.fullmatch("[0-9a-f]{64}", named), "it has no digest")
    under = document["cost"]
    require(under in ("given", *FORMULAS), f"it has an unknown cost, {under!r:.40}")
    compared = "given" if tree is None else compare(document, tree, cost)
    if under == "given":
        under = {"error": "the tree's own loss", "given": "the costs given"}.get(compared, compared)
    prove(document)
    size = f"steps: {len(document['steps'])}, leaves of T0: {document['steps'][0]['leaves']}"
    claim = f"this is T0's pruning path under {under} ({size})"
    if named and tree:
        return f"{claim}\nT0 is this tree, whose digest is {named}"
    if named:
        return f"{claim}\nthe certificate names the tree {named}, which was not compared"
    limit = ": this one's shape and stats agree, but its questions cannot be compared"
    return f"{claim}\nthe certificate names no tree{limit if tree else ''}"


def check(text: str | bytes, tree: str | bytes | None = None, cost: str | None = None) -> str:
    """What a certificate proves, and of which tree, in two lines; or else `Rejected`, with why."""
    require(cost in (None, "error", "gini", "entropy", "given"), f"there is no cost {cost!r}")
    try:
        document = parsed(text, "certificate", "funtree-certificate")
        return conclusion(document, None if tree is None else parsed(tree, "tree", "funtree"), cost)
    except Rejected:
        raise
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        culprit = "the certificate" if tree is None else "the certificate or the tree's file"
        raise Rejected(f"{culprit} is malformed ({type(error).__name__}: {error})") from None


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(f"usage: python {sys.argv[0]} CERTIFICATE [TREE [COST]]")
    try:
        arguments: list[Any] = [Path(name).read_bytes() for name in sys.argv[1:3]] + sys.argv[3:]
        print("proved:", check(*arguments))
    except (OSError, Rejected) as fault:
        sys.exit(f"not proved: {fault}")
