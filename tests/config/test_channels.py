"""Named channels: the rig file, held against protocols and subjects, and today's weight."""

import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chamber.cli.start import Answers, get_ready
from chamber.config.channels import Calibration
from chamber.config.rig import Rig, load_rig
from chamber.errors import InputError
from chamber.record.archive import Archive
from chamber.replay.compare import replay
from chamber.replay.edited import Edit, replanned
from chamber.room.hooks import Hooks
from chamber.room.requests import SessionRequest
from chamber.room.room import Room
from chamber.study.prepare import load_inputs
from tests.boxes import BARE, DOSED, SIPS, SIPS_PINS, poking, rig_with
from tests.support import SUBJECT, command, edited, sessions_in, simulate, write


def refusal(tmp_path, pins, protocol=SIPS, subject="", board="uno"):
    with pytest.raises(InputError) as caught:
        load_inputs(
            str(write(tmp_path / "task.yaml", protocol)) if "\n" in protocol else protocol,
            write(tmp_path / "DE15.yaml", SUBJECT + subject),
            rig_with(tmp_path, pins, board),
        )
    return str(caught.value)


@pytest.mark.parametrize("board", ["uno", "firmata\nport: x"])
def test_no_session_leaves_a_pin_floating(tmp_path, board):
    found = refusal(tmp_path, "{shock: 7, cue: 5, active: 2}", BARE, board=board)
    assert re.search(r"\.yaml:\d+: pins\.shock: task does not use this.*pin: 7, is: output", found)


@pytest.mark.parametrize("option", ["", "--calibrate", "--protocol"])
def test_nor_does_the_test_of_a_rig(tmp_path, option):
    words = option.split() + [write(tmp_path / "t.yaml", BARE)] * (option == "--protocol")
    rig = rig_with(tmp_path, "{shock: 7, cue: 5, active: 2}", "uno\nsearch: no-such-port")
    done = command("rig", "test", rig, *words)
    assert done.returncode == 2 and "pins.shock" in done.stderr
    assert ("pins.cue" in done.stderr) == ("--protocol" not in words)


def test_the_protocol_gives_directions(tmp_path):
    pins = "{beam: {pin: 8, is: beam}, Cue: 5, active: 2}"
    inputs = load_inputs(str(write(tmp_path / "t.yaml", BARE)), None, rig_with(tmp_path, pins))
    channels = inputs.channels
    assert (channels.more_inputs, channels.more_outputs) == (("active", "beam"), ("cue",))
    rig = inputs.rig_file.rig.fitted(channels)
    assert (rig.wired("input"), rig.wired("output")) == (["active", "beam"], ["cue"])
    assert (rig.active_low("active"), rig.active_low("cue")) == (True, False)


@pytest.mark.parametrize(
    ("wire", "calibration"),
    [
        ("flow: 0.1 mL in 4 s", Calibration(ml_per_s=0.025)),
        ("flow: 1.5 mL/min", Calibration(ml_per_s=0.025)),
        ("flow: 25 uL per s", Calibration(ml_per_s=0.025)),
        ("pellet: 40 ms", Calibration(None, 40_000, 500_000)),
        ("pellet: 40 ms, gap: 1 s", Calibration(None, 40_000, 1_000_000)),
    ],
)
def test_calibrations(tmp_path, wire, calibration):
    rig = load_rig(rig_with(tmp_path, f"{{x: {{pin: 4, longest: 5 s, {wire}}}}}")).rig
    assert rig.channels.calibrations == {"x": calibration}
    assert Rig.model_validate(rig.model_dump(by_alias=True, exclude_unset=True)) == rig


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("active: 2", "activ: 2", "pins.activ: task does not use this: did you mean active?"),
        ("active: 2", "active: {pin: 2, is: light}", "is an output, and task has it as an input"),
        ("cue: 5", "cue: {pin: 5, is: poke}", "is an input, and task has it as an output"),
        ("cue: 5", "cue: {pin: 5, longest: 1 s}", "cue has a longest on-time, so pulse it"),
        ("cue: 5", "cue: 5, snyc: 7", "did you mean sync?"),
        ("cue: 5", "cue: 5, a b: 7", "cannot be a name"),
        ("cue: 5", "cue: 5, house: {pin: 7, is: poke}", "house is always an output"),
        ("cue: 5", "cue: 5, ttl: {pin: 7, longest: 1 s}", "one of the board's own lines"),
        ("cue: 5", "cue: 5, x: {pin: 7, is: shocker}", "needs a longest on-time"),
        ("cue: 5", "cue: 5, x: {pin: 7, is: beam, longest: 1 s}", "only an output can"),
        ("cue: 5", "cue: 5, x: {pin: 7, longest: 1 s, pellet: 2 s}", "above the longest"),
        ("cue: 5", "cue: 5, x: {pin: 7, longest: 1 s, flow: 2 mL}", "a volume and a time"),
        ("cue: 5", "cue: 5, x: {pin: 7, longest: 1 s, flow: 0 mL/s}", "more than zero"),
        (", longest: 1 s", "", "pump gives a reward, so the rig file must give it a longest"),
        ("longest: 1 s", "longest: 100 ms", "its longest on-time is 100 ms"),
        ("longest: 1 s", "longest: 1001 s", "not from 1 ms to 1000 s"),
    ],
)
def test_a_rig_that_does_not_fit_is_refused_with_a_line(tmp_path, old, new, message):
    assert old in SIPS_PINS
    found = refusal(tmp_path, SIPS_PINS.replace(old, new))
    assert message in found
    assert re.search(r"\.yaml:\d+: ", found)


