"""The Lean project of docs/proofs, built once, away from the checkout."""

import json
import shutil
import subprocess

import pytest

from tests.proofs.project import SOURCE, lake


@pytest.fixture(scope="session")
def proofs(tmp_path_factory):
    """A copy of the project, in which Lean has checked every file."""
    if not shutil.which("lake"):
        pytest.skip("Lean is not installed, so the proofs are not checked")
    folder = tmp_path_factory.mktemp("lean") / "proofs"
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns(".lake"))
    status, output = lake(folder, "build")
    assert status == 0, output
    return folder


@pytest.fixture(scope="session")
def lean(proofs):
    """A function that puts a question to the running definitions, and gives their answer."""
    command = ["lake", "env", "lean", "--run", "Pruning/Run.lean"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=proofs, **pipes) as process:

        def ask(**question):
            print(json.dumps(question, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
