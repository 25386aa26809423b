"""The commands that prove things of saved trees: `check` and `diff`. A finding exits with 1."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from itertools import chain, islice

from funtree import laws
from funtree.cli.options import (
    Command,
    add_all,
    add_budget,
    add_cost,
    add_json,
    amount,
    cost_from,
    given,
    refuse,
)
from funtree.cli.output import Status, on_screen, print_lines, print_records, working
from funtree.cli.reading import TREE_HELP, Input, model_of, opened
from funtree.core.nodes import Tree
from funtree.errors import DataError, naming
from funtree.export.tree_file import NotAdditive
from funtree.infer.rules import rules
from funtree.laws import Violation
from funtree.laws.properties import Finding, findings
from funtree.pruning.path import pruning_path
from funtree.support.figures import figure
from funtree.support.tabular import printable
from funtree.verify.certificates import checker
from funtree.verify.equivalence import diff

_CERTIFICATE = re.compile(rb'"format"\s*:\s*"funtree-certificate"')

_LAWS = {
    "additive": "each parent's stats are the sum of its children's",
    "exclusive_and_complete": "exactly one rule covers each possible row",
    "nested": "each tree of the pruning path is a pruning of the one before",
    "monotone": "along the pruning path, leaves fall as alpha and the cost rise",
    "optimal": "each tree of the pruning path is the best for its alphas",
}


def _configure_check(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TREE [options]"
    parser.add_argument("tree", metavar="TREE", help=f"{TREE_HELP}; or a certificate from path")
    parser.add_argument(
        "--properties", metavar="FILE", help="prove the claims of this TOML file instead"
    )
    add_cost(parser, "the cost of the pruning sequence to check")
    add_budget(parser)
    add_json(parser)


def _check(args: Namespace) -> Status:
    """Run the laws on a saved tree, prove a properties file, or check a certificate.

    Exits with 0 if they all hold, 1 if one is broken, and 2 after an error.
    """
    try:
        found = _claims(args) if args.properties is not None else _of_file(args)
    except NotAdditive as error:  # loading refuses it, but here it is a finding
        found = [Finding("additive", _LAWS["additive"], Violation("additive", str(error), None))]
    if args.json:
        print_records(map(_record, found))
    else:
        print(*map(_worded, found), sep="\n")
    return Status.FINDING if any(each.fault for each in found) else Status.OK


def _claims(args: Namespace) -> list[Finding]:
    refuse(args, ["cost"], "is for the laws, and does nothing with --properties")
    saved, claims = opened(args.tree, args.properties)
    model = model_of(saved)
    with working("proving the claims"), naming(claims.name):
        try:
            text = claims.data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise DataError("this is not TOML, which is UTF-8 text") from None
        return list(findings(model, text, **given(args, ["budget"])))


def _of_file(args: Namespace) -> list[Finding]:
    (source,) = opened(args.tree)
    if _CERTIFICATE.search(source.data):
        return [_certified(source, args)]
    return list(_laws(model_of(source).tree, args))


def _certified(source: Input, args: Namespace) -> Finding:
    refuse(args, ["cost", "budget"], f"is for a tree, and {source.name} is a certificate")
    with working("checking the certificate"):
        try:
            return Finding("certificate", checker.check(source.data), None)
        except checker.Rejected as fault:
            violation = Violation("certificate", printable(str(fault)), None)
            return Finding("certificate", "this is T0's pruning path", violation)


def _laws(tree: Tree, args: Namespace) -> Iterator[Finding]:
    budget, steps = given(args, ["budget"]), list(pruning_path(tree, cost=cost_from(args)))
    checks: dict[str, Callable[[], Violation | None]] = {
        "additive": lambda: laws.additive(tree),
        "exclusive_and_complete": lambda: laws.exclusive_and_complete(rules(tree), **budget),
        "nested": lambda: laws.nested(steps),
        "monotone": lambda: laws.monotone(steps),
        "optimal": lambda: laws.optimal(steps, cost=cost_from(args)),
    }
    with working("checking the laws", parts=len(checks)) as tick:
        for law, check in checks.items():
            yield Finding(law, _LAWS[law], check())
            tick()


def _record(found: Finding) -> dict[str, object]:
    fault = found.fault
    return {
        "law": found.name,
        "statement": found.statement,
        "holds": fault is None,
        "message": fault and fault.message,
        "witness": fault and fault.witness,
    }


def _worded(found: Finding) -> str:
    line = f"{printable(found.name)}: {found.statement}"
    return f"broken  {line}\n        {found.fault.message}" if found.fault else f"holds   {line}"


CHECK = Command(
    "check",
    _configure_check,
    _check,
    examples="""\
    funtree check tree.json
    funtree check tree.json --cost gini --json
    funtree check proof.json
    """,
)


def _configure_diff(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s A B [options]"
    parser.add_argument("a", metavar="A", help=TREE_HELP)
    parser.add_argument("b", metavar="B", help="the tree to compare it with")
    parser.add_argument(
        "--tolerance", type=amount, default=0, metavar="X", help="let amounts differ by this much"
    )
    add_budget(parser)
    add_json(parser)
    add_all(parser)


def _diff(args: Namespace) -> Status:
    """Show the regions in which two saved trees predict differently.

    The regions are disjoint, and cover every such row, with missing and unseen
    values too. Exits with 0 if there are none, 1 if there are, and 2 after an
    error.
    """
    # Bare trees, so that categories which neither table held are compared too.
    a, b = (model_of(source).tree for source in opened(args.a, args.b))
    with working("comparing"):
        rest = iter(diff(a, b, tolerance=float(args.tolerance), **given(args, ["budget"])))
        first = list(islice(rest, 1))
    regions = chain(first, rest)
    if args.json:
        print_records(
            {
                "conditions": list(map(str, each.conditions)),
                "a": each.a,
                "b": each.b,
                "row": each.row,
            }
            for each in regions
        )
    elif first:
        print_lines(map(str, regions), short=on_screen(args))
    else:
        within = f", to within {figure(args.tolerance)}," if args.tolerance else ""
        print(f"The trees predict the same{within} for every possible row.")
    return Status.FINDING if first else Status.OK


DIFF = Command(
    "diff",
    _configure_diff,
    _diff,
    examples="""\
    funtree diff old.json new.json
    funtree diff old.json new.json --json > changes.json
    """,
)
