"""The `export` command, which hands a saved tree to one of the library's exporters."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any, get_args

from funtree.cli.options import Command, add_cost, cost_from, flag, given, whole_number
from funtree.cli.output import (
    check_destinations,
    on_screen,
    print_lines,
    print_tree,
    working,
    write_file,
)
from funtree.cli.reading import TREE_HELP, model_of, opened
from funtree.core.model import Model
from funtree.core.wording import ROOM
from funtree.export.decision_list import Output
from funtree.export.dot import to_dot
from funtree.export.explorer.page import to_html
from funtree.export.python import to_python
from funtree.export.sql.query import DIALECTS, to_sql
from funtree.export.svg import to_svg
from funtree.export.text import rule_lines, to_text
from funtree.infer.rules import Rule, rules

_FORMATS = ("text", "rules", "dot", "svg", "html", "sql", "python")
_APPLIES_TO = {
    "max_depth": ("text", "dot", "svg"),
    "dialect": ("sql",),
    "cost": ("html",),
    "gives": ("sql", "python"),
    "label": ("sql", "python"),
    "readable": ("sql",),
    "full": ("text", "rules"),
}


def _configure_export(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TREE --to FORMAT [options]"
    add = parser.add_argument
    add("tree", metavar="TREE", help=TREE_HELP)
    add("--to", required=True, choices=_FORMATS, help="the format")
    add("-o", "--output", metavar="FILE", help="write this file, and not standard output")
    add("--dialect", choices=DIALECTS, help="sql: the database (default: sqlite)")
    add(
        "--gives",
        choices=get_args(Output),
        help="sql, python: each row's answer (default: prediction)",
    )
    add("--label", help="with --gives proba: whose probability (sql: the second of two)")
    switch: dict[str, Any] = {"action": "store_const", "const": True}
    add("--readable", **switch, help="sql: plain comparisons, for columns of their proper types")
    add("--full", **switch, help="text, rules: say in words what each default takes")
    add_cost(parser, "html: what a leaf costs")
    extent = parser.add_mutually_exclusive_group().add_argument
    extent(
        "--max-depth",
        type=whole_number(0),
        metavar="N",
        help="text, dot, svg: fold what lies deeper",
    )
    extent("--all", action="store_true", help="shorten no text, and fold no large picture")


def _export(args: Namespace) -> None:
    """Write a saved tree as text, rules, a picture, a web page, SQL or Python."""
    for option in given(args, _APPLIES_TO):
        if args.to not in (formats := _APPLIES_TO[option]):
            raise ValueError(f"{flag(option)} is for --to {' or '.join(formats)}, not {args.to}")
    check_destinations(given(args, ["output"]), [args.tree])
    model = model_of(*opened(args.tree))
    if args.output is None and args.to == "rules":
        print_lines(_rules(model, args, ROOM if on_screen(args) else None), short=on_screen(args))
    elif args.output is None and args.to == "text" and args.max_depth is None and not args.full:
        print_tree(model.tree, short=on_screen(args))
    else:
        with working("exporting"):
            text = _written(model, args).removesuffix("\n")
        if args.output is None:
            print(text)
        else:
            write_file(args.output, text + "\n")


def _rules(model: Model, args: Namespace, width: int | None) -> Iterable[str]:
    return map(Rule.in_full, rules(model)) if args.full else rule_lines(model, width=width)


def _written(model: Model, args: Namespace) -> str:
    answer = {"output": args.gives or "prediction", "label": args.label}
    match args.to:
        case "text":
            return to_text(model, max_depth=args.max_depth, width=None, full=bool(args.full))
        case "rules":
            return "\n".join(_rules(model, args, None))
        case "dot":
            return to_dot(model, max_depth=args.max_depth)
        case "svg" if args.all or args.max_depth is not None:
            return to_svg(model, max_depth=args.max_depth)
        case "svg":
            return to_svg(model)
        case "html":
            return to_html(model, cost=cost_from(args))
        case "sql":
            return to_sql(model, **answer, **given(args, ["dialect", "readable"]))
    return to_python(model, **answer)


EXPORT = Command(
    "export",
    _configure_export,
    _export,
    examples="""\
    funtree export tree.json --to rules
    funtree export tree.json --to svg --max-depth 3 --output tree.svg
    funtree export tree.json --to sql --dialect postgres
    funtree export tree.json --to sql --gives proba --label yes --readable
    funtree export tree.json --to python > model.py
    """,
)
