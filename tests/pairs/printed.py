"""Reading back what an export wrote, as a person would, and holding it to the model.

Each `check_` takes a kind and the text that a function or a command gave for it.
"""

import json
import re
import zlib
from base64 import b64decode
from datetime import datetime
from fractions import Fraction
from itertools import takewhile
from operator import ge, gt, le, lt
from xml.etree import ElementTree

import pytest
from attrs import evolve

import funtree as ft
from tests import oracle
from tests.pairs import plain, sums
from tests.pairs.table import close

SIGNS = {"<=": le, "≤": le, "<": lt, ">": gt, ">=": ge}
SVG = "{http://www.w3.org/2000/svg}"


def value_like(example, word):
    if isinstance(example, bool):
        return word.lower() == "true"
    if hasattr(example, "fromisoformat"):
        return example.fromisoformat(word)
    return word if isinstance(example, str) else float(word.replace(",", ""))


def holds(phrase, row):
    """Whether a phrase such as `1 < x <= 2` is true of a row; `None` if a list is cut too short."""
    if found := re.fullmatch(r"(\w+) (?:is|=) (known|missing)", phrase):
        return (row[found[1]] is None) == (found[2] == "missing")
    if found := re.fullmatch(r"(.+) (<=?) (\w+) (<=? .+)", phrase):
        low, sign, name, high = found.groups()
        return holds(f"{name} {sign.replace('<', '>')} {low}", row) and holds(f"{name} {high}", row)
    name, sign, words = re.fullmatch(r"(\w+) (!?=|(?:not )?in|[<>]=?|≤) (.+)", phrase).groups()
    if (cell := row[name]) is None:
        return False
    if sign in SIGNS:
        return SIGNS[sign](cell, value_like(cell, words))
    listed = cell in [value_like(cell, word) for word in words.strip("{}").split(", ")]
    return None if "…" in words and not listed else listed == (sign in ("=", "in"))


def promised(stats):
    """What a leaf's rule predicts."""
    return plain.equation(stats) or plain.prediction(stats)


def says(kind, words, prediction):
    """Whether these words give a label, or a number to the four digits that are always shown."""
    if kind.labels:
        return words == str(prediction)
    if isinstance(prediction, ft.Equation):
        return is_equation(words, prediction)
    return "×" not in words and "{" not in words and is_about(words, prediction)


def is_about(words, number):
    return float(words.replace(",", "")) == pytest.approx(number, rel=1e-3)


def is_equation(words, equation):
    """Whether these words give an equation's terms in order, and any ranges that they state."""
    words, *whole = words.split(" all clipped to ")
    intercept, *summands = re.split(r" (?=[-+] )", words)
    if len(summands) != len(equation.terms) or not is_about(intercept, equation.intercept):
        return False
    in_range = not whole or json.loads(whole[0]) == [equation.low, equation.high]
    return in_range and all(map(is_term, summands, equation.terms))


def is_term(words, term):
    limits = r"(?: \((?:clipped to (.+); )?add (\S+) if missing\))?"
    pattern = r"([-+]) (?:(\S+) × )?(\w+)(?: \{(.+)\})?" + limits
    sign, size, name, amounts, ends, missing = re.fullmatch(pattern, words).groups()
    if name != term.feature or (missing and float(missing) != term.missing):
        return False
    if isinstance(term, ft.Slope):
        in_range = not ends or json.loads(ends) == [term.low, term.high]
        return in_range and bool(size) and is_about(sign + size, term.coefficient)
    shown = dict(re.findall(r"(\w+):? (-?[\d.e-]+)(?:,|$)", amounts or ""))
    expected = dict(term.amounts) | ({"else": term.other} if term.other else {})
    is_whole = shown.keys() == expected.keys() or "…" in (amounts or "")
    return is_whole and all(k in expected and is_about(shown[k], expected[k]) for k in shown)


def cells_at(kind, nodes, address):
    """The cells that a node's branches must speak of: of ordered levels, those that can arrive."""
    feature = nodes[address].feature
    if not isinstance(kind.subject, ft.Model) or not kind.subject.schema[feature].ordered:
        return kind.cells[feature]
    way = [(nodes[address[:i]], child) for i, child in enumerate(address)]
    way = [(node, child) for node, child in way if node.feature == feature]
    return [c for c in kind.cells[feature] if all(plain.child_taken(n, c) == i for n, i in way)]


def check_boxes(kind, boxes):
    """Each node has a box, parents first: its branch's phrase and mark, and its heading."""
    nodes = dict(plain.nodes(kind.tree))
    for (address, node), (phrase, marked, heading) in zip(nodes.items(), boxes, strict=True):
        assert node.children or says(kind, heading, promised(node.stats))
        if address:
            parent = nodes[address[:-1]]
            for cell in cells_at(kind, nodes, address[:-1]):
                taken = plain.child_taken(parent, cell) == address[-1]
                stated = holds(phrase, {parent.feature: cell})
                default = plain.answer(parent, cell) is None
                assert stated in (taken, None) or (default and marked == taken), (phrase, cell)


