"""Seeded trees with equations in their leaves, written by hand, and rows to try them on."""

from itertools import product
from math import inf, nextafter
from random import Random

import funtree as ft

POINTS = [0.0, 1.0, 2.5, 4.0]  # the thresholds, and the ends of the slopes' ranges
LEVELS = ["blue", "green", "red"]
NUMBERS = sorted({-inf, 0.4, 1.7, 3.1, 1e300, *POINTS, *(nextafter(x, inf) for x in POINTS)})
CELLS = {"a": [*NUMBERS, None], "b": [*NUMBERS, None], "c": [*LEVELS, "pink", None]}
GRID = [dict(zip(CELLS, cells, strict=True)) for cells in product(*CELLS.values())]
TABLE = ft.dataset({"a": POINTS[:3], "b": POINTS[1:], "c": LEVELS, "y": [0.5, 1.5, 2.5]})


def equation(random):
    def amount():
        return random.uniform(-2, 2)

    def term(name):
        if name == "c":
            amounts = {level: amount() for level in random.sample(LEVELS, 2)}
            return ft.Effects(name, amounts, amount(), amount())
        return ft.Slope(name, amount(), *sorted(random.sample(POINTS, 2)), amount())

    terms = map(term, random.sample("abc", random.randint(1, 3)))
    return ft.Equation(amount(), terms, random.uniform(-9, 0), random.uniform(0, 9))


def tree(random, depth, end, names="abc"):
    if not depth or random.random() < 0.1:
        return ft.leaf(end())
    name = random.choice(names)
    first, second = random.sample(LEVELS, 2)
    test = (
        ft.OneOf(name, {first}, {second}) if name == "c" else ft.AtMost(name, random.choice(POINTS))
    )
    below = (tree(random, depth - 1, end, names) for _ in range(2))
    return ft.branch(test, *below, default=random.randrange(2))


def linear_model(seed, *, depth=2, fill=False):
    """Some leaves are constant, some share an equation, and fillers leave the slopes' ranges."""
    random = Random(seed)
    shared = equation(random)
    whole = tree(
        random, depth, lambda: random.choice([equation(random)] * 3 + [shared] * 2 + [1.5])
    )
    fillers = {
        "a": tree(random, 2, lambda: random.uniform(-1, 5), "bc"),
        "b": tree(random, 1, lambda: random.uniform(-1, 5), "ac"),
        "c": tree(random, 1, lambda: random.choice(LEVELS), "ab"),
    }
    used = {name: filler for name, filler in fillers.items() if fill and name in ft.needs(whole)}
    return ft.Model(whole, TABLE.schema, used)


def long_equation(count, names=()):
    """One of so many slopes, the first of which have these names."""
    random, names = Random(count), [*names, *(f"x{i}" for i in range(len(names), count))]
    terms = (ft.Slope(name, random.uniform(-1, 1), 0, 9, random.random()) for name in names)
    return ft.Equation(0.1, terms, -1000, 1000)
