"""Certificates that have been tampered with."""

import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from attrs import evolve

import funtree as ft
from funtree.export import certificate as writer
from funtree.pruning.schedule import schedule
from funtree.verify.certificates.checker import Rejected, check


def accepts(document):
    try:
        return bool(check(json.dumps(document)))
    except Rejected:
        return False


def alterations(document):
    """Each copy of the document with one number or cut changed, or with a step dropped."""
    hair, size = Fraction(1, 10**50), len(document["nodes"])
    for part in "nodes", "steps":
        records = document[part]
        for i, record in enumerate(records):
            numbers = record.keys() & {"alpha", "cost", "margin", "rise"}
            changes = [{k: str(Fraction(record[k]) + d)} for k in numbers for d in (hair, -hair)]
            if part == "steps":
                cuts = set(record["cuts"])
                changes += [{"leaves": record["leaves"] + 1}]
                changes += [{"cuts": sorted(cuts ^ {t})} for t in range(size)]
                moves = product(cuts, set(range(size)) - cuts)
                changes += [{"cuts": sorted(cuts - {old} | {new})} for old, new in moves]
            for changed in [[], *([record | change] for change in changes)]:
                yield document | {part: [*records[:i], *changed, *records[i + 1 :]]}


def forged(tree, cost, falls, alphas):
    """A certificate of any schedule, with margins, rises and leaves that all agree with it."""
    plan = schedule(tree, cost)
    nodes, steps = [node for _, node in ft.walk(tree)], range(len(alphas))
    price = ft.costs.exactly(cost)
    saved = [price(n.stats) - sum(price(child.stats) for child in n.children) for n in nodes]
    splits = [t for t, fall in enumerate(falls) if fall]
    rises = [sum(saved[t] for t in splits if falls[t] == i) for i in steps]
    leaves = [1 + sum(len(nodes[t].children) - 1 for t in splits if falls[t] > i) for i in steps]
    plan = evolve(plan, alphas=alphas, collapse_steps=np.array(falls), rises=rises, leaves=leaves)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "schedule", lambda *_: plan)
        return json.loads(ft.certificate(tree, cost=cost))
