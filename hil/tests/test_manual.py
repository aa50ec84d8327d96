"""The parts of the manual that need an emulated box."""

import subprocess
from contextlib import contextmanager
from itertools import pairwise

import pytest

from hil.tests.support import start
from tests.manual import blocks, commands
from tests.support import ROOT, command, sessions_in, wait_for, write


@contextmanager
def following(emulator, lab):
    """Starts this emulator of the rigs page. Gives it, and the commands of the next block."""
    found = [
        commands(text.replace("~/lab", lab.as_posix()))
        for _, options, text in blocks(ROOT / "docs" / "rigs.md")
        if options.get("needs") == "emulator"
    ]
    [(line, others)] = [
        (first[0], second)
        for first, second in pairwise(found)
        if first[0][:4] == ["python", "-m", "hil", emulator]
    ]
    server = start(*line[3:], module="hil", stdin=subprocess.PIPE)
    try:
        wait_for(lambda: any(lab.glob("*/box1.yaml")))
        yield server, [words[1:] for words in others]
    finally:
        server.terminate()
        output, _ = server.communicate(timeout=30)
    assert server.returncode == 0, output


def succeeds(words, lab):
    done = command(*words, cwd=lab)
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.slow
def test_the_files_of_getting_started_run_in_an_emulated_box(tmp_path):
    for _, options, text in blocks(ROOT / "docs" / "getting-started.md"):
        if "title" in options:
            write(tmp_path / options["title"], text)
    with following("serve", tmp_path) as (_, lines):
        assert "nothing to flash" in succeeds(["rig", "flash", "rigs/box1.yaml"], tmp_path)
        said = [succeeds(words, tmp_path) for words in lines]
    assert "pilot (emulated)" in said[-1]
    [session] = sessions_in(tmp_path / "data")
    assert {"train", "lever_out", "session_end"} <= {row.event for row in session.rows()}


@pytest.mark.slow
def test_a_bare_board_is_flashed_listed_and_passes_its_test(tmp_path):
    def type_at(process, line):
        print(line, file=process.stdin, flush=True)

    def read_until(process, *endings):
        text = ""
        while not text.endswith(endings) and (letter := process.stdout.read(1)):
            text += letter
        return text

    with following("bare", tmp_path) as (box, (flash, listing, (*test, rig))):
        assert "answers as box1" in succeeds(flash, tmp_path)
        assert "box1  uno" in succeeds(listing, tmp_path)
        with start(*test, tmp_path / rig, stdin=subprocess.PIPE) as guide:
            endings = ("[y/n] ", "Enter: ", "them): ")
            while (asked := read_until(guide, *endings)).endswith(endings):
                if "Press and release" in asked:
                    side = "left" if "left" in asked else "right"
                    type_at(box, side)
                    read_until(box, f"lever_{side} off")
                type_at(guide, "n" if "is now switched" in asked else "y")
    assert guide.returncode == 0, asked
    assert asked.count("presses counted: 1") == 2
