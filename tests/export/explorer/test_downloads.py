"""What leaves the explorer is the tree that it shows."""

import json
import shutil
import subprocess
import time
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest

import funtree as ft
from tests import pictures
from tests.pictures import texts
from tests.samples import binary, leaf, split


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return Path(download.value.path()).read_text(encoding="utf-8")


def go_to(page, step):
    page.locator("#slider").fill(str(step))


@pytest.mark.parametrize("classes", [3, None], ids=["classes", "regression"])
@pytest.mark.slow
def test_each_download_is_its_step_and_each_alpha_selects_it(explore, classes):
    data = pictures.noisy(60, classes=classes)
    scores = ft.cross_validate(data, folds=3)
    page, grown = explore(scores, schema=data.schema), scores[0].step.tree
    for index in {0, 1, len(scores) // 2, len(scores) - 2, len(scores) - 1}:
        go_to(page, index)
        tree = scores[index].step.tree
        assert saved(page, "#save-tree") == ft.to_json(ft.Model(tree, data.schema))
        (alpha,) = texts(page, "#alpha span")
        assert ft.prune(grown, alpha=float(Fraction(alpha))) == tree


def test_verdicts_and_awkward_text_come_through_a_download(explore):
    table = {'"stats": ': ['"nodes": [', "a,\n", "b", "b", "c", "c"], "y": [1, 2, 8, 9, 30, 10**17]}
    tree = ft.shrink(ft.cart(ft.dataset(table, task="regression")), strength=1)
    page = explore(tree)
    for index, step in enumerate(ft.pruning_path(tree)):
        go_to(page, index)
        assert ft.from_json(saved(page, "#save-tree")) == step.tree


def test_a_download_keeps_the_fillers_that_its_step_needs(explore, tmp_path):
    model = pictures.filling()
    page = explore(model)
    assert texts(page, "#about")[0].endswith("missing values are first filled in for x, z")
    for index, step in enumerate(ft.pruning_path(model.tree)):
        go_to(page, index)
        (tmp_path / "tree.json").write_text(saved(page, "#save-tree"))
        assert ft.load(tmp_path / "tree.json") == model.with_tree(step.tree)


def test_a_tree_that_cannot_be_saved_is_still_shown(explore):
    odd = ft.Binary(leaf(9, 9).stats, ft.AtMost("x", 1), leaf(1, 0), leaf(0, 1), 0)
    page = explore(odd)
    assert page.is_disabled("#save-tree")
    assert "not the sum" in page.get_attribute("#save-tree", "title")


def test_rules_and_the_picture_are_those_of_the_step(explore):
    inner = binary(ft.AtMost("x", 1), leaf(5, 0), split("<c>", {"p": leaf(1, 0), "q": leaf(1, 6)}))
    page = explore(binary(ft.AtMost("x", 9), inner, leaf(0, 20), 1), step=1)
    page.click("#copy-rules")
    page.wait_for_selector("text=Copied the rules")
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == [
        "if x <= 1 then a  [n = 5, 100%]",
        "if 1 < x <= 9 then b  [n = 8, 75%]",
        "if x > 9* then b  [n = 20, 100%]",
        "* also takes missing and unseen values",
    ]
    for step, leaves in [(1, 3), (0, 4)]:
        go_to(page, step)
        picture = ElementTree.fromstring(saved(page, "#save-picture"))
        assert len(picture.findall(".//{*}g[@class='funtree-leaf']")) == leaves
    assert {"<c>", "= q", "86% of 7", "≤ 9"} <= {t.text for t in picture.findall(".//{*}text")}


def test_a_family_shows_and_gives_each_of_its_trees(explore):
    on_x = binary(ft.AtMost("x0", 0), leaf(4, 1), leaf(1, 4))
    on_z = split("z", {"p": leaf(5, 0), "q": leaf(0, 3), "r": leaf(0, 2)})
    page = explore({1: leaf(5, 5), 2: on_x, 3: on_z, 4: on_z})
    assert not page.is_visible("#alpha") and not page.is_visible("#next-title")
    for index, tree in enumerate([on_z, on_x]):
        go_to(page, index)
        assert texts(page, "#leaves, .question b") == [f"{3 - index} leaves", tree.feature]
        assert ft.from_json(saved(page, "#save-tree")) == tree


def test_the_scores_of_a_family_open_at_the_selected_size(explore):
    data = pictures.noisy(80, classes=2)
    scores = ft.validate(ft.best_by_size(ft.cart(data), max_leaves=6), data=data)
    page = explore(scores, within_se=1)
    assert ft.from_json(saved(page, "#save-tree")) == ft.select(scores, within_se=1)


# Stock Firefox has no driver here, so the page drives itself, and downloads its findings last.
DRIVER = """<script type="module">
const pause = () => new Promise((wake) => setTimeout(wake, 100));
while (!document.querySelector(".node")) await pause();
const alphas = [];
for (const step of [0, 1, 2]) {
  alphas.push(document.querySelector("#alpha span").textContent);
  for (const id of ["save-tree", "forward"]) document.getElementById(id).click();
  await pause();
}
const href = URL.createObjectURL(new Blob([JSON.stringify(alphas)]));
Object.assign(document.createElement("a"), { href, download: "alphas.json" }).click();
</script>"""


@pytest.mark.skipif(not shutil.which("firefox"), reason="Firefox is not installed")
def test_firefox_downloads_the_same_trees(tmp_path):
    tree = ft.cart(ft.example("steps"), max_depth=2)
    steps = ft.pruning_path(tree)[:3]
    page, profile = tmp_path / "explorer.html", tmp_path / "profile"
    page.write_text(ft.to_html(tree) + DRIVER, encoding="utf-8")
    profile.mkdir()
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in prefs.items())
    (profile / "user.js").write_text("\n".join(lines))
    files = [tmp_path / f"tree-{step.leaves}-leaves.json" for step in steps]
    files.append(tmp_path / "alphas.json")
    command = ["firefox", "--headless", "--offline", "--no-remote", "--profile", profile, page]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as firefox:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and firefox.poll() is None:
            if all(file.exists() and file.stat().st_size for file in files):
                break
            time.sleep(0.2)
        firefox.terminate()
    *trees, alphas = (file.read_text(encoding="utf-8") for file in files)
    for step, text, alpha in zip(steps, trees, json.loads(alphas), strict=True):
        assert ft.from_json(text) == step.tree == ft.prune(tree, alpha=Fraction(alpha))
