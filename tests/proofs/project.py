"""Where the Lean project is, how its commands are run, and how a tree is given to it."""

import subprocess
from fractions import Fraction
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "docs" / "proofs"


def written(tree, cost):
    """All that Lean sees of a tree: each node's cost as a leaf, and then its children."""
    return [str(Fraction(str(cost(tree.stats)))), *(written(t, cost) for t in tree.children)]


def lake(folder, *arguments):
    """The exit status of Lean's build tool, and all that it printed."""
    done = subprocess.run(["lake", *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout + done.stderr
