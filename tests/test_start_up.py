"""Only the commands that analyse pay for analysis code."""

import re
import sys

import pytest
from typer.testing import CliRunner

from chamber.cli import analyze
from chamber.cli.options import make_app
from tests.support import ROOT, SUBJECT, command, paw, simulate, write

GOLDEN = ROOT / "tests" / "golden" / "triads"
COMMANDS = [
    ("--help",),
    ("check", "triads"),
    ("simulate", "triads", "--rat", "molecular", "--for", "2 min"),
    ("replay", GOLDEN),
    ("status", "--data", "earlier"),
    ("run", "screening", "--rig", "box.yaml", "--subject", "rat.yaml", "--for", "2 s", "--plain"),
]


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_it_imports_neither_pandas_nor_analysis_code(tmp_path, monkeypatch, words):
    simulate(tmp_path / "earlier", "triads", paw(), for_s=20)
    write(tmp_path / "box.yaml", "name: box\nboard: simulated\nspeed: 100\n")
    write(tmp_path / "rat.yaml", SUBJECT)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command(*words, cwd=tmp_path)
    imported = re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE)
    assert done.returncode == 0 and "chamber.cli.main" in imported
    assert not [name for name in imported if name.startswith(("pandas", "chamber.analysis"))]


def test_the_manuals_new_analysis_is_one_file_and_one_line(tmp_path, monkeypatch):
    manual = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    write(tmp_path / "presses.py", re.search(r"presses.py\n(.*?)```", manual, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(analyze, "app", make_app(""))
    analyze.register("presses", "presses:PRESSES", "Presses by each subject.")
    folder = simulate(tmp_path / "data", "screening", paw((1, 2), (3, 4)), for_s=5).folder
    text, data = (
        CliRunner().invoke(analyze.app, [str(folder), *form]).stdout for form in ([], ["--json"])
    )
    del sys.modules["presses"]
    assert "demo (simulated)\n2 presses" in text and '"total": 2' in data