def check_filler_note(kind, text):
    noted = re.search(r"first filled in for ([\w, ]+)", text)
    assert (noted[1].split(", ") if noted else []) == sorted(plain.fillers_of(kind.subject))


def check_text(kind, text):
    """An equation is first moved up into the line of its leaf."""
    text = re.sub(r"\n[│ ]+(?=[-+] )", " ", text)
    if "no_rows" in kind.traits:  # its lines have no counts, and are given some to be read alike
        assert "[no rows]" not in text
        text = re.sub(r"(?m)^((?:all rows|.*─ ).*?)(  90%: .+)?$", r"\1  [no rows]\2", text)
    text = re.sub(r"(  \[.*)\n[│ ]*(→ .+)", r" \2\1", text)
    lines = re.findall(r"(?m)(?:^|─ )(?!.*─)(.+?)(\*?)(?: → (.+?))?  \[(.*)\](?:  90%: .+)?$", text)
    check_boxes(kind, [(phrase, bool(mark), heading) for phrase, mark, heading, _ in lines])
    sizes = [re.search(r"(?:of|n =) ([\d.]+)|no rows", size)[1] for *_, leaf, size in lines if leaf]
    weights = [float(plain.weight(leaf.stats)) for _, leaf in plain.leaves(kind.tree)]
    assert [float(size or 0) for size in sizes] == pytest.approx(weights, rel=1e-3)
    check_filler_note(kind, text)


def with_features(kind, answers):
    """A picture's branch gives only an answer, such as `≤ 2`, to the question in the box above."""
    nodes = dict(plain.nodes(kind.tree))
    for address, answer in zip(list(nodes)[1:], answers, strict=True):
        sign = "is " if answer in ("known", "missing") else "" if answer[0] in "≤>=≠" else "in "
        yield f"{nodes[address[:-1]].feature} {sign}{answer.replace('≠', '!=')}"


def check_picture(kind, headings, answers, marks):
    for (_, node), heading in zip(plain.nodes(kind.tree), headings, strict=True):
        assert not node.children or heading == node.feature
    headings = [heading.removeprefix(f"{kind.target} = ") for heading in headings]
    check_boxes(kind, zip(["", *with_features(kind, answers)], [0, *marks], headings, strict=True))


def heading_in(lines):
    """A box's first line, or all those of its equation."""
    first, *rest = (line.strip() for line in lines)
    if not rest or not re.match("[-+] ", rest[0]):
        return first
    return " ".join([first, *takewhile(lambda line: not re.match("mean |no rows", line), rest)])


def check_dot(kind, text):
    labels = re.findall(r'(?m)^  n\d+ \[label="(.+?)", color', text)
    headings = [heading_in(label.split(r"\n")) for label in labels]
    edges = re.findall(r'-> n\d+ \[label=" (.+?) "(, style=bold)?', text)
    answers = [answer.replace(r" \n ", " ") for answer, _ in edges]
    check_picture(kind, headings, answers, [bool(bold) for _, bold in edges])
    check_filler_note(kind, text)


def check_svg(kind, text):
    groups = ElementTree.fromstring(text).findall(f"{SVG}g")
    boxes = [each for each in groups if each.get("class") in ("funtree-question", "funtree-leaf")]
    branches = [box.find(f"{SVG}g") for box in boxes[1:]]
    answers = [" ".join(branch.itertext()) for branch in branches]
    marks = [branch.get("class") == "funtree-default" for branch in branches]
    headings = [heading_in(each.text for each in box.findall(f"{SVG}text")) for box in boxes]
    check_picture(kind, headings, answers, marks)
    check_filler_note(kind, text)


def check_path_on_page(kind, page):
    (tree,), steps = page["trees"], [tree for *_, tree in sums.path(kind)]
    assert page["leaves"] == list(map(oracle.size, steps))
    assert page["costs"] == close([sums.total_cost(kind, step) for step in steps])
    for shown, (start, until, _) in zip(page["alphas"], sums.path(kind), strict=True):
        assert start <= Fraction(shown[0]) < until if shown else start == until
    inner = [dict(plain.inner_nodes(step)) for step in steps]
    assert tree["collapseSteps"] == [sum(at in each for each in inner) for at in inner[0]]


def check_html(kind, text):
    """The page's scripts draw from this data alone, and have tests of their own in a browser."""
    page = json.loads(zlib.decompress(b64decode(re.search(r"eJ[\w+/=]{99,}", text)[0])))
    (tree,) = page["trees"]
    if "no_rows" in kind.traits:
        assert (page["leaves"], page["training"]) == ([oracle.size(kind.tree)], None)
    else:
        check_path_on_page(kind, page)
    questions = dict(zip(dict(plain.inner_nodes(kind.tree)), tree["questions"], strict=True))
    boxes = []
    for (at, _), stats in zip(plain.nodes(kind.tree), tree["statsOf"], strict=True):
        own = tree["stats"][stats]
        outcome = " ".join(own["equation"]["inFull"]) if "equation" in own else own["outcome"]
        heading = questions[at][0] if at in questions else outcome
        _, answers, default = questions[at[:-1]] if at else (None, None, None)
        boxes.append((heading, at and answers[at[-1]], at and default == at[-1]))
    headings, answers, marks = zip(*boxes, strict=True)
    check_picture(kind, headings, answers[1:], marks[1:])
    fillers = [json.loads(filler) for _, filler in tree["fillers"]]
    check_document(kind, json.loads(tree["file"]) | {"fillers": fillers})


