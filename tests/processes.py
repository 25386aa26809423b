"""Running scripts in a fresh interpreter."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import funtree as ft

PACKAGE = Path(ft.__file__).parent


def printed(*scripts, folder=PACKAGE.parent, **environment):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(map(dedent, scripts))],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([".", str(PACKAGE.parent)])} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
