"""Columns that write a model out, in Python and by `funtree export`. Code is really run."""

import json
import pickle

import pytest

import funtree as ft
from tests.export.engines import DIALECTS, engine_for
from tests.pairs import plain, printed
from tests.pairs.table import close, column


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    with engine_for(request.param) as engine:
        yield engine


def exported(command, options):
    return command(f"export tree.json --to {options}")


@column("to_json", "from_json", "save", "load")
def test_tree_files(kind, files):
    text, loaded = ft.to_json(kind.subject), ft.load(files / "tree.json")
    printed.check_document(kind, json.loads(text))
    assert (files / "tree.json").read_text() == text
    assert ft.from_json(text) == loaded.tree == kind.tree
    assert loaded == kind.subject or "bare" in kind.traits
    assert pickle.loads(pickle.dumps(kind.subject)) == kind.subject


@column("to_text", "funtree export --to text")
def test_text(kind, command):
    printed.check_text(kind, ft.to_text(kind.subject))
    printed.check_text(kind, exported(command, "text"))


@column("funtree export --to rules")
def test_rules(kind, command):
    printed.check_rules(kind, exported(command, "rules"))
    printed.check_rules(kind, exported(command, "rules --full"))


@column("to_dot", "funtree export --to dot")
def test_dot(kind, command):
    printed.check_dot(kind, ft.to_dot(kind.subject))
    printed.check_dot(kind, exported(command, "dot"))


@column("to_svg", "funtree export --to svg")
def test_svg(kind, command):
    printed.check_svg(kind, ft.to_svg(kind.subject))
    printed.check_svg(kind, exported(command, "svg"))


@column("to_html", "funtree export --to html")
def test_html(kind, command):
    printed.check_html(kind, ft.to_html(kind.subject))
    printed.check_html(kind, exported(command, "html"))


def last_shares(kind):
    return close([plain.shares(plain.leaf_stats(kind.subject, row))[-1] for row in kind.grid])


@column("to_python", "funtree export --to python")
def test_python(kind, command):
    printed.check_python(kind, exported(command, "python"))
    printed.check_python(kind, ft.to_python(kind.subject))
    ids = plain.leaf_ids(kind.subject, kind.grid)
    printed.check_python(kind, ft.to_python(kind.subject, output="leaf"), ids)


@column("to_python", regression="needs classes", rewards="only rewards")
def test_python_probabilities(kind):
    source = ft.to_python(kind.subject, output="proba", label=kind.last_label)
    printed.check_python(kind, source, last_shares(kind))


@column("to_sql")
def test_sql(kind, engine):
    forms = [{}, {"readable": True}, {"output": "leaf"}]
    forms += [{"output": "proba", "label": kind.last_label}] * kind.has_shares
    printed.load_grid(kind, engine)
    exact, readable, leaves, *shares = engine.run(kind.subject, forms)
    assert exact == [y if kind.labels else float(y) for y in readable] == kind.predictions
    assert leaves == plain.leaf_ids(kind.subject, kind.grid)
    assert shares == ([last_shares(kind)] if kind.has_shares else [])


@column("to_sql", "funtree export --to sql", regression="needs classes", rewards="only rewards")
def test_sql_probabilities(kind, command):
    expression = exported(command, f"sql --gives proba --label {kind.last_label}")
    with engine_for("sqlite") as engine:
        printed.load_grid(kind, engine)
        assert engine.select(expression) == last_shares(kind)
