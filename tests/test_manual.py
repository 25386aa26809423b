"""Every example of the manual, run in its page's order in a folder with the textbook's tables.

A `pycon` block is a doctest. In a `console` block, each `$ funtree` line is followed by what it
prints, where `...` stands for any text. A `toml` block that opens with `# NAME.toml` is that file.
"""

import doctest
import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from funtree.cli import main
from tests.processes import PACKAGE

ROOT = PACKAGE.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def shell(line):
    """Print what the command does, or else its error."""
    program, *words = shlex.split(line.replace("\\\n", ""), comments=True)
    assert program == "funtree"
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(words[:-2] if ">" in words else words)
    if status == 2:
        print(err.getvalue(), end="")
    elif ">" in words:
        Path(words[-1]).write_text(out.getvalue(), encoding="utf-8")
    else:
        print(out.getvalue(), end="")


def examples_in(language, code):
    if language == "pycon":
        return doctest.DocTestParser().get_examples(code)
    if language == "console":
        assert code.startswith("$ ")
        return [doctest.Example(f"shell({line!r})", want) for line, want in COMMAND.findall(code)]
    if language == "toml" and (name := re.match(r"# (\S+\.toml)\n", code)):
        return [doctest.Example(f"_ = write({name[1]!r}, {code!r})", "")]
    # Commands that install the package are left to `.ci/run`, and Lean to `tests/proofs`.
    assert language in ("text", "lean") or code.startswith("python -m pip install"), code
    return []


def examples_of(text):
    for block in BLOCK.finditer(text):
        for example in examples_in(*block.groups()):
            example.lineno += text.count("\n", 0, block.start(2))
            yield example


def failures(text, name):
    given = {
        "__name__": "__main__",
        "shell": shell,
        "write": lambda file, code: Path(file).write_text(code, encoding="utf-8"),
    }
    report = []
    page = doctest.DocTest(list(examples_of(text)), given, name, name, 0, text)
    doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(page, out=report.append)
    return "".join(report)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_examples_print(page):
    if report := failures(page.read_text(encoding="utf-8"), page.name):
        pytest.fail(report, pytrace=False)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "block",
    [
        "pycon\n>>> 1 + 1\n3",
        "console\n$ funtree gains loan15.csv\nother words",
        "console\n$ funtree gains absent.csv > gains.txt",
    ],
)
def test_a_wrong_example_is_found(block):
    assert "Failed example" in failures(f"```{block}\n```\n", "page")
