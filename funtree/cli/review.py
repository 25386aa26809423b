"""The commands that need only saved trees: `export`, `check` and `diff`."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import funtree as ft
from funtree.cli import output
from funtree.cli.arguments import Arguments, flag
from funtree.cli.output import Status
from funtree.cli.reading import Input, model_of, opened
from funtree.core.wording import ROOM
from funtree.errors import naming
from funtree.export.text import rule_lines
from funtree.export.tree_file import NotAdditive
from funtree.infer.selectors import Scope, scope_text
from funtree.laws import Violation
from funtree.laws.properties import Finding, findings
from funtree.support.figures import figure
from funtree.support.table import printable
from funtree.verify.certificates import checker

_APPLIES_TO = {
    "max_depth": ("text", "dot", "svg"),
    "dialect": ("sql",),
    "cost": ("html",),
    "gives": ("sql", "python"),
    "label": ("sql", "python"),
    "readable": ("sql",),
    "budget": ("rules",),
    "full": ("text", "rules"),
}
_CERTIFICATE = re.compile(rb'"format"\s*:\s*"funtree-certificate"')

_LAWS = {
    "additive": "each parent's stats are the sum of its children's",
    "exclusive_and_complete": "exactly one rule covers each possible row",
    "nested": "each tree of the pruning path is a pruning of the one before",
    "monotone": "along the pruning path, leaves fall as alpha and the cost rise",
    "optimal": "each tree of the pruning path is the best for its alphas",
}


def run_export(args: Arguments) -> None:
    """Write a saved tree as text, rules, a picture, a web page, SQL or Python.

    examples:
      funtree export tree.json --to rules
      funtree export tree.json --to svg --max-depth 3 --output tree.svg
      funtree export tree.json --to sql --dialect postgres
      funtree export tree.json --to sql --gives proba --label yes --readable
      funtree export tree.json --to python > model.py
    """
    for option in args.given(*_APPLIES_TO):
        if args.to not in (formats := _APPLIES_TO[option]):
            raise ValueError(f"{flag(option)} is for --to {' or '.join(formats)}, not {args.to}")
    output.check_destinations(args.given("output"), [args.tree])
    model = model_of(*opened(args.tree))
    if args.output is None and args.to == "rules":
        output.print_lines(_rule_lines(model, args, short=args.on_screen), short=args.on_screen)
    elif args.output is None and args.to == "text" and args.max_depth is None and not args.full:
        output.print_tree(model, short=args.on_screen)
    else:
        with output.working("exporting"):
            text = _exported(model, args).removesuffix("\n")
        if args.output is None:
            print(text)
        else:
            output.write_file(args.output, text + "\n")


def _rule_lines(model: ft.Model, args: Arguments, *, short: bool = False) -> Iterable[str]:
    width = ROOM if short else None
    if args.full:
        return map(ft.Rule.in_full, ft.rules(model, **args.given("budget")))
    return rule_lines(model, width=width, **args.given("budget"))


def _exported(model: ft.Model, args: Arguments) -> str:
    answer = {"output": args.gives or "prediction", "label": args.label}
    match args.to:
        case "text":
            return ft.to_text(model, max_depth=args.max_depth, width=None, full=bool(args.full))
        case "rules":
            return "\n".join(_rule_lines(model, args))
        case "dot":
            return ft.to_dot(model, max_depth=args.max_depth)
        case "svg" if args.all or args.max_depth is not None:
            return ft.to_svg(model, max_depth=args.max_depth)
        case "svg":
            return ft.to_svg(model)
        case "html":
            return ft.to_html(model, cost=args.cost_function)
        case "sql":
            return ft.to_sql(model, **answer, **args.given("dialect", "readable"))
    return ft.to_python(model, **answer)


def run_check(args: Arguments) -> Status:
    """Run the laws on a saved tree, prove a properties file, or check a certificate.

    Exits with 0 if they all hold, 1 if one is broken, and 2 after an error.

    examples:
      funtree check tree.json
      funtree check tree.json --cost gini --json
      funtree check tree.json --properties claims.toml
      funtree check proof.json
    """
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
    saved, claims = opened(args.tree, args.properties)
    model = model_of(saved)
    with output.working("proving the claims"), naming(claims.name):
        try:
            text = claims.data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ft.DataError("this is not TOML, which is UTF-8 text") from None
        return list(findings(model, text, **args.given("scope", "budget")))


def _check_file(args: Arguments) -> list[Finding]:
    args.refuse(["scope"], "is for the claims of --properties")
    (source,) = opened(args.tree)
    if _CERTIFICATE.search(source.data):
        return [_check_certificate(source, args)]
    return list(_check_laws(model_of(source), args))


def _check_certificate(source: Input, args: Arguments) -> Finding:
    args.refuse(["cost", "budget"], f"is for a tree, and {source.name} is a certificate")
    with output.working("checking the certificate"):
        try:
            return Finding("certificate", checker.check(source.data), None)
        except checker.Rejected as fault:
            violation = Violation("certificate", printable(str(fault)), None)
            return Finding("certificate", "this is T0's pruning path", violation)


def _check_laws(model: ft.Model, args: Arguments) -> Iterator[Finding]:
    tree, budget = model.tree, args.given("budget")
    steps = list(ft.pruning_path(tree, cost=args.cost_function))
    # If the rules of the tree and of each filler tile the space, then so do the Model's, which
    # may be too many to list.
    tilings = (
        ft.laws.exclusive_and_complete(ft.rules(each), **budget)
        for each in (tree, *model.fillers.values())
    )
    checks: dict[str, Callable[[], Violation | None]] = {
        "additive": lambda: ft.laws.additive(tree),
        "exclusive_and_complete": lambda: next(filter(None, tilings), None),
        "nested": lambda: ft.laws.nested(steps),
        "monotone": lambda: ft.laws.monotone(steps),
        "optimal": lambda: ft.laws.optimal(steps, cost=args.cost_function),
    }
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
        "holds": fault is None,
        "message": fault and fault.message,
        "witness": fault and fault.witness,
    }


def _finding_text(found: Finding) -> str:
    line = f"{printable(found.name)}: {found.statement}"
    return f"broken  {line}\n        {found.fault.message}" if found.fault else f"holds   {line}"


def run_diff(args: Arguments) -> Status:
    """Show the regions in which two saved trees predict differently.

    The regions are disjoint, and cover every such row, with missing and unseen
    values too, and before any filling. Exits with 0 if there are none, 1 if
    there are, and 2 after an error.

    examples:
      funtree diff old.json new.json
      funtree diff old.json new.json --json > changes.json
    """
    a, b = map(model_of, opened(args.a, args.b))
    scope: Scope = args.scope or "all"
    tolerance = float(args.tolerance)
    with output.working("comparing"):
        rest = iter(ft.diff(a, b, tolerance=tolerance, scope=scope, **args.given("budget")))
        first = list(islice(rest, 1))
    regions = chain(first, rest)
    if args.json:
        output.print_records(
            {
                "conditions": list(map(str, each.conditions)),
                "a": each.a,
                "b": each.b,
                "row": each.row,
                "scope": scope,
            }
            for each in regions
        )
    elif first:
        output.print_lines(map(str, regions), short=args.on_screen)
        if args.on_screen or args.scope:
            output.note(f"the trees differ in these regions ({scope_text(scope)})")
    else:
        within = f", to within {figure(args.tolerance)}," if args.tolerance else ""
        rows = "every possible row" if scope == "all" else f"every row in {scope_text(scope)}"
        print(f"The trees predict the same{within} for {rows}.")
    return Status.FINDING if first else Status.OK