def test_a_misspelt_lever_is_named(tmp_path):
    pins = "{lever_lfet: 2, extend_left: 4, house: 6, cue_left: 7, pulse: 9, shunt: 10}"
    assert "did you mean lever_left?" in refusal(tmp_path, pins, "triads")


def test_what_the_board_cannot_do_shows_once_the_directions_are_known(tmp_path):
    assert "pins.active: pin 2 cannot stamp an edge" in refusal(tmp_path, SIPS_PINS, board="mega")
    more = ", ".join(f"in{pin}: {{pin: {pin}, is: poke}}" for pin in (4, 7, 8, 11, 12, 14, 15))
    nine = SIPS_PINS.replace("cue: 5", f"cue: 5, {more}").replace("n: 14", "n: A0")
    assert "at most 8 inputs" in refusal(tmp_path, nine.replace("n: 15", "n: A1"))
    shocks = SIPS.replace("pump: reward", "pump: shock")
    valve, firmata = SIPS_PINS.replace("longest", "is: valve, longest"), "firmata\nport: x"
    assert "could leave a shock on" in refusal(tmp_path, valve, shocks, board=firmata)
    assert "pins.pump: Firmata could leave this on" in refusal(tmp_path, SIPS_PINS, board=firmata)


def test_a_long_feeder_pulse_needs_a_longer_limit(tmp_path):
    protocol = edited(tmp_path, "fixed-ratio-food")
    text = re.sub(r"(?m)^feeder:.*", "feeder: 12 s", (tmp_path / protocol).read_text())
    text = re.sub(r"blackout: [^,}\n]*", "blackout: 20 s", text)
    pins = "{lever_left: 2, extend_left: 4, house: 6, cue_left: 7, feeder: A0}"
    assert "`feeder: {pin: ..., longest: 12 s}`" in refusal(tmp_path, pins, text)
    mended = rig_with(tmp_path, pins.replace("A0", "{pin: A0, longest: 12 s}"))
    channels = load_inputs(str(tmp_path / "task.yaml"), None, mended).channels
    assert channels.longest_us == {"feeder": 12_000_000}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.permutations(["a", "b", "c", "d"]), st.integers(0, 2))
def test_swapped_names_exchange_pins_limits_and_calibrations(tmp_path_factory, names, count):
    folder, pairs = tmp_path_factory.mktemp("swap"), [names[:2], names[2:]][:count]
    pins = {name: n for n, name in enumerate("abcd", 3)}
    wires = (f"{x}: {{pin: {n}, longest: {n} s, flow: {n} mL/s}}" for x, n in pins.items())
    rig = rig_with(folder, f"{{active: 2, cue: 8, {', '.join(wires)}}}")
    swap = ", ".join(f"{first}: {second}" for first, second in pairs)
    subject = write(folder / "DE15.yaml", f"{SUBJECT}swap: {{{swap}}}\n")
    inputs = load_inputs(str(write(folder / "t.yaml", BARE)), subject, rig)
    for first, second in pairs:
        pins[first], pins[second] = pins[second], pins[first]
    channels, wiring = inputs.channels, inputs.rig_file.rig.fitted(inputs.channels).wiring
    for name, n in pins.items():
        assert (wiring[name].pin, channels.longest_us[name]) == (str(n), n * 1_000_000)
        assert channels.calibrations[name].ml_per_s == n


@pytest.mark.parametrize(
    ("swap", "message"),
    [
        ("[active, cue]", "one is an input and the other an output"),
        ("{cue: pump}", "only one has a longest on-time"),
        ("{cue: spare}", "say with `is`"),
        ("{active: inactiv}", "has no inactiv: did you mean inactive?"),
        ("{active: inactive, inactive: active}", "given twice"),
        ("{cue: pulse}", "cannot be swapped"),
    ],
)
def test_unlike_channels_cannot_be_swapped(tmp_path, swap, message):
    found = refusal(tmp_path, SIPS_PINS.replace("cue", "spare: 7, cue"), subject=f"swap: {swap}\n")
    assert "DE15.yaml:6: swap" in found
    assert message in found


