"""The manual's examples, run as a reader would type them; and its links."""

import re
import subprocess
import sys

import pytest

from tests.manual import blocks, commands
from tests.support import ROOT, command, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def ours(language, options, text):
    """Other blocks need an emulator (see hil/tests/test_manual.py), a board, or a checkout."""
    lines = commands(text) if language == "sh" and "needs" not in options else []
    return [words[1:] for words in lines if words[0] == "chamber" and words[1][0] != "-"]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(ours(*block) for block in blocks(p))], ids=lambda p: p.name
)
def test_every_command_on_the_page_works(tmp_path, page):
    for language, options, text in blocks(page):
        if "title" in options:
            write(tmp_path / options["title"], text)
        if language == "python":
            assert subprocess.run([sys.executable, "-c", text], cwd=tmp_path).returncode == 0
        for words in ours(language, options, text):
            done = command(*words, cwd=tmp_path)
            assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), f"{path.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_every_test_that_the_safety_page_names_exists():
    page = (ROOT / "docs" / "safety.md").read_text("utf-8")
    named = re.findall(r"`([a-z0-9]+(?:_[a-z0-9]+){5,})`", page)
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("[th]*/**/test_*.py"))
    assert len(named) > 20
    assert [name for name in named if f"def test_{name}(" not in source] == []
