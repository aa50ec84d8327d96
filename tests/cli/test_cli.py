"""Help, completion, and tables in a narrow terminal."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

import chamber
from chamber.cli.layout import fitted
from chamber.cli.main import app
from tests.support import SUBJECT, command, process, write


def leaves(group):
    for entry in group.commands.values():
        yield from leaves(entry) if hasattr(entry, "commands") else [entry]


def test_every_command_has_an_example():
    found = list(leaves(typer.main.get_command(app)))
    assert len(found) > 20
    assert [entry.name for entry in found if "Example" not in entry.help] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("simulate tri", {"triads", "trial.yaml"}),
        ("new protocol --from dr", {"drl"}),
        ("simulate triads --rat mo", {"mountain", "molecular"}),
        ("check old/", set()),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="it is for bash")
def test_bash_completes_protocols_and_rats(tmp_path, typed, offered):
    (tmp_path / "trial.yaml").touch()
    asking = {
        "_CHAMBER_COMPLETE": "complete_bash",
        "COMP_WORDS": f"chamber {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    program = Path(sys.executable).with_name("chamber")
    said = subprocess.check_output([program], env=os.environ | asking, cwd=tmp_path, text=True)
    assert set(said.split()) == offered


def test_a_file_given_as_the_data_folder_is_bad_input(tmp_path):
    (taken := tmp_path / "DE15.yaml").touch()
    done = command("simulate", "screening", "--data", taken)
    assert done.returncode == 2
    assert "is a file" in done.stderr


def test_a_subject_is_named_by_its_id_or_its_file_whichever_the_command_wants(tmp_path):
    write(tmp_path / "R1.yaml", SUBJECT.replace("DE15", "R1"))
    write(tmp_path / "other.yaml", SUBJECT.replace("DE15", "R2"))
    write(tmp_path / "box1.yaml", "name: box1\nboard: simulated\n")
    (tmp_path / "R1").mkdir()
    words = "simulate", "screening", "--subject", "R1", "--rig", "box1", "--for", "5s"
    assert command(*words, cwd=tmp_path).returncode == 0
    assert "screening" in command("status", "R1.yaml", cwd=tmp_path).stdout
    [session] = tmp_path.glob("data/R1/0*")
    amend = "amend", session, "--why", "wrong rat", "--subject"
    assert command(*amend, "missing.yaml", cwd=tmp_path).returncode == 2
    assert "amended: subject R2 (" in command(*amend, "other.yaml", cwd=tmp_path).stdout


@pytest.mark.parametrize("action", ["flash", "test"])
def test_no_board_is_searched_for_a_simulated_box(tmp_path, action):
    text = f"name: box1\nboard: simulated\nsearch: {tmp_path / '*.port'}\n"
    done = command("rig", action, write(tmp_path / "box1.yaml", text))
    assert done.returncode == 2 and "box1.yaml:2: board: this box is simulated" in done.stderr


def test_a_unit_outside_quotes_is_explained(tmp_path):
    done = command("simulate", "triads", "--for", "20", "min", cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.startswith("min: ") and "quotes" in done.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(("typed", "meant"), [("ow", "own.yaml"), ("five", "five-choice")])
def test_the_start_of_a_protocols_name_brings_the_whole(tmp_path, typed, meant):
    (tmp_path / "own.yaml").touch()
    said = command("check", typed, cwd=tmp_path).stderr
    assert meant in said and "triads" not in said


def test_an_edited_copy_is_never_passed_over_for_the_shipped_protocol(tmp_path):
    for name in "drl", "mine":
        assert command("new", "protocol", name, "--from", "screening", cwd=tmp_path).returncode == 0
    done = command("check", "drl", cwd=tmp_path)
    assert done.returncode == 2 and "Write drl.yaml" in done.stderr
    assert command("check", "mine", cwd=tmp_path).stdout.startswith("mine: Every press")
    write(tmp_path / "box.yaml", "name: box\nboard: simulated")
    write(tmp_path / "R1.yaml", "id: R1")
    write(tmp_path / "day.yaml", "boxes: [{rig: box.yaml, subject: R1.yaml, protocol: drl}]")
    done = command("run", "--day", "day.yaml", cwd=tmp_path)
    assert done.returncode == 2 and "day.yaml:1: protocol: drl: this could be your" in done.stderr
    assert "looks like a subject file" in command("check", "R1", cwd=tmp_path).stderr


def test_an_unknown_key_is_answered_with_the_keys_of_its_own_section(tmp_path):
    task = "task: states\nstop: {after: 1 min, trials: 3}\nstates: {wait: {after: 1 s, go: wait}}"
    write(tmp_path / "task.yaml", task)
    said = command("check", "task", cwd=tmp_path).stderr
    assert "task.yaml:2: trials is not a known key: choose from rewards\n" in said


def test_chambers_python_gets_its_words_and_gives_its_status(tmp_path):
    script = "import sys, chamber; print(sys.argv[1:], chamber.__version__); sys.exit(3)"
    done = process("python", write(tmp_path / "mine.py", script), "--help", "a b")
    assert (done.returncode, done.stdout) == (3, f"['--help', 'a b'] {chamber.__version__}\n")
    assert process("python", "-c", "print(6 * 7)").stdout == "42\n"


WORD = st.text("abc019._", min_size=1, max_size=20)
CELL = st.lists(WORD, max_size=3).map(" ".join)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=12))
def test_a_table_fits_80_columns_with_no_word_broken(columns):
    text = "\n".join(row for part in fitted(columns, 80) for row in (part.heading, *part.rows))
    assert max(map(len, text.split("\n"))) <= 80
    words = {word for column in columns for cell in column for word in cell.split()}
    assert words <= set(text.split())


def test_check_shows_lists_as_they_are_typed_and_no_charge_for_food():
    said = " ".join(command("check", "five-choice").stdout.split())
    assert "holes = [1, 2, 3, 4, 5]" in said and "itis = [5 s]" in said
    assert "charge" not in said


@pytest.mark.parametrize("protocol", ["triads", "self-administration"])
def test_a_simulated_weight_reaches_the_tables(tmp_path, protocol):
    done = command("simulate", protocol, "--for", "20 s", "--weight", "312 g", "--data", tmp_path)
    assert done.returncode == 0
    assert list(chamber.load(tmp_path).sessions.weight_g) == [312]
    assert command("replay", tmp_path).returncode == 0