def test_a_lever_is_not_swapped_without_its_motor(tmp_path):
    found = refusal(tmp_path, "none", "triads", "swap: {lever_left: lever_right}\n")
    assert "the wrong lever would come out" in found


def test_a_dose_follows_todays_weight_and_never_a_default(tmp_path):
    task, data = write(tmp_path / "task.yaml", DOSED), tmp_path / "data"
    subject = write(tmp_path / "DE15.yaml", SUBJECT)
    rig = write(tmp_path / "box1.yaml", "name: box1\nboard: simulated\nspeed: 1000\n")
    for words in (("simulate",), ("run", "--rig", rig, "--yes")):
        words = (*words, task, "--subject", subject, "--data", data)
        before, refused = len(sessions_in(data)), command(*words)
        assert (refused.returncode, len(sessions_in(data))) == (2, before)
        assert "needs today's weight of DE15" in refused.stderr
        assert command(*words, "--weight", "300 g").returncode == 0
    assert command("simulate", task, "--data", data).returncode == 0
    # 0.5 mg/kg at 2 mg/mL is 0.075 mL for 300 g and 0.1 mL for 400 g, at 0.025 mL/s.
    recordings = sessions_in(data)
    doses = [row.values for each in recordings for row in each.rows() if row.event == "reward"]
    assert [dose["duration_ms"] for dose in doses] == ["3000", "3000", "4000"]
    assert replanned(recordings[0], Edit(str(task))).plans[0].weight_g == 300


def test_an_edit_cannot_use_a_channel_that_the_box_lacked(tmp_path):
    ran = simulate(tmp_path, str(write(tmp_path / "t.yaml", BARE)), poking(), 1)
    with pytest.raises(InputError, match="box had no inactive, pump"):
        replanned(ran.recording, Edit(str(write(tmp_path / "u.yaml", SIPS))))


SCRIPT = """
from chamber.tasks import light, pressed, pulse

async def task(box):
    await box.watch(pressed("poke").then(light("tone", "on"), pulse("valve", 40_000, "reward")))
"""


def test_a_python_task_has_named_channels(tmp_path):
    write(tmp_path / "t.py", SCRIPT)
    text = "task: python\nscript: t.py\nchannels: [poke, tone]\ndoses: {valve: reward}\n"
    ran = simulate(tmp_path, str(write(tmp_path / "t.yaml", text)), poking(1), 5)
    assert ran.times("input_on", "poke") == ran.times("output", "tone", state="on") == [1]
    assert ran.times("output", "valve") == [1, 1.04]
    assert replay(ran.recording).same
    unclear = text.replace("poke, tone", "poke, tone, other")
    with pytest.raises(InputError, match="other could be an input or an output"):
        load_inputs(str(write(tmp_path / "t.yaml", unclear)), None, None)


def test_the_weight_that_is_typed_reaches_the_plan(tmp_path, monkeypatch):
    """An empty answer is refused, and so is a weight that takes the dose past its bounds."""
    rig = write(tmp_path / "box1.yaml", "name: box1\nboard: simulated\n")
    task, subject = write(tmp_path / "t.yaml", DOSED), write(tmp_path / "DE15.yaml", SUBJECT)
    answers = iter(["", "3 kg", "310 g", "yes"])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    request = SessionRequest(load_inputs(str(task), subject, rig))
    with closing(Room([[request]], Archive(tmp_path), 1, Hooks({}, tmp_path))) as room:
        (live,) = get_ready(room, False, Answers(asking=True, at_terminal=True))
    assert live.header.plans[0].weight_g == live.request.weight_g == 310


def test_an_uno_counts_pellets_on_at_most_six_outputs(tmp_path):
    def files(count):
        names = [f"feed{letter}" for letter in "abcdefg"[:count]]
        pins = (f"{n}: {{pin: {2 + i}, is: feeder, pellet: 50 ms}}" for i, n in enumerate(names))
        rules = (f"{{after: 1 s, pulse: {{{name}: 2}}, go: end}}" for name in names)
        return f"{{{', '.join(pins)}}}", (
            f"task: states\noutputs: [{', '.join(names)}]\nstop: {{after: 9 s}}\n"
            f"doses: {{{', '.join(name + ': reward' for name in names)}}}\n"
            f"states: {{give: {{when: [{', '.join(rules)}]}}}}\n"
        )

    message = refusal(tmp_path, *files(7))
    assert "an Uno can count pellets on at most 6 outputs, and the protocol has 7" in message
    for count, board in ((6, "uno"), (7, "mega")):
        pins, task = files(count)
        load_inputs(str(write(tmp_path / "t.yaml", task)), None, rig_with(tmp_path, pins, board))
