"""Triads on the emulated firmware, with a Stimjim stand-in on its pulse line, in real time."""

import asyncio
from functools import partial

import pytest

from chamber.replay.compare import replay
from hil.tests.live import LiveBox, assert_each_train_was_given_and_read_back, powered, story
from hil.tests.support import causes, edges


@pytest.fixture
def live(tmp_path):
    made = LiveBox(tmp_path, "uno")
    with powered(made):
        yield made


def run(live, *scenes):
    ran = asyncio.run(live.run(story(*scenes)))
    assert (ran.result.ending.reason, ran.result.safe) == ("stopped", True)
    assert live.box.monitor.violations == []
    assert replay(ran.recording).same
    return ran


def pauses(ran):
    return [row.values["cause"] for row in ran.all("pause")]


def test_a_triad_has_a_readback_for_every_train(live):
    ran = run(live, *["trial_end"] * 3)
    assert causes(ran) == []
    kinds = [row.values["kind"] for row in ran.all("trial_start")]
    assert kinds[:3] == ["leading", "test", "trailing"]
    assert {6250, 100_000} <= {train.period_us for train in live.stimjim.delivered}
    assert len(edges(live.pins, "pulse")) == len(ran.all("train"))
    assert_each_train_was_given_and_read_back(live, ran)


def test_a_train_with_a_wrong_echo_is_never_armed_or_triggered(live):
    live.stimjim.corrupt_echo = True
    ran = run(live, "pause")
    assert causes(ran) == pauses(ran) == ["stimulator_echo"]
    assert {line for line in live.stimjim.heard if line[:1] == "R"} == {"R0,-1", "R1,-1"}
    assert live.stimjim.delivered == edges(live.pins, "pulse") == ran.all("train") == []


def test_three_low_trains_in_a_row_pause_with_an_alarm(live):
    come_off = partial(setattr, live.stimjim, "open_lead", True)
    ran = run(live, ("readback", come_off), "pause")
    assert causes(ran) == pauses(ran) == ["stimulator_low_current"]
    before = [row for row in ran.all("readback") if row.time_us <= ran.all("fault")[0].time_us]
    assert [row.values.get("measured_ua") for row in before][:4] == ["400", "0", "0", "0"]
    assert len(ran.all("readback")) == len(ran.all("train"))


@pytest.mark.parametrize("how", ["unplugged", "silent"])
def test_an_unplugged_or_silent_stimulator_pauses_with_an_alarm(live, how):
    stimjim, lever_out = live.stimjim, []
    lose, restore = stimjim.unplug, stimjim.plug_in
    if how == "silent":
        lose, restore = (partial(setattr, stimjim, "silent", on) for on in (True, False))

    def mend():
        lever_out.append(live.box.levels["extend_left"])
        restore()
        live.resume()

    ran = run(live, ("readback", lose), ("pause", mend), "resume", "reward", "trial_end")
    # Silence is noticed at the next question or the next train, whichever comes first.
    expected = [how, "no_summary"] if how == "silent" else [how]
    assert causes(ran) == pauses(ran)
    assert causes(ran) in [[f"stimulator_{cause}"] for cause in expected]
    assert lever_out == [False]
    (paused_s,), (resumed_s,) = ran.times("pause"), ran.times("resume")
    assert not [time_s for time_s in ran.times("train") if paused_s < time_s < resumed_s]
    assert ran.times("readback", measured_ua=400)[-1] > resumed_s
    assert len(ran.all("readback")) == len(ran.all("train"))


def test_resuming_too_soon_pauses_again_and_gives_no_train(live):
    def mend():
        assert len(edges(live.pins, "pulse")) == given[0]
        live.stimjim.plug_in()
        live.resume()

    def too_soon():
        given.append(len(edges(live.pins, "pulse")))
        live.resume()

    given = []
    lose = "readback", live.stimjim.unplug
    ran = run(live, lose, ("pause", too_soon), ("pause", mend), "reward", "readback")
    assert causes(ran) == pauses(ran) == ["stimulator_unplugged"] * 2
    assert ran.all("readback")[-1].values["measured_ua"] == "400"
