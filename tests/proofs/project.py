"""Where the Lean project is, and how its commands are run."""

import subprocess
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "docs" / "proofs"


def lake(folder, *arguments):
    """The exit status of Lean's build tool, and all that it printed."""
    done = subprocess.run(["lake", *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout + done.stderr
