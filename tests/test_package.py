"""The package as a whole: what it loads, and where it can run."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from typing import get_origin

import numpy as np
import pytest

import funtree as ft
from tests.processes import PACKAGE, printed

LARGE = """
    import numpy as np, funtree as ft
    data = ft.dataset(np.random.default_rng(0).random((20_000, 8)))
"""


def python(*scripts, **options):
    return printed(*scripts, **options).split()


def test_small_work_loads_nothing_heavy():
    loaded = python("""
        import sys, funtree as ft
        data = ft.dataset([[1, "p", "a"], [2, "q", "a"], [3, "p", "b"], [4, "q", "b"]])
        for tree in ft.cart(data), ft.prune_pessimistic(ft.c45(data), data=data):
            ft.predict(tree, data)
        print(*sys.modules)
    """)
    assert "funtree" in loaded
    assert not {"numba", "pandas", "polars", "sklearn", "hypothesis", "matplotlib"} & set(loaded)
    assert not {"pyarrow", "narwhals", "funtree.verify", "funtree.large"} & set(loaded)


def test_every_public_name_has_a_docstring_for_the_reference():
    named = [each for name in ft.__all__ if not get_origin(each := getattr(ft, name))]
    assert len(named) > 100
    assert [each for each in named if not each.__doc__] == []


def test_the_reference_has_each_public_name_once():
    pages = (PACKAGE.parent / "docs" / "reference").glob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    entries = re.findall(r"^\.\. \w+:: (?:funtree\.)?(\w+)$", text, re.MULTILINE)
    assert sorted(entries) == sorted([*ft.__all__, "plot", "sklearn", "strategies"])


def test_the_site_and_the_readme_list_every_page():
    root = PACKAGE.parent
    pages = {page.stem for page in (root / "docs").glob("*.md")} - {"index"}
    assert pages <= set(re.findall(r"<([\w-]+)>", (root / "docs" / "index.md").read_text("utf-8")))
    assert pages <= set(re.findall(r"docs/([\w-]+)\.md", (root / "README.md").read_text("utf-8")))


def test_growing_from_several_threads_at_once():
    data = ft.dataset(np.random.default_rng(0).random((20_000, 8)))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(ft.cart(threads=2, min_leaf=20), [data] * 4))) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_growing_after_a_fork():
    script = """
        import multiprocessing
        grow = ft.cart(threads=2, min_leaf=20)
        tree = grow(data)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(grow, [data]).get(timeout=300) == tree)
    """
    assert python(LARGE, script) == ["True"]


@pytest.mark.slow
def test_growing_where_no_cache_can_be_written(tmp_path):
    # Files in the place of the folders stop even a user whom permissions do not.
    copy = shutil.copytree(PACKAGE, tmp_path / "funtree", ignore=lambda *_: ["__pycache__"])
    for folder in [path.parent for path in copy.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    script = """
        import sys
        print(ft.__file__, ft.leaf_count(ft.cart(data, max_depth=1)), "numba" in sys.modules)
    """
    file, *rest = python(LARGE, script, folder=tmp_path, **blocked)
    assert ((tmp_path / file).parent, rest) == (copy, ["2", "True"])
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_cached_code_follows_a_callee_in_another_file(tmp_path):
    header = "from funtree.support.jit import kernel\n"
    caller = "from inner import inner\n@kernel\ndef outer(x):\n    return inner(x)\n"
    (tmp_path / "outer.py").write_text(header + caller)
    script = """
        from funtree.support.jit import announcing, runner
        from outer import outer
        with announcing(lambda: print("compiling")):
            print(runner(outer, work=1e9)(1))
    """
    (tmp_path / "inner.py").write_text(header + "@kernel\ndef inner(x):\n    return x + 1\n")
    assert python(script, folder=tmp_path) == ["compiling", "2"]
    assert python(script, folder=tmp_path) == ["2"]
    (tmp_path / "inner.py").write_text(header + "@kernel\ndef inner(x):\n    return x + 10\n")
    assert python(script, folder=tmp_path) == ["compiling", "11"]
