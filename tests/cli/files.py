"""Files for the command to read, in the current folder."""

import random
from pathlib import Path

import funtree as ft


def write(name, text, encoding="utf-8"):
    Path(name).write_text(text, encoding=encoding, newline="")


def write_tree(name, tree):
    write(name, ft.to_json(tree))
    return tree


def saved(name="tree.json"):
    return ft.from_json(Path(name).read_text())


def noisy(name="noisy.csv", *, rows=120, seed=0):
    """Two classes that follow x and colour, with noise and gaps."""
    draw, lines = random.Random(seed), ["x,z,colour,y"]
    for _ in range(rows):
        x, colour = draw.randrange(100), draw.choice(["red", "green", "blue"])
        label = "ab"[(x > 40) ^ (colour == "red") ^ (draw.random() < 0.15)]
        lines.append(f"{x if draw.random() > 0.1 else ''},{draw.randrange(50)},{colour},{label}")
    write(name, "\n".join(lines))
    return ft.read(name)
