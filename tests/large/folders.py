"""Tables written as folders of Parquet files."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import funtree as ft

TINY = 1  # byte: four bins a column, sixteen rows a block, and no node is finished in memory


def written(folder, table, cuts=(), **options):
    """The folder, with a file for each stretch of the table between two cuts."""
    table = pa.table(table)
    folder.mkdir(exist_ok=True)
    for i, (start, end) in enumerate(pairwise([0, *sorted(cuts), table.num_rows])):
        pq.write_table(table.slice(start, end - start), folder / f"part-{i}.parquet", **options)
    return folder


def both(folder, memory=TINY, **options):
    """The folder in memory, and as a Scan."""
    return ft.read(folder, **options), ft.scan(folder, memory=memory, **options)


def mixed(rows, *, classes=3, seed=0):
    """Every usual kind of column, most with missing cells, and a noisy target that follows them."""
    rng = np.random.default_rng(seed)
    real, count, shop = rng.normal(size=rows), rng.poisson(3, rows), rng.zipf(1.3, rows) % 90
    colour, seconds = rng.integers(5, size=rows), rng.integers(10**7, size=rows)
    signal = real + count % 2 + shop % 3 + (colour == 2) + seconds / 1e7 + rng.normal(size=rows)
    ranks = signal.argsort().argsort()

    def incomplete(cells, arrow_type=None):
        return pa.array(cells, arrow_type, mask=rng.random(rows) < 0.1)

    return {
        "real": incomplete(real),
        "count": count,
        "shop": incomplete(np.char.add("s", shop.astype(str))),
        "colour": incomplete(np.array(["red", "green", "blue", "black", "white"])[colour]),
        "when": incomplete(seconds.astype("M8[s]")),
        "flag": rng.random(rows) < 0.3,
        "w": rng.choice([0, 0.1, 0.5, 1, 2.25], rows),
        "y": np.array(list("abcdefgh"))[ranks * classes // rows] if classes else signal.round(2),
    }
