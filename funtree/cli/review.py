"""The commands that need only saved trees: `export` and `diff`."""

import sys
from collections.abc import Iterable
from io import BytesIO
from itertools import chain, islice

import funtree as ft
from funtree.cli import output
from funtree.cli.arguments import Arguments, flag
from funtree.cli.output import Status
from funtree.cli.reading import model_of, opened
from funtree.core.wording import ROOM
from funtree.export.text import rule_lines
from funtree.infer.selectors import Scope, scope_text
from funtree.support.figures import figure

_APPLIES_TO = {
    "max_depth": ("text", "dot", "svg"),
    "dialect": ("sql",),
    "cost": ("html",),
    "gives": ("sql", "python"),
    "label": ("sql", "python", "svg", "dot"),
    "readable": ("sql",),
    "budget": ("rules",),
    "full": ("text", "rules"),
}


def run_export(args: Arguments) -> None:
    """Write a saved tree as text, rules, a picture, a web page, SQL, Python or ONNX.

    examples:
      funtree export tree.json --to rules
      funtree export tree.json --to svg --max-depth 3 --output tree.svg
      funtree export tree.json --to svg --label yes --output slide.svg
      funtree export tree.json --to sql --dialect postgres
      funtree export tree.json --to sql --gives proba --label yes --readable
      funtree export tree.json --to python > model.py
      funtree export tree.json --to onnx --output model.onnx
    """
    for option in args.given(*_APPLIES_TO):
        if args.to not in (formats := _APPLIES_TO[option]):
            raise ValueError(f"{flag(option)} is for --to {' or '.join(formats)}, not {args.to}")
    output.check_destinations(args.given("output"), [args.tree])
    model = model_of(*opened(args.tree))
    if args.to == "onnx":
        _write_onnx(model, args.output)
    elif args.output is None and args.to == "rules":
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


def _write_onnx(model: ft.Model, name: str | None) -> None:
    if name is None and (sys.stdout is None or sys.stdout.isatty()):
        raise ValueError("ONNX is binary, and no terminal can show it: give --output model.onnx")
    with output.working("exporting"):
        data = ft.to_onnx(model)
    if name is None:
        sys.stdout.buffer.write(data)
    else:
        output.write_file(name, BytesIO(data))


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
            return ft.to_dot(model, max_depth=args.max_depth, label=args.label)
        case "svg" if args.all or args.max_depth is not None:
            return ft.to_svg(model, max_depth=args.max_depth, label=args.label)
        case "svg":
            return ft.to_svg(model, label=args.label)
        case "html":
            return ft.to_html(model, cost=args.cost_function)
        case "sql":
            return ft.to_sql(model, **answer, **args.given("dialect", "readable"))
    return ft.to_python(model, **answer)


def run_diff(args: Arguments) -> Status:
    """Show the regions in which two saved trees predict differently.

    Each row on which the trees differ lies in exactly one region, even if it has
    missing values or unseen categories. Exits with 0 if there is no such row, 1
    if there is, and 2 after an error.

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
