"""Users' text stays whole: on its way in, in redirected output, and in a hook."""

import json
import os
import shutil
import sys
from types import SimpleNamespace

import pytest
import typer

from chamber.cli import display
from chamber.cli.console import ignore_closed_output
from chamber.cli.main import app
from chamber.cli.wildcards import expanded
from chamber.errors import InputError
from chamber.room.hook_commands import command_for
from chamber.room.hooks import Hooks
from chamber.room.live_session import Notification
from tests.support import ROOT, SUBJECT, command, paw, process, simulate, windows_only, write


def test_redirected_output_is_utf_8_whatever_the_systems_code_page(tmp_path):
    rat = write(tmp_path / "rat.yaml", SUBJECT.replace("DE15", "Δ1"))
    simulate(tmp_path / "data", "triads", paw(), for_s=60, subject=rat)
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = command("analyze", "trials", tmp_path / "data", "--csv", env=western)
    assert done.returncode == 0 and "Δ1," in done.stdout


def test_a_log_from_linux_replays_and_a_new_one_has_the_same_line_ends(tmp_path):
    done = process("replay", ROOT / "tests" / "golden" / "triads")
    assert done.returncode == 0, done.stdout + done.stderr
    log = simulate(tmp_path, "triads", paw((11, 13)), for_s=20).folder / "events.tsv"
    assert b"\r" not in log.read_bytes()


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("replay com*", "replay comma common"),
        ("analyze trials --csv com* none*", "analyze trials --csv comma common none*"),
        ("replay c[o]mma", "replay c[o]mma"),
        ("rig list --search com*", "rig list --search com*"),
        ("run x --note * --drug %PATH%", "run x --note * --drug %PATH%"),
    ],
)
def test_wildcards_are_expanded_in_paths_alone(tmp_path, monkeypatch, typed, wanted):
    monkeypatch.chdir(tmp_path)
    for name in ("common", "comma", "c[o]mma"):
        write(tmp_path / name, "")
    assert list(expanded(typed.split(), typer.main.get_command(app))) == wanted.split()


@windows_only
def test_the_command_takes_a_wildcard_from_a_shell_that_leaves_it(tmp_path):
    shutil.copytree(ROOT / "tests" / "golden" / "triads", tmp_path / "monday")
    assert command("replay", "mon*", cwd=tmp_path).returncode == 0


def run_hook(folder, text, message):
    """Return its complaints."""
    said = []
    live = SimpleNamespace(
        request=SimpleNamespace(box="box1", subject_id="Δ1"),
        header=SimpleNamespace(origin="real"),
        result=None,
        failed=False,
        notify=lambda _, words: said.append(words),
    )
    hooks = Hooks({"alarm": text}, folder)
    hooks.handle(Notification(live, "alarm", text=message))
    hooks.close()
    return said


AWKWARD = 'a" & echo b > ran & "c; $(echo d > ran) | e'


def test_a_python_file_is_a_hook_on_every_system(tmp_path):
    write(
        tmp_path / "tell.py",
        "import json, os, pathlib\n"
        "values = [os.environ['CHAMBER_' + name] for name in ('SUBJECT', 'MESSAGE')]\n"
        "pathlib.Path('heard').write_text(json.dumps(values))\n",
    )
    assert run_hook(tmp_path, "tell.py", AWKWARD) == []
    assert json.loads((tmp_path / "heard").read_text()) == ["Δ1", AWKWARD]


@pytest.mark.parametrize(
    "variable",
    [
        "$CHAMBER_MESSAGE",
        "${CHAMBER_MESSAGE}",
        pytest.param("%CHAMBER_MESSAGE%", marks=windows_only),
    ],
)
def test_a_variable_is_one_argument_and_never_a_command(tmp_path, variable):
    write(tmp_path / "tell.py", "import json, sys\nprint(json.dumps(sys.argv[1:]))")
    text = f'"{sys.executable}" tell.py "$CHAMBER_SUBJECT" "{variable}" "help!" > heard'
    assert run_hook(tmp_path, text, AWKWARD) == []
    message = AWKWARD.replace('"', "'") if sys.platform == "win32" else AWKWARD
    assert json.loads((tmp_path / "heard").read_text()) == ["Δ1", message, "help!"]
    assert not (tmp_path / "ran").exists()


def test_a_variable_without_quotes_is_no_command_either(tmp_path):
    assert run_hook(tmp_path, "echo $CHAMBER_MESSAGE> heard", "a & mkdir ran") == []
    assert (tmp_path / "heard").read_text().strip() == "a & mkdir ran"
    assert not (tmp_path / "ran").exists()


def test_a_hook_that_fails_is_reported(tmp_path):
    assert run_hook(tmp_path, "exit 3", "x") == ["on_alarm failed: its exit status was 3"]


def test_on_windows_no_variable_goes_through_a_pipe(tmp_path):
    with pytest.raises(InputError, match="Python file"):
        command_for("echo $CHAMBER_MESSAGE | mail", tmp_path, "win32")
    for harmless in ("dir | sort", 'tell "$CHAMBER_BOX | x"', "tell $CHAMBER_BOX || exit 1"):
        command_for(harmless, tmp_path, "win32")


def test_the_stream_that_textual_draws_on_outlives_its_terminal(monkeypatch):
    def draw(app, **_):
        for stream in (sys.__stdout__, sys.__stderr__):  # Windows's driver, and the others'
            stream.write("frame")
            stream.flush()
        drawn.append(app)

    drawn, stops = [], []
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as gone, monkeypatch.context() as patch:
        for name in ("stdout", "__stdout__", "__stderr__"):
            patch.setattr(sys, name, gone)
        patch.setattr(display, "Display", type("Display", (), {"run": draw, "__init__": _nothing}))
        with ignore_closed_output():
            display.watch(SimpleNamespace(closing=False, busy=False, stop=stops.append), False)
    assert drawn and stops == ["SIGHUP"]


def _nothing(*_):
    pass
