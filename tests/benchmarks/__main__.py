"""Run the benchmarks named on the command line, or all of them."""

import argparse
import os
import platform

from tests.benchmarks import (
    additive,
    algebra,
    counts,
    covering,
    decisions,
    explaining,
    growing,
    honesty,
    large,
    linear,
    policies,
    proving,
    pruning,
    scaling,
    serving,
    shipping_onnx,
    showing,
    small_trees,
    surrogates,
    watching,
)
from tests.benchmarks.timing import Unavailable

MODULES = (
    growing,
    pruning,
    serving,
    shipping_onnx,
    scaling,
    showing,
    explaining,
    proving,
    algebra,
    decisions,
    additive,
    counts,
    policies,
    honesty,
    covering,
    small_trees,
    surrogates,
    linear,
    watching,
    large,
)
BENCHMARKS = {f.__name__: f for module in MODULES for f in module.BENCHMARKS}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
names = parser.parse_args().names
if unknown := [name for name in names if name not in BENCHMARKS]:
    parser.error(f"no benchmark is called {unknown[0]}")

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in names or BENCHMARKS:
    print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
    try:
        for line in BENCHMARKS[name]():
            print(f"  {line}", flush=True)
    except Unavailable as reason:
        print(f"  skipped: {reason}")
