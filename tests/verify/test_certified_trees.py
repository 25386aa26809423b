"""A certificate against a tree's file, by the command and by the checker alone."""

import json
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

import funtree as ft
from funtree.verify.certificates import checker

RELEASED = Path(__file__).parent / "version1"
SAVED = Path(__file__).parents[1] / "export"
TABLE = {"x": [1, 2, 3, 4, 5, 6], "y": list("aabbab")}


def grown(objective=None, **columns):
    return ft.cart(ft.dataset(TABLE | columns, target="y", objective=objective))


@pytest.fixture(params=["command", "alone"])
def verdict(request, cli):
    """Whether a certificate holds of the tree in a file's bytes, and what is said."""

    def by_command(proof, tree, cost=None):
        Path("proof").write_text(proof)
        Path("tree").write_bytes(tree)
        result = cli("check tree --certificate proof" + f" --cost {cost}" * bool(cost))
        assert result.status in (0, 1), result.err
        return not result.status, result.out

    def alone(proof, tree, cost=None):
        try:
            return True, checker.check(proof, tree, cost)
        except checker.Rejected as fault:
            return False, str(fault)

    return by_command if request.param == "command" else alone


def file_of(tree):
    return ft.to_json(tree).encode()


def renamed(proof, tree):
    """The certificate, with the digest of another tree."""
    return json.dumps(json.loads(proof) | {"tree": sha256(file_of(tree)).hexdigest()})


def test_a_tree_with_the_same_counts_and_other_questions_is_refused(verdict):
    tree, other = grown(), grown(x=[10, 20, 30, 40, 50, 60])
    proof = ft.certificate(tree)
    assert json.loads(ft.certificate(other))["nodes"] == json.loads(proof)["nodes"]
    assert verdict(proof, file_of(tree))[0]
    holds, words = verdict(proof, file_of(other))
    assert not holds and "names another tree" in words


def test_the_right_digest_does_not_save_other_nodes_or_costs(verdict):
    tree, priced = grown(), grown(ft.objectives.matrix({("a", "b"): 1.5}))
    for proof, subject, fault in [
        (ft.certificate(ft.collapse(tree, (1,))), tree, "more or fewer nodes"),
        (ft.certificate(grown(y=list("bbaaba"))), tree, "node 1 has other stats"),
        (ft.certificate(grown(y=list("babbaa"))), tree, "node 1 has other children"),
        (ft.certificate(tree, cost=lambda s: 2 * ft.costs.error(s)), tree, "costs are not"),
        (ft.certificate(priced, cost=lambda s: ft.costs.error(s.bare)), priced, "costs are not"),
        (ft.certificate(tree), priced, "costs are not"),
    ]:
        assert checker.check(proof)
        holds, words = verdict(renamed(proof, subject), file_of(subject))
        assert not holds and fault in words


def test_a_cost_can_be_demanded_or_taken_on_trust(verdict):
    saved, own = file_of(grown()), ft.certificate(grown(), cost=lambda s: s.n**2)
    holds, words = verdict(own, saved, "given")
    assert holds and "under the costs given" in words
    assert not verdict(own, file_of(grown(x=range(6))), "given")[0]
    proof = ft.certificate(grown(), cost=ft.costs.gini)
    held = [verdict(proof, saved, cost)[0] for cost in (None, "gini", "error", "entropy")]
    assert held == [True, True, False, False]


@pytest.mark.parametrize(
    "name", ["version1/regression", "version2/named", "version3/guaranteed", "version3/weighted"]
)
def test_a_saved_file_is_recognised_in_any_layout(verdict, name):
    content = (SAVED / f"{name}.json").read_bytes()
    proof = ft.certificate(ft.load(SAVED / f"{name}.json"))
    indented = json.dumps(json.loads(content), indent="\t", sort_keys=True, ensure_ascii=False)
    for text in content, indented.replace("\n", "\r\n").encode("utf-8-sig"):
        assert verdict(proof, text)[0]


def test_every_kind_of_value_has_the_digest_of_its_file():
    content = (SAVED / "version1" / "everything.json").read_bytes().replace(b"\r", b"")
    assert checker.digest(json.loads(content)) == sha256(content).hexdigest()


def test_a_whole_threshold_may_have_a_point(verdict):
    tree = grown(x=[0, 2, 4, 6, 8, 10])
    assert b'"threshold": 3,' in file_of(tree)
    assert verdict(ft.certificate(tree), file_of(tree).replace(b": 3,", b": 3.0,"))[0]


def test_the_file_at_fault_is_named():
    proof, saved = ft.certificate(grown()), file_of(grown())
    for files, words in [
        ((proof, b""), "the tree is not JSON"),
        ((proof[:-9], saved), "the certificate is not JSON"),
        ((saved, proof), "as the certificate has another format"),
        ((proof, proof), "as the tree has another format"),
    ]:
        with pytest.raises(checker.Rejected, match=words):
            checker.check(*files)


def test_a_digest_never_changes():
    """It is that of the file that the first release wrote of this tree."""
    assert json.loads(ft.certificate(grown()))["tree"] == (
        "b2b319169b5ce97c56c8fc204fd6450409a5d69a293fd23b7fda538ac31478a7"
    )


def test_a_certificate_of_version_1_checks_and_is_said_to_name_no_tree(verdict):
    proof, saved = (
        (RELEASED / "certificate.json").read_text(),
        (RELEASED / "tree.json").read_bytes(),
    )
    holds, words = verdict(proof, saved)
    assert holds and "under entropy" in words and "names no tree" in words.splitlines()[1]
    assert checker.check(proof).splitlines()[1] == "the certificate names no tree"
    assert not verdict(proof, file_of(grown(y=list("bbaaba"))))[0]


@pytest.mark.parametrize("change", [{"tree": None}, {"tree": ""}, {"version": 3}], ids=str)
def test_a_certificate_without_a_digest_or_of_a_later_version_is_rejected(change):
    with pytest.raises(checker.Rejected, match=r"no digest|newer"):
        checker.check(json.dumps(json.loads(ft.certificate(grown())) | change))


def test_the_checker_takes_a_tree_and_a_cost_on_its_command_line():
    command = [sys.executable, "-I", "-S", checker.__file__, "certificate.json", "tree.json"]
    runs = [subprocess.run([*command, cost], cwd=RELEASED) for cost in ("entropy", "gini")]
    assert [run.returncode for run in runs] == [0, 1]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_path_writes_only_the_files_that_are_named(cli, name):
    cli.out("path loan16.csv --certificate proof.json")
    assert cli.out(f"path loan16.csv --certificate {name}") == Path("proof.json").read_text()
    assert list(Path().glob("*.json")) == [Path("proof.json")]


def test_path_saves_the_tree_of_its_certificate(cli):
    cli.out("path loan16.csv --certificate one.json --save full.json")
    cli.out("path full.json --certificate two.json")
    assert Path("one.json").read_text() == Path("two.json").read_text()
    assert cli.out("check full.json --certificate one.json").startswith("holds")
    for line, words in [
        ("path loan16.csv --certificate a --save a", "both name"),
        ("path full.json --save full.json", "overwrite an input"),
        ("check one.json --certificate full.json", "is not a certificate"),
        ("check full.json --certificate one.json --properties a", "cannot be combined"),
        ("check full.json --cost given", "needs --certificate"),
    ]:
        assert words in cli.error(line)
