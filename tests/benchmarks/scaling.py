"""Work that could grow faster than its job, at two sizes."""

import pickle
from functools import partial

import numpy as np

import funtree as ft
from tests.benchmarks import tables
from tests.benchmarks.timing import against, python, timed


def raising():
    """Subtree raising, one sorted column in stripes of 30"""

    def timing(rows):
        data = ft.dataset({"x": np.arange(rows), "y": np.arange(rows) // 30 % 2 == 0})
        work = partial(ft.prune_pessimistic, ft.c45(data), data=data)
        return timed(f"{rows:,} rows", work, ft.leaf_count)

    yield from against(timing(3000), partial(timing, 30_000))


def many_classes():
    """20,000 × 5 with 5,000 random classes, and the peak of the whole process"""
    script = (
        "import re, time, numpy, funtree as ft; random = numpy.random.default_rng(0);"
        "x, y = random.random((20_000, 5)), random.permutation(20_000) % 5000;"
        "data = ft.dataset(x, target=y, task='classification'); start = time.perf_counter();"
        "ft.predict({}, x); seconds = time.perf_counter() - start;"
        "peak = int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]);"
        "print(f'{{seconds:.1f}} s, {{peak * 1024 / 1e6:.0f}} MB', end='')"
    )
    jobs = {"full tree": "ft.cart(data)", "ten folds": "ft.select(ft.cross_validate(data))"}
    for name, job in jobs.items():
        python("-c", script.format(job))  # compiles the kernels
        yield f"{name}: {python('-c', script.format(job))}"


def gains():
    """gains, synthetic"""

    def timing(rows):
        x, y = tables.synthetic(rows)
        return timed(f"{rows:,} rows", partial(ft.gains, ft.dataset(x, target=y)))

    yield from against(timing(10_000), partial(timing, 100_000))


def loading():
    """from_json of a full regression tree"""

    def timing(rows):
        x, y = tables.regression(rows)
        text = ft.to_json(ft.cart(ft.dataset(x, target=y)))
        return timed("funtree", partial(ft.from_json, text), ft.leaf_count)

    for rows in 2000, 5000:
        yield from against(timing(rows), partial(timing, 10 * rows))


def hashing():
    """Hashing and pickling a fresh tree of about 50,000 leaves, beside growing it"""
    random = np.random.default_rng(0)
    for y in random.normal(size=50_000), random.integers(10, size=82_000).astype(str):
        x = random.random((len(y), 5))
        grow = partial(lambda x, y: ft.cart(ft.dataset(x, target=y)), x, y)
        yield from against(
            timed("growing", grow, ft.leaf_count),
            partial(timed, "hash", hash, fresh=grow),
            partial(timed, "pickle.dumps", pickle.dumps, fresh=grow),
            partial(timed, "pickle.loads", partial(pickle.loads, pickle.dumps(grow()))),
        )


BENCHMARKS = raising, many_classes, gains, loading, hashing
