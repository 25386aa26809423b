"""The command `check`: the laws on a saved tree, a properties file, or a certificate."""

import re
from collections.abc import Callable, Iterator

import funtree as ft
from funtree.cli import output
from funtree.cli.arguments import Arguments
from funtree.cli.output import Status
from funtree.cli.reading import FORMAT, LABELLING, Input, file_format, model_of, noting, opened
from funtree.core.counted import has_counts
from funtree.errors import naming
from funtree.export.tree_file import NotAdditive
from funtree.laws import Violation
from funtree.laws.properties import Finding, findings
from funtree.support.table import printable
from funtree.verify.certificates import checker

_CERTIFICATE = re.compile(rb'"format"\s*:\s*"funtree-certificate"')

_LAWS = {
    "additive": "each parent's stats are the sum of its children's",
    "exclusive_and_complete": "exactly one rule covers each possible row",
    "nested": "each tree of the pruning path is a pruning of the one before",
    "monotone": "along the pruning path, leaves fall as alpha and the cost rise",
    "optimal": "each tree of the pruning path is the best for its alphas",
}


def run_check(args: Arguments) -> Status:
    """Check that a saved tree is sound, or prove your own claims about it.

    By default it checks that the tree's counts add up, that each possible row
    meets exactly one rule, and that the pruning sequence is optimal.
    Exits with 0 if all the checks hold, 1 if one fails, and 2 after an error.

    examples:
      funtree check tree.json
      funtree check tree.json --cost gini --json
      funtree check tree.json --properties claims.toml
      funtree check tree.json --properties claims.toml --data test.csv
      funtree check tree.json --certificate proof.json
      funtree check proof.json
    """
    if args.data is None:
        args.refuse([*LABELLING, "ignore", *FORMAT], "is for the table of --data")
    try:
        found = _check_properties(args) if args.properties is not None else _check_file(args)
    except NotAdditive as error:  # loading refuses it, but here it is a finding
        found = [Finding("additive", _LAWS["additive"], Violation("additive", str(error), None))]
    if args.json:
        output.print_records(map(_finding_record, found))
    else:
        print(*map(_finding_text, found), sep="\n")
    return Status.FINDING if any(each.fault for each in found) else Status.OK


def _check_properties(args: Arguments) -> list[Finding]:
    args.refuse(["cost"], "is for the laws, and does nothing with --properties")
    args.refuse(["certificate"], "cannot be combined with --properties")
    saved, claims, *tables = opened(*args.given("tree", "properties", "data").values())
    model, options = model_of(saved), args.given(*LABELLING, "ignore") | file_format(args)
    with noting(), output.working("checking the claims"):
        data = ft.read_for(tables[0].file(), model, **options) if tables else None
        with naming(claims.name):
            try:
                text = claims.data.decode("utf-8-sig")
            except UnicodeDecodeError:
                raise ft.DataError("this is not TOML, which is UTF-8 text") from None
            return list(findings(model, text, data=data, **args.given("scope", "budget")))


def _check_file(args: Arguments) -> list[Finding]:
    args.refuse(["scope", "data"], "is for the claims of --properties")
    if args.certificate is not None:
        return [_check_against_tree(args)]
    (source,) = opened(args.tree)
    if _CERTIFICATE.search(source.data):
        args.refuse(["cost", "budget"], f"is for a tree, and {source.name} is a certificate")
        return [_check_certificate(source)]
    if args.cost == "given":
        raise ValueError("--cost given needs --certificate")
    return list(_check_laws(model_of(source), args))


def _check_against_tree(args: Arguments) -> Finding:
    args.refuse(["budget"], "does nothing with --certificate")
    saved, proof = opened(args.tree, args.certificate)
    if not _CERTIFICATE.search(proof.data):
        raise ValueError(f"{proof.name} is not a certificate, as path --certificate writes")
    return _check_certificate(proof, ft.to_json(model_of(saved).tree), args.cost)


def _check_certificate(source: Input, tree: str | None = None, cost: str | None = None) -> Finding:
    with output.working("checking the certificate"):
        try:
            return Finding("certificate", checker.check(source.data, tree, cost), None)
        except checker.Rejected as fault:
            violation = Violation("certificate", printable(str(fault)), None)
            whose = "T0's" if tree is None else "the tree's"
            return Finding("certificate", f"this is {whose} pruning path", violation)


def _check_laws(model: ft.Model, args: Arguments) -> Iterator[Finding]:
    tree, budget = model.tree, args.given("budget")
    # If the rules of the tree and of each filler tile the space, then so do the Model's, which
    # may be too many to list.
    tilings = (
        ft.laws.exclusive_and_complete(ft.rules(each), **budget)
        for each in (tree, *model.fillers.values())
    )
    checks: dict[str, Callable[[], Violation | None]] = {
        "additive": lambda: ft.laws.additive(tree),
        "exclusive_and_complete": lambda: next(filter(None, tilings), None),
    }
    if has_counts(tree):
        steps = list(ft.pruning_path(tree, cost=args.cost_function))
        checks["nested"] = lambda: ft.laws.nested(steps)
        checks["monotone"] = lambda: ft.laws.monotone(steps)
        checks["optimal"] = lambda: ft.laws.optimal(steps, cost=args.cost_function)
    else:
        output.note("this tree has no counts, so it has no pruning path to check")
    with output.working("checking the laws", total=len(checks)) as update:
        for law, check in checks.items():
            yield Finding(law, _LAWS[law], check())
            update(advance=1)


def _finding_record(found: Finding) -> dict[str, object]:
    fault = found.fault
    return {
        "law": found.name,
        "statement": found.statement,
        **({"scope": found.scope} if found.scope else {}),
        **({} if found.measured is None else {"measured": found.measured}),
        "holds": fault is None,
        "message": fault and fault.message,
        "witness": fault and fault.witness,
    }


def _finding_text(found: Finding) -> str:
    line = f"{printable(found.name)}: {found.statement}".replace("\n", "\n        ")
    return f"broken  {line}\n        {found.fault.message}" if found.fault else f"holds   {line}"
