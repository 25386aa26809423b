"""The manual quotes the Lean source word for word, and leaves out no theorem."""

import json
import re

import pytest

from tests.proofs.project import SOURCE

PAGE = SOURCE.with_suffix(".md").read_text("utf-8")


def declarations(text):
    """Each definition whole, and each theorem up to its proof, without comments."""
    code = re.sub(r"/-.*?-/|^(termination|decreasing)_by [^\n]*", "", text, flags=re.S | re.M)
    found = re.findall(r"^(?:def|abbrev|inductive|structure|theorem) .*(?:\n .*)*", code, re.M)
    return {each.split(" :=")[0] if each.startswith("theorem") else each for each in found}


def quotations():
    blocks = re.findall(r"^```lean\n(.*?)\n```", PAGE, re.S | re.M)
    return {quoted for block in blocks for quoted in block.split("\n\n")}


def test_every_quotation_is_a_whole_declaration_of_the_source():
    source = "\n".join(file.read_text("utf-8") for file in SOURCE.glob("Pruning/**/*.lean"))
    assert quotations() - declarations(source) == set()


def test_every_main_theorem_is_quoted():
    theorems = declarations((SOURCE / "Pruning" / "Theorems.lean").read_text("utf-8"))
    assert len(theorems) >= 3
    assert theorems - quotations() == set()


@pytest.mark.slow
def test_the_run_that_the_page_shows(lean):
    question, answer = re.search(r"^\$ echo '(.*)' \| .*Run\.lean\n(.*)", PAGE, re.M).groups()
    assert lean(**json.loads(question)) == json.loads(answer)
