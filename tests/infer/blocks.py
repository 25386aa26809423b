"""A stored table that is only a list of Datasets, to split rows into blocks without any files."""

from functools import reduce
from operator import add

import funtree as ft
from funtree.data.dataset import Stored


class Blocks(Stored):
    cart = refit = fold = None

    def __init__(self, parts):
        self.parts = [part for part in parts if ft.stats_of(part).n]
        self.objective, self.passes = parts[0].objective, 0

    @property
    def task(self):
        return self.parts[0].task

    @property
    def schema(self):
        return self.parts[0].schema

    def stats(self):
        return reduce(add, map(ft.stats_of, self.parts))

    def sum_blocks(self, trees, measure, merge):
        self.passes += 1
        return reduce(merge, map(measure, self.parts))
