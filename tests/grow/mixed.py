"""Noisy tables of numbers, categories and missing cells, where greedy growth is not the best."""

import numpy as np

import funtree as ft


def mixed(rows, *, classes, seed=0, weighted=False, objective=None):
    random = np.random.default_rng(seed)
    x, z = random.integers(0, max(6, rows // 4), (2, rows)) / max(6, rows // 4)
    level = random.integers(0, 4, rows)
    signal = 2 * ((x > 0.4) ^ (z > 0.5)) + level % 2 + x + random.normal(0, 0.7, rows)
    target = signal.argsort().argsort() * classes // rows if classes else np.abs(signal).round(1)
    table = {
        "x": x,
        "z": np.where(random.random(rows) < 0.15, np.nan, z),
        "c": [None if random.random() < 0.1 else "pqrs"[i] for i in level],
        "y": target,
    }
    return ft.dataset(
        table,
        task="classification" if classes else "regression",
        weight=random.choice([0, 0.5, 1, 1, 2.3], rows) if weighted else None,
        objective=objective,
    )
