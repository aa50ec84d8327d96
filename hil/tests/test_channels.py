"""Named channels at the pins of the emulated firmware."""

import asyncio
from contextlib import closing

import pytest

from chamber.config.rig import load_rig
from chamber.errors import InputError
from chamber.rig.apparatus import make_board
from chamber.rig.selftest import self_test
from chamber.sim.paw import Paw
from chamber.study.prepare import load_inputs, with_directions
from hil.audit import Audit
from hil.box import EmulatedBox
from hil.lockstep import Cable
from hil.tests.rigs import scripted
from hil.tests.support import edges, emulate, read_trace
from hil.wiring import rig_of
from tests.boxes import DOSED, SIPS, SIPS_PINS, poking, rig_with
from tests.support import SUBJECT, S, command, conduct, header_for, write


def sips(folder):
    return str(write(folder / "sips.yaml", SIPS))


def test_a_bare_rig_runs_and_an_unused_output_stays_off(tmp_path):
    spare = "spare: {pin: 7, is: output, active: low}"
    rig = rig_with(tmp_path, SIPS_PINS.replace("cue", f"{spare}, cue"))
    ran = emulate(tmp_path, sips(tmp_path), poking(1, 2), rig=rig)
    assert edges(ran.pins, "pump") == pytest.approx([1 * S, 2 * S], abs=100)
    assert edges(ran.pins, "pump", False) == pytest.approx([1.25 * S, 2.25 * S], abs=100)
    assert edges(ran.pins, "cue", False) == pytest.approx([1.4 * S, 2.4 * S], abs=100)
    assert "spare" not in {name for _, name, _ in ran.pins}


def test_a_swap_moves_the_pins_and_not_the_names_in_the_log(tmp_path):
    pins = "{active: {pin: 2, is: lever}, inactive: {pin: 3, is: lever}, cue: {pin: 5, is: light}, "
    path = rig_with(tmp_path, pins + "pump: {pin: 6, longest: 1 s}}")
    subject = write(tmp_path / "DE15.yaml", SUBJECT + "swap: {active: inactive}\n")
    header, rig = (
        header_for(tmp_path, sips(tmp_path), subject=subject, rig=path),
        load_rig(path).rig,
    )
    with closing(EmulatedBox(rig, poking(1, input=3))) as box:  # the box knows nothing of the swap
        ran = conduct(header, make_board(rig, header.settings, 1, Cable(box)), tmp_path)
    assert [row.channel for row in ran.all("input_on")] == ["active"]
    assert len(ran.all("reward")) == 1
    assert ran.recording.header.settings.channels.swapped["active"] == "inactive"


@pytest.mark.parametrize(
    ("copied", "times_s"),
    [
        ("active", [1, 1.2]),
        ("inactive", []),
        ("input_off", [1.05, 1.25]),
        ("pump", [1]),
        ("outcome", [1]),
        ("state", [0, 1, 1.4]),
    ],
)
def test_ttl_copies(tmp_path, copied, times_s):
    rig = rig_with(tmp_path, SIPS_PINS.replace("cue", "ttl: A1, cue"), more=f"ttl: [{copied}]\n")
    ran = emulate(tmp_path, sips(tmp_path), poking(1, 1.2), 2, rig=rig)
    assert edges(ran.pins, "ttl") == pytest.approx([at * S for at in times_s], abs=200)


def test_the_audit_misses_no_row_of_a_named_channel(tmp_path):
    audits = []
    ran = emulate(tmp_path, sips(tmp_path), poking(1), 2, lambda c, _: audits.append(Audit(c)))
    assert [*audits[0].findings(ran.rows, True)] == []
    for lost in (*ran.all("input_on"), *ran.all("input_off"), *ran.all("output")):
        (finding,) = audits[0].findings([row for row in ran.rows if row != lost], True)
        assert finding.startswith(lost.channel)


@pytest.mark.parametrize(
    ("inputs", "outputs", "board"),
    [(8, 7, "uno"), (8, 8, "mega"), (9, 1, "mega"), (12, 32, "mega")],
)
def test_a_protocol_is_wired_on_the_smallest_board(tmp_path, inputs, outputs, board):
    text = f"task: states\ninputs: {{a: {inputs}}}\noutputs: {{b: {outputs}}}\n"
    text += "states: {s: {with: [b], when: [{input: a, go: end}]}}\nstop: {after: 1 s}\n"
    loaded = load_inputs(str(write(tmp_path / "t.yaml", text)), None, None)
    rig = rig_of(loaded)
    assert (rig.board, len(rig.wired("input")), len(rig.wired("output"))) == (
        board,
        inputs,
        outputs,
    )
    if board == "mega":
        with pytest.raises(InputError, match="more channels than the uno"):
            rig_of(loaded, "uno")


def test_the_command_wires_the_box_weighs_the_rat_and_traces_each_channel(tmp_path):
    task, trace = write(tmp_path / "t.yaml", DOSED), tmp_path / "pins.vcd"
    words = "--weight", "100 g", "--board", "mega", "--trace", trace, "--data", tmp_path
    assert command("simulate", task, *words, module="hil").returncode == 0
    pump = [(at_us, on) for at_us, name, on in read_trace(trace) if name == "pump"]
    assert pump == [(pytest.approx(S, abs=100), True), (pytest.approx(2 * S, abs=100), False)]


@pytest.mark.parametrize("word", ["no animal", "y"])
def test_the_self_test_works_named_channels_and_doses_only_with_no_animal(tmp_path, word):
    path = rig_with(tmp_path, SIPS_PINS)
    file, pins = with_directions(load_rig(path), sips(tmp_path)), []

    def reply(question):
        if "release the active" in question:
            box.at(box.now_us + 10_000, lambda: box.press(2, True))
            box.at(box.now_us + 60_000, lambda: box.press(2, False))
        return word if "no animal" in question else "y"

    with closing(EmulatedBox(file.rig, Paw([]))) as box:
        box.listeners.append(lambda *change: pins.append(change))
        checks = asyncio.run(self_test(file, scripted(reply), Cable(box))).checks
    results = {check.name: check.result for check in checks}
    assert [results[name] for name in ("cue", "active press", "inactive press")] == [
        *("passed", "passed", "failed")
    ]
    given = word == "no animal"
    assert (len(edges(pins, "pump")), results["pump"]) == (given, "passed" if given else "skipped")
    assert len(edges(pins, "cue")) == 21
