"""After Ctrl-C, other threads and their kernels stop soon, and nothing crashes."""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from threading import Event, current_thread, main_thread

import numpy as np
import pytest

import funtree as ft
from funtree.support import jit, threads
from tests.large.folders import both, written


def test_other_threads_stop_when_the_caller_is_interrupted(monkeypatch):
    calls, working, left = [], Event(), Event()

    def held(kernel, **options):
        def run(*arguments):
            if current_thread() is main_thread():
                working.wait()
                raise KeyboardInterrupt
            calls.append(current_thread())
            working.set()
            left.wait()
            return jit.runner(kernel, **options)(*arguments)

        return run

    def shutdown(pool, *, original=ThreadPoolExecutor.shutdown, **options):
        if current_thread() is main_thread() and working.is_set():
            left.set()
        original(pool, **options)

    monkeypatch.setattr("funtree.grow.cart.runner", held)
    monkeypatch.setattr(ThreadPoolExecutor, "shutdown", shutdown)
    x = np.arange(30_000)  # a deep tree, which takes many calls
    with pytest.raises(KeyboardInterrupt):
        ft.cross_validate(ft.dataset({"x": x, "y": x // 30 % 2 == 0}), grow=ft.cart(threads=2))
    assert len(calls) == len(set(calls))


@pytest.mark.parametrize(
    ("builder", "module", "search"),
    [
        (ft.cart, "binary", "search_column"),
        (ft.cart(monotone={"x0": +1}), "bounded", "best_cut"),
        (ft.c45, "multiway", "score_feature"),
    ],
)
def test_a_kernel_looks_at_no_more_columns_once_it_is_abandoned(
    builder, module, search, monkeypatch
):
    kernels, searched = import_module(f"funtree.kernels.{module}"), []
    original = getattr(kernels, search)

    def abandoning(*arguments):
        searched.append(search)
        threads.stop_flag()[0] = True
        return original(*arguments)

    def grow():
        with jit.forcing(compiled=False):
            builder(ft.dataset(np.arange(60).reshape(12, 5), target=list("aab") * 4))

    monkeypatch.setattr(kernels, search, abandoning)
    with threads.thread_pool(1) as pool, suppress(CancelledError):
        pool.submit(grow).result()
    assert len(searched) == 1


def test_ctrl_c_during_a_kernel_never_crashes_growth_on_disk(tmp_path):
    table = {"x": np.arange(400) % 7, "y": np.arange(400) % 3 == 0}
    with jit.forcing(compiled=True):
        ft.cart(both(written(tmp_path, table, [100]), 4000)[1], max_depth=2)
    results = [
        signature.return_type
        for dispatcher in jit._dispatchers.values()
        for signature in dispatcher.nopython_signatures
    ]
    # numba makes a NamedTuple by calling Python, and does not check for an interrupt there.
    assert results and not any(hasattr(each, "instance_class") for each in results)
