"""Light, biphasic pulses, and subjects that get no stimulation."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chamber.config.limits import Ceiling, Limits
from chamber.config.rig import load_rig
from chamber.events import Row
from chamber.hardware.arduino.setup import Setup
from chamber.replay.compare import replay
from chamber.stimulation import Train
from chamber.tasks.compiler import _train_row
from tests.session.attended import attend
from tests.support import (
    ROOT,
    SUBJECT,
    Holder,
    S,
    command,
    edited,
    header_for,
    paw,
    refusal,
    simulate,
    write,
)

LIT = "id: L1\npower: 10 mW\nmax_frequency: 80 Hz\nfhm: 30 Hz\npe: 12 s\n"
ANALOG_LASER = (
    "{kind: analog-laser, calibration: [{code: 400, power: 2 mW}, {code: 4000, power: 20 mW}]}"
)
FOOD = "fixed-ratio-food"


@pytest.fixture
def files(tmp_path):
    def made(subject, stimulator=None, more=""):
        rig = f"name: box\nboard: uno\nstimulator: {stimulator}\n{more}"
        return {
            "subject": write(tmp_path / "rat.yaml", subject),
            "rig": write(tmp_path / "box.yaml", rig) if stimulator else None,
        }

    return made


def script(folder, body, train="train: {duration: 500 ms, pulse: 100 us, frequency: 100 Hz}\n"):
    write(
        folder / "own.py",
        "from dataclasses import replace\nfrom chamber.stimulation import Train\n"
        "from chamber.tasks import *\n\n"
        f"async def task(box, train=None):\n    await box.at(0, stimulate({body}))\n",
    )
    return str(write(folder / "own.yaml", f"task: python\nscript: own.py\n{train}"))


def test_a_subject_with_no_current_can_be_given_nothing(tmp_path, files):
    own = files("id: F1\n", "{kind: analog, calibration: [{code: 1, current: 1 uA}, "
                "{code: 4000, current: 1 mA}]}")  # fmt: skip
    ran = attend(tmp_path, FOOD, paw(), 5, (1, "train"), (2, "current", 100), **own)
    assert [row.values["cause"] for row in ran.all("refused")] == ["no_trains", "no_stimulation"]
    limits = ran.recording.header.settings
    setup = Setup(load_rig(own["rig"]).rig, limits.max_frequency_hz, 1, limits.max_strength)
    assert (setup.config(0).max_millihertz, setup.config(0).max_level) == (0, 0)
    table = command("analyze", "trials", ran.folder, "--json")
    assert [trial["current_ua"] for trial in json.loads(table.stdout)] == [None]

    ran = simulate(tmp_path, script(tmp_path, "Train(100, 50, 100, 1000)", ""), paw(), 2, **own)
    assert ran.all("task_error") and not ran.all("train")


@pytest.mark.parametrize(
    ("protocol", "subject", "stimulator", "message"),
    [
        ("triads", "id: F1\n", None, "triads (shipped):10: train: this is electrical stimulation, "
         "but the subject has no current"),
        ("triads", "id: F1\n", None, "(shipped):18: $max_frequency is needed, but"),
        ("optical-nose-poke", "id: F1\n", None, "(shipped):9: train: this is optical stimulation"),
        ("triads", LIT, None, "the subject has a power and no current"),
        ("triads", LIT, "laser", "the subject has a power and no current"),
        ("triads", SUBJECT, "laser", "but the rig's stimulator is optical"),
        ("optical-triads", SUBJECT, "laser", "the subject has a current and no power"),
        ("optical-triads", LIT, "gated", "but the rig's stimulator is electrical"),
        ("optical-triads", LIT.replace("10 mW", "31 mW"), "laser", "rat.yaml:2: power: 31 mW is "
         "above this rig's limit of 30 mW"),
        ("optical-triads", LIT.replace("10 mW", "10 uA"), None, "where a power is needed"),
        ("optical-triads", LIT.replace("80 Hz", "101 Hz"), "laser", "a duty cycle of 50.5 % "
         "(5 ms at 101 Hz) is above this rig's limit of 50 %"),
        ("optical-triads", f"{LIT}max_duty_cycle: 39 %", None, "above the 39 % that this subject"),
        ("optical-triads", f"{LIT}max_pulse: 4 ms", None, "5 ms is above the 4 ms that this"),
        ("optical-triads", LIT.replace("10 mW", "1 mW"), ANALOG_LASER, "calibrated 2 to 20 mW"),
        (FOOD, f"{LIT}current: 1 uA", None, "rat.yaml:2: power: give a current or a power"),
        (FOOD, f"{LIT}max_charge: 1 mC", None, "rat.yaml:6: max_charge: this needs a current"),
        (FOOD, f"{LIT}max_power: 9 mW", None, "9 mW is below power, 10 mW"),
        (FOOD, "id: a\ncurrent: 1 uA", None, "max_frequency is missing"),
        (FOOD, "id: a\nmax_frequency: 9 Hz", None, "current is missing"),
        (FOOD, LIT, "laser\nlimits: {current: 1 mA}", "box.yaml:4: limits.current: this rig's"),
        (FOOD, LIT, "gated\nlimits: {power: 1 mW}", "box.yaml:4: limits.power: this rig's"),
        (FOOD, LIT, "laser\nlimits: {pulse: 51 ms}", "limits.pulse: the firmware cannot go above"),
        (FOOD, LIT, "gated\nlimits: {pulse: 6 ms}", "box.yaml:4: limits.pulse: an electrical"),
        (FOOD, LIT, "{kind: gated, gap: 50 us}", "needs `biphasic: yes`"),
        (FOOD, LIT, "{kind: gated, biphasic: yes}\npins: {pulse: 9, shunt: 10}",
         "box.yaml:4: pins.shunt: the shunt closes as the first phase ends"),
        ("triads", SUBJECT, "{kind: stimjim, port: x, biphasic: yes, gap: 5 us}", "shortest gap"),
    ],
)  # fmt: skip
def test_what_does_not_fit_is_refused_at_load(files, protocol, subject, stimulator, message):
    assert message in refusal(protocol, *files(subject, stimulator).values())


@pytest.mark.parametrize(("subject", "stimulator"), [(LIT, "gated"), (SUBJECT, "laser")])
def test_a_rig_for_the_other_stimulus_still_feeds_and_allows_no_train(
    tmp_path, files, subject, stimulator
):
    limits = header_for(tmp_path, FOOD, **files(subject, stimulator)).settings
    assert (limits.max_strength, limits.max_frequency_hz) == (0, 0)


def test_only_light_may_have_pulses_above_5_ms(tmp_path, files):
    rig = write(tmp_path / "any.yaml", "name: b\nboard: simulated\nlimits: {pulse: 50 ms}")
    train = "train: {kind: %s, duration: 1 s, pulse: 50 ms, frequency: 10 Hz}\n"
    protocol = script(tmp_path, "train", train % "optical")
    ran = simulate(tmp_path, protocol, paw(), 2, subject=files(LIT)["subject"], rig=rig)
    assert [row.values["pulse_us"] for row in ran.all("train")] == ["50000"]
    protocol, subject = script(tmp_path, "train", train % "electrical"), files(SUBJECT)["subject"]
    assert "50 ms is above 5 ms, the longest electrical pulse" in refusal(protocol, subject, rig)
    assert header_for(tmp_path, "triads", subject=subject, rig=rig).settings.max_pulse_us == 5000


def test_a_rule_with_the_wrong_strength_is_refused_at_its_line(tmp_path, files):
    protocol = edited(tmp_path, "optical-nose-poke", "stimulate: yes", "stimulate: {current: 9 uA}")
    assert ":24: stimulate: this is electrical" in refusal(protocol, *files(LIT).values())
    protocol = edited(
        tmp_path, "optical-nose-poke", "stimulate: yes", "stimulate: {power: power / 4}"
    )
    assert [t.power_mw for t in header_for(tmp_path, protocol, **files(LIT)).plans[0].trains] == [
        2.5
    ]


def test_light_is_logged_and_changed_as_power(tmp_path, files):
    own = files(f"{LIT}max_power: 15 mW", ANALOG_LASER)
    deeds = (9.5, "power", 15.001), (12, "power", 15), (13, "current", 5)
    ran = attend(tmp_path, "optical-triads", Holder(), 16, *deeds, **own)
    trains = ran.all("train")
    assert trains[0].detail == (
        "role=prime frequency_hz=80 power_mw=10 pulse_us=5000 pulses=80 duration_ms=1000"
    )
    assert [row.values["power_mw"] for row in trains] == ["10", "10", "15"]
    assert [row.detail for row in ran.all("power")] == ["power_mw=15"]
    assert len(ran.all("refused", cause="limit")) == 2 and ran.stats.strength == 15
    rig = load_rig(own["rig"]).rig
    assert "shunt" not in rig.wiring
    assert rig.stimulator.shape(ran.recording.header.plans[0].trains[0])[1] == 2000
    assert rig.stimulator.max_level(ran.recording.header.settings.max_strength) == 3000


def test_the_energy_is_capped(tmp_path, files):
    """A train is 80 pulses x 5 ms x 10 mW = 4 mJ."""
    ran = attend(tmp_path, "optical-triads", Holder(), 60, **files(f"{LIT}max_energy: 15.9 mJ"))
    assert len(ran.all("train")) == 3 and ran.all("alarm", cause="energy_cap")
    assert header_for(tmp_path, "optical-triads", **files(LIT)).settings.max_energy_mj == 100_000


@pytest.mark.parametrize(
    "train",
    ["Train(40, 50, 100, 1000)", "replace(train, current_ua=5)", "replace(train, power_mw=10.1)",
     "replace(train, biphasic=True)"],
)  # fmt: skip
def test_a_script_cannot_pass_the_limits_on_light(tmp_path, files, train):
    section = "train: {kind: optical, duration: 1 s, pulse: 5 ms, frequency: 40 Hz}\n"
    assert simulate(tmp_path, script(tmp_path, "train", section), paw(), 2, **files(LIT)).all(
        "train"
    )
    ran = simulate(tmp_path, script(tmp_path, train, section), paw(), 2, **files(LIT))
    assert ran.all("task_error") and not ran.all("train")


def test_a_biphasic_rig_shapes_every_train_and_both_phases_count(tmp_path, files):
    """A train is 80 pulses x 2 x 100 us x 400 uA = 6.4 uC."""
    own = files(f"{SUBJECT}max_charge: 19.1 uC", "{kind: gated, biphasic: yes, gap: 50 us}")
    ran = attend(tmp_path, "triads", Holder(), 60, **own)
    assert ran.all("alarm", cause="charge_cap")
    assert len(ran.all("train")) == len(ran.all("train", shape="biphasic", gap_us=50)) == 2
    ran = simulate(tmp_path, script(tmp_path, "Train(100, 400, 100, 1000)"), paw(), 2, **own)
    assert ran.all("train", shape="biphasic") and replay(ran.recording).same


@settings(derandomize=True, deadline=None)
@given(st.integers(10, 500), st.integers(0, 200), st.integers(400, 1000), st.integers(20, 100))
def test_both_phases_must_fit_in_the_period_and_the_duty_cycle(pulse_us, gap_us, hz, percent):
    limits = Limits.model_construct(duty_cycle=percent / 100)
    ceiling = Ceiling(limits, biphasic=True, gap_us=gap_us)
    fits = (2 * pulse_us + gap_us + 150) * hz <= S and 2 * pulse_us * hz * 100 <= percent * S
    try:
        train = ceiling.train(Train(hz, 400, pulse_us, S))
    except ValueError:
        assert not fits
    else:
        assert fits and train.amount == pytest.approx(hz * 400 * 2 * pulse_us / S)


def test_an_electrical_session_stores_the_keys_and_the_digest_that_it_always_did(tmp_path):
    stored = json.loads((ROOT / "tests" / "golden" / "triads" / "session.json").read_text("utf-8"))
    text = header_for(tmp_path, "triads").text()
    (part,), (old,) = json.loads(text)["parts"], stored["parts"]
    assert part["plan"]["leading"]["reward"] == old["plan"]["leading"]["reward"]
    assert part["standing"]["trial_list"] == old["standing"]["trial_list"]
    assert not any(word in text for word in ("power", "energy", "duty", "biphasic"))
    assert '"stood"' not in header_for(tmp_path, "five-choice").text()


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.floats(1, 1000), st.integers(10, 300), st.integers(1, 2 * S), st.booleans(), st.booleans()
)
def test_a_trains_row_gives_its_amount(frequency_hz, pulse_us, duration_us, is_light, biphasic):
    train = Train(
        frequency_hz, 400 * (not is_light), pulse_us, duration_us, 7.5 * is_light, biphasic
    )
    assert Train.from_row(Row(0, *_train_row(train, "reward")).values).amount == train.amount
