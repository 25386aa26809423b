"""A search on terms without Python, for a loss that is plain arithmetic.

The arithmetic is a list of steps, each of which is done for a block of candidates at a time. The
blocks stay in the nearest cache, and threads never wait for the interpreter.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from funtree.core.formulas import STEPS, Formula
from funtree.kernels.binary import Workspace
from funtree.kernels.picking import pick_best
from funtree.kernels.tally import Floats, Ints, Sample, Settings
from funtree.kernels.terms import Batch, Candidates, list_candidates
from funtree.support.jit import kernel

PLUS, MINUS, TIMES, OVER, EXCEEDS, LARGER, GATED = range(len(STEPS))
BLOCK = 256


class Program(NamedTuple):
    """Registers hold the arguments, and then constants and results. The last holds the answer."""

    steps: Ints  # each is an operation, its two operands' registers, and its own
    registers: Floats  # one thread's, by candidate of a block


def program_of(formula: Formula, arguments: int) -> Program:
    """The steps of a formula, with registers of their own."""
    steps, values = [], [0.0] * arguments
    places: dict[int, int] = {}

    def place(part: Formula) -> int:
        if isinstance(part.head, int):
            return part.head
        if id(part) not in places:
            if part.parts:
                steps.append([STEPS.index(part.head), *map(place, part.parts), len(values)])
            places[id(part)] = len(values)
            above, below = (0, 1) if part.parts else part.head
            values.append(above / below if below else above * inf)
        return places[id(part)]

    place(formula)
    registers = np.array(values)[:, None].repeat(BLOCK, axis=1)
    return Program(np.array(steps, np.int64).reshape(-1, 4), registers)


@kernel
def run_program(program: Program, sums: Floats, start: int, size: int) -> None:
    """Work out the losses of a block of sums, which are by sum and candidate."""
    registers, steps = program.registers, program.steps
    for k in range(len(sums)):
        given, argument = sums[k][start:], registers[k]
        for i in range(size):
            argument[i] = given[i]
    for s in range(len(steps)):
        a, b, result = registers[steps[s, 1]], registers[steps[s, 2]], registers[steps[s, 3]]
        if steps[s, 0] == PLUS:
            for i in range(size):
                result[i] = a[i] + b[i]
        elif steps[s, 0] == MINUS:
            for i in range(size):
                result[i] = a[i] - b[i]
        elif steps[s, 0] == TIMES:
            for i in range(size):
                result[i] = a[i] * b[i]
        elif steps[s, 0] == OVER:
            for i in range(size):
                result[i] = a[i] / b[i]
        elif steps[s, 0] == EXCEEDS:
            for i in range(size):
                result[i] = 1.0 if a[i] > b[i] else 0.0
        elif steps[s, 0] == LARGER:  # as in numpy, it is NaN if either is
            for i in range(size):
                result[i] = a[i] if (a[i] > b[i]) | (a[i] != a[i]) else b[i]
        else:
            for i in range(size):
                result[i] = b[i] if a[i] else 0.0


@kernel
def search_by_program(
    batch: Batch, sample: Sample, settings: Settings, work: Workspace, listed: Candidates,
    done: int, enough: int, program: Program, rounding: float,
) -> int:  # fmt: skip
    """Go on from `done` scans until `enough` candidates are weighed, and return the scans done."""
    answers, at_once = program.registers[-1], min(len(listed.scans), 4 * BLOCK)
    while enough > 0 and done < len(batch.nodes) * len(batch.searches):
        done, scans, count = list_candidates(batch, sample, settings, work, listed, done, at_once)
        for start in range(0, count, BLOCK):
            size = min(BLOCK, count - start)
            losses = listed.losses[start : start + size]
            for side in range(2):
                run_program(program, listed.sums[side], start, size)
                for i in range(size):
                    losses[i] = answers[i] + (losses[i] if side else 0.0)
        pick_best(batch, sample, settings, work, listed, scans, rounding)
        enough -= count
    return done
