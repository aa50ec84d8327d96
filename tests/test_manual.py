"""The manual's examples, run as a reader would type them."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT, command, write

BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        "getting-started.md",
        "protocols.md",
        "running.md",
        "replay.md",
        "rats.md",
        "analyses.md",
        "fine-analyses.md",
        "exchange.md",
    ],
)
def test_every_command_on_the_page_works(tmp_path, page):
    """A block with a title is a file to save, and one marked `sh` holds commands."""
    ran = 0
    for language, title, text in BLOCK.findall((ROOT / "docs" / page).read_text("utf-8")):
        if title:
            write(tmp_path / title, text)
        if language == "python":
            assert subprocess.run([sys.executable, "-c", text], cwd=tmp_path).returncode == 0
        for line in text.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            done = command(*words, module=program, cwd=tmp_path)
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
            ran += 1
    assert ran


def test_every_test_that_the_safety_page_names_exists():
    page = (ROOT / "docs" / "safety.md").read_text("utf-8")
    named = re.findall(r"`([a-z0-9]+(?:_[a-z0-9]+){5,})`", page)
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("[th]*/**/test_*.py"))
    assert len(named) > 20
    assert [name for name in named if f"def test_{name}(" not in source] == []
