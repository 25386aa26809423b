import gc

import numpy as np

from funtree.support.jit import kernel, runner
from tests.processes import printed

KERNEL = "from funtree.support.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@kernel
def halved(x):
    return x / 2


def test_small_work_of_unusual_types_is_not_worth_compiling_again():
    compiled = runner(halved, work=1e9)
    assert runner(halved, work=1) is compiled is not halved
    assert runner(halved, work=1, usual_types=False) is halved


@kernel
def sum_of_halves(x):
    return halved(x) + halved(1) + halved(2)


def test_compiling_leaves_numba_and_the_collector_as_they_were():
    import numba

    before, own = gc.get_threshold(), numba.njit(lambda x: (np.arange(x) * 2).sum())
    assert runner(sum_of_halves, work=1e9)(3) == 3
    assert (own(4), gc.get_threshold()) == (12, before)


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "sums.py").write_text(KERNEL)
    script = """
        from pathlib import Path
        from funtree.support import jit
        from sums import double

        def run():
            jit._dispatchers.clear()  # as in a new process
            compiled = jit.runner(double, work=1e9)
            print(compiled(21), "loaded" if compiled.stats.cache_hits else "compiled")

        run()
        for pattern in "*.nbi", "*.nbc":
            (file,) = Path("cache").rglob(pattern)
            file.write_bytes(b"")
            run()
            run()
        for file in Path("cache").rglob("*.nb[ic]"):  # not even root can write a folder as a file
            file.unlink()
            file.mkdir()
            run()
    """
    lines = printed(script, folder=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")).splitlines()
    assert lines == ["42 compiled", *["42 compiled", "42 loaded"] * 2, *["42 compiled"] * 2]


def test_kernels_are_interpreted_when_numba_is_turned_off():
    script = """
        import funtree as ft
        from funtree.support.jit import forcing

        with forcing(compiled=True):
            tree = ft.cart(ft.dataset({"x": [1, 2, 9], "y": list("aab")}))
            print(*ft.predict(tree, {"x": [0, 10]}))
    """
    assert printed(script, NUMBA_DISABLE_JIT="1") == "a b\n"
