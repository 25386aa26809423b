"""Run the laws on a saved tree, prove a properties file, or check a certificate.

Exits with 0 if they all hold, 1 if one is broken, and 2 after an error.
"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator

from funtree import laws
from funtree.cli.options import add_budget, add_cost, add_json, cost, given, refuse
from funtree.cli.output import print_records
from funtree.cli.progress import working
from funtree.cli.reading import TREE_HELP, Input, model_of, naming, opened
from funtree.cli.status import Status
from funtree.core.nodes import Tree
from funtree.errors import DataError
from funtree.export.tree_file import NotAdditive
from funtree.infer.rules import rules
from funtree.laws import Violation
from funtree.laws.properties import Finding, findings
from funtree.pruning.path import pruning_path
from funtree.support.tabular import printable
from funtree.verify.certificates import checker

EXAMPLES = """\
funtree check tree.json
funtree check tree.json --cost gini --json
funtree check proof.json
"""

_CERTIFICATE = re.compile(rb'"format"\s*:\s*"funtree-certificate"')

_LAWS = {
    "additive": "each parent's stats are the sum of its children's",
    "exclusive_and_complete": "exactly one rule covers each possible row",
    "nested": "each tree of the pruning path is a pruning of the one before",
    "monotone": "along the pruning path, leaves fall as alpha and the cost rise",
    "optimal": "each tree of the pruning path is the best for its alphas",
}


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TREE [options]"
    parser.add_argument("tree", metavar="TREE", help=f"{TREE_HELP}; or a certificate from path")
    parser.add_argument(
        "--properties", metavar="FILE", help="prove the claims of this TOML file instead"
    )
    add_cost(parser, "the cost of the pruning sequence to check")
    add_budget(parser)
    add_json(parser)


def run(args: Namespace) -> Status:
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
    budget, steps = given(args, ["budget"]), list(pruning_path(tree, cost=cost(args)))
    checks: dict[str, Callable[[], Violation | None]] = {
        "additive": lambda: laws.additive(tree),
        "exclusive_and_complete": lambda: laws.exclusive_and_complete(rules(tree), **budget),
        "nested": lambda: laws.nested(steps),
        "monotone": lambda: laws.monotone(steps),
        "optimal": lambda: laws.optimal(steps, cost=cost(args)),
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