def takes(phrase, row):
    """`holds`, for a phrase that may be marked `*`, or end in "or missing" or "or unseen".

    A question may never have seen a category that the table has, so that leaves the answer open.
    """
    words = "or missing or unseen" if phrase.endswith("*") else phrase
    plainly = re.sub(r"( or missing)?( or unseen)?\)?\*?$", "", phrase.removeprefix("("))
    if (stated := holds(plainly, row)) is not False:
        return stated
    (cell,) = (row[name] for name in row if re.search(rf"(^|[<=] ){name} ", plainly))
    if cell is None:
        return None if phrase.endswith("*") else "or missing" in words
    if "or unseen" not in words or type(cell) is float or hasattr(cell, "year"):
        return False
    return (cell == "new" and not phrase.endswith("*")) or None


def premise_holds(premise, row):
    found = [takes(phrase, row) for phrase in premise.split(" and ") if phrase]
    return False if False in found else all(found) or None


def check_rules(kind, text):
    """Some rule may cover each row and is right about it, as is any rule that surely does."""
    rules = re.findall(r"(?m)^(?:if (.+) then|always) (.+?)(?:  \[.*)?$", text)
    for row in kind.grid:
        prediction = promised(plain.route(kind.subject, row)[1].stats)
        found = [(premise_holds(p, row), says(kind, y, prediction)) for p, y in rules]
        assert (True, False) not in found, row
        assert (True, True) in found or (None, True) in found, row


def check_python(kind, source, expected=None):
    module = {}
    exec(source, module)
    assert list(map(module["predict"], kind.grid)) == (expected or kind.predictions)


def load_grid(kind, engine):
    types = {str: "text", bool: "boolean", int: "float8", float: "float8", datetime: "timestamp"}
    examples = {name: type(cells[0]) for name, cells in kind.cells.items()}
    declared = {name: types.get(example, "date") for name, example in examples.items()}
    engine.load(declared, kind.grid)


def check_document(kind, document):
    """A tree file, read by the manual's page on the format."""
    found, fillers = tree_in(document), dict(document.get("fillers", ()))
    fillers = {name: tree_in(filler) for name, filler in fillers.items()}
    for row, prediction in zip(kind.grid, kind.predictions, strict=True):
        filled = {k: plain.predict(filler, row) for k, filler in fillers.items() if row[k] is None}
        assert plain.predict(found, row | filled) == prediction
    for (_, read), (_, node) in zip(plain.nodes(found), plain.nodes(kind.tree), strict=True):
        assert plain.sums(read.stats) == plain.sums(evolve(node.stats, verdict=None))
        assert plain.outputs(read.stats) == plain.outputs(node.stats)


def decoded(value):
    match value:
        case {"date": text}:
            return datetime.fromisoformat(text).date()
        case {"datetime": text}:
            return datetime.fromisoformat(text)
        case {"number": text}:
            return float(text)
        case list():
            return list(map(decoded, value))
    return value


def tree_in(document):
    records, labels = iter(document["nodes"]), decoded(document["labels"])

    def node():
        record = {key: decoded(value) for key, value in next(records).items()}
        written = record.get("verdict", {}).get("equation")
        index = record.get("verdict", {}).get("objective")
        objective = None if index is None else document["objectives"][index]["name"]
        amounts, verdict = list(map(Fraction, record["stats"])), record.get("verdict")
        shares = verdict and verdict.get("shares") and map(Fraction, verdict["shares"])
        verdict = verdict and ft.Verdict(decoded(verdict["prediction"]), shares)
        if written:
            terms = [(ft.Effects if "amounts" in t else ft.Slope)(**t) for t in written["terms"]]
            equation = ft.Equation(**written | {"terms": terms})
            verdict = ft.Verdict(verdict.prediction, None, ft.objectives.linear(), None, equation)
        if objective == "regret":
            stats = ft.Rewards(labels, amounts[0], amounts[1:-1], amounts[-1], verdict)
        elif objective in ("additive", "survival"):
            stats = ft.Sums(amounts[0], amounts[1:], verdict)
        else:
            stats = ft.Counts(labels, amounts, verdict) if labels else ft.Moments(*amounts, verdict)
        match record:
            case {"kind": "leaf"}:
                return ft.Leaf(stats)
            case {"kind": "split", "feature": name, "values": values, "default": default}:
                return ft.Split(stats, name, values, [node() for _ in values], default)
            case {"kind": "at_most", "feature": name}:
                test = ft.AtMost(name, record["threshold"])
            case {"kind": "one_of", "feature": name}:
                test = ft.OneOf(name, record["left"], record["right"])
            case {"kind": "is_known", "feature": name}:
                test = ft.IsKnown(name)
        return ft.Binary(stats, test, node(), node(), record["default"])

    return node()
