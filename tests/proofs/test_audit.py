"""The proofs are whole, and the check that says so can fail."""

import re
import shutil

import pytest

from tests.proofs.project import lake

pytestmark = pytest.mark.slow

AUDIT = "env", "lean", "--run", "Audit.lean"
CHEATS = """
set_option warningAsError false
theorem unfinished : 1 = 2 := sorry
private def hidden : Nat := sorry
axiom wish : False
theorem wished : 1 = 2 := wish.elim
theorem compiled : 2 ^ 10 = 1024 := by native_decide
theorem honest (p : Prop) : p ∨ ¬p := Classical.em p
"""


@pytest.fixture
def copy(proofs, tmp_path):
    return shutil.copytree(proofs, tmp_path / "proofs")


def test_every_declaration_rests_on_the_standard_axioms(proofs):
    status, output = lake(proofs, *AUDIT)
    assert status == 0, output
    count, axioms = re.fullmatch(
        r"(\d+) declarations rest on no axiom beyond (.*)\n", output
    ).groups()
    assert axioms == "[propext, Classical.choice, Quot.sound]"
    written = sum(file.read_text("utf-8").count("\ntheorem ") for file in proofs.rglob("*.lean"))
    assert int(count) > written > 50


def test_the_audit_finds_each_cheat_in_a_file_that_nothing_imports(copy):
    (copy / "Pruning" / "Cheats.lean").write_text(CHEATS, "utf-8")
    assert lake(copy, "build")[0] == 0
    status, output = lake(copy, *AUDIT)
    assert status == 1
    assert "unfinished rests on sorryAx" in output
    assert "hidden rests on sorryAx" in output
    assert "wished rests on wish" in output
    assert re.search(r"^compiled rests on .*native_decide", output, re.M)
    assert "honest" not in output


def test_the_audit_fails_on_a_file_that_the_build_passes_over(copy):
    (copy / "Stray.lean").write_text(CHEATS, "utf-8")
    status, output = lake(copy, *AUDIT)
    assert status == 1
    assert "Stray" in output


def test_an_unfinished_example_fails_the_build(copy):
    """An example leaves no declaration for the audit to find."""
    (copy / "Pruning" / "Cheats.lean").write_text("example : 1 = 2 := sorry", "utf-8")
    status, output = lake(copy, "build")
    assert status == 1
    assert "sorry" in output
