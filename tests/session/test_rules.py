"""Whole logs of tiny sessions, worked out by hand. They use no file, so `make mutate` is quick.

Times are in seconds. A halt takes 0.05 s to reach the board, and a task's first command 0.25 s.
"""

import asyncio
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from chamber.events import Row
from chamber.hardware.board import TimedStep
from chamber.protocol.kinds.concurrent import Concurrent, Rates
from chamber.protocol.kinds.script import Script
from chamber.protocol.kinds.series import Series
from chamber.protocol.kinds.triads import Triads
from chamber.protocol.study_progress import StudyProgress
from chamber.protocol.trials.plan import Interval, Schedule, Trial
from chamber.record.header import Segment
from chamber.record.settings import Alarms
from chamber.session.runner import SessionRunner
from chamber.tasks import after, cancel, feed, held, lever_out, light, mark, pressed, stimulate
from chamber.tasks.actions import Stimulate
from tests.session.attended import Attended
from tests.session.examples import PRIME, REWARD, SETTINGS, TRAIN, us
from tests.support import S, paw

SHORT = Stimulate(replace(TRAIN, duration_us=1000), "prime")
HOUSE, A, B = light("house", "on"), mark("a"), mark("b")
PAUSE, RESUME = (1, "pause"), (3, "resume")
PAUSED = "1.05 pause cause=operator"
LIMIT = "10 session_end reason=time_limit"


class Runaway(BaseException):
    pass


class Board(Attended):
    """`arrivals` says when each delayed command, by its number, reaches the board."""

    def __init__(self, rat, deeds, arrivals):
        super().__init__(rat, deeds)
        self.arrivals, self.reports_left = arrivals, 500
        self.given, self.pulses = [], set()

    def _show(self, time_us, on, flash, train, blip):
        if train:
            self.given.append((time_us, "train", train.current_ua))
        for output, end_us in self.model.outputs.pulse_ends_us.items():
            if (output, end_us) not in self.pulses:
                self.pulses.add((output, end_us))
                self.given.append((time_us, "pulse", (end_us - time_us) / 1000))

    def send(self, command):
        number = command.id if isinstance(command, TimedStep) else getattr(command, "number", 0)
        self.model.send(command, max(self.model.now_us + 1, us(self.arrivals.get(number, -1))))

    async def next(self):
        self.reports_left -= 1
        if not self.reports_left:
            raise Runaway
        return await super().next()


def script(body, train=TRAIN):
    source = "async def task(box, body, train=None):\n    await body(box)\n"
    channels = "lever_left", "extend_left", "house", "feeder"
    return Script("own.py", source, train, channels, {"body": body})


def steps(*planned, train=TRAIN, together=False):
    """A task that takes each (time, action, ...), one by one or all planned at the start."""

    async def body(box):
        ahead = (box.at(us(at_s), *actions) for at_s, *actions in planned if us(at_s) > box.now_us)
        for step in list(ahead) if together else ahead:
            await step

    return script(body, train)


IDLE = steps((99,))


def _short(row):
    values = row.values
    detail = f"{values['role']} {values['current_ua']}" if "pulses" in values else row.detail
    return " ".join(filter(None, (f"{row.time_us / S:.9g}", row.event, row.channel, detail)))


def play(plans, *deeds, holds=(), arrivals=None, origin="real", **changes):
    """Return the session. Its `log` leaves out the first row and the inputs."""
    plans = plans if isinstance(plans, list) else [plans]
    parts = [one if isinstance(one, Segment) else Segment(one, StudyProgress()) for one in plans]
    settings = replace(SETTINGS, **changes)
    header = SimpleNamespace(
        settings=settings, parts=parts, plans=[p.plan for p in parts], seed=1, origin=origin
    )
    rat, rows = paw(*holds), []
    rat.enter(1)
    board = Board(rat, deeds, arrivals or {})
    runner = SessionRunner(header, board, lambda *row: rows.append(Row(*row)))
    ending = asyncio.run(runner.run())
    assert rows[0] == (0, "session_start", "", "")
    assert rows[-1] == (ending.time_us, "session_end", "", f"reason={ending.reason}")
    assert all(type(part) is str for row in rows for part in row[1:])
    assert board.given == [
        (row.time_us, "train", float(row.values["current_ua"]))
        if row.event == "train"
        else (row.time_us, "pulse", int(row.values["duration_ms"]))
        for row in rows
        if row.event in ("train", "feeder", "sync")
    ]
    inputs = "operator", "fault", "recovered", "lever_down", "lever_up"
    log = "; ".join(_short(row) for row in rows[1:] if row.event not in inputs)
    return SimpleNamespace(log=log, rows=rows, ending=ending, model=board.model)


def done(time_s, reason="complete"):
    return f"{time_s} session_end reason={reason}"


def test_a_pause_puts_off_the_steps_and_gives_back_the_lights():
    ran = play(steps((0, HOUSE), (2, A)), PAUSE, RESUME)
    assert ran.log == (
        f"0 light house state=on; {PAUSED}; 1.05 light house state=off; 3.25 resume; "
        f"3.25 light house state=on; 4.2 a; 4.45 light house state=off; {done(4.45)}"
    )
    assert ran.rows[2] == (S, "operator", "", "action=pause")
    assert ran.ending == ("complete", 4_450_000, 0, (), None, ())


def test_pauses_and_resumes_that_overtake_each_other():
    task = steps((2, A))
    assert play(task, PAUSE, (1.02, "resume")).log == f"{PAUSED}; 1.3 resume; 2.25 a; {done(2.25)}"
    assert play(task, PAUSE, RESUME, (3.1, "pause"), (5, "resume")).log == (
        f"{PAUSED}; 3.25 resume; 3.3 pause cause=operator; 5.25 resume; 6.15 a; {done(6.15)}"
    )
    assert play(task, (1, "resume")).log == f"2 a; {done(2)}"
    assert play(task, (0, "pause")).log == f"0.05 pause cause=operator; {LIMIT}"


def test_a_resume_waits_for_the_train_under_way():
    assert play(steps((0.9, REWARD), (2,)), PAUSE, (1.06, "resume")).log == (
        f"0.9 train reward 400; {PAUSED}; 1.4 resume; {done(2.35)}"
    )


def test_a_stop_cuts_a_train_but_the_time_limit_does_not():
    task = steps((0.9, REWARD), (99,))
    stopped, timed = play(task, (1, "stop")), play(task, limit_us=S)
    assert stopped.log == f"0.9 train reward 400; 1.05 train_cut; {done(1.05, 'stopped')}"
    assert timed.log == f"0.9 train reward 400; {done(1, 'time_limit')}"
    assert (stopped.model.train_end_us, timed.model.train_end_us) == (us(1.05), us(1.4))
    assert play(task, (1.35, "stop")).log == f"0.9 train reward 400; {done(1.4, 'stopped')}"


def test_a_stop_outlasts_a_pause_that_drops_it_and_the_first_reason_stands():
    ran = play(steps((0.9, REWARD), (99,)), PAUSE, (1.02, "stop"), (1.03, "fault", "log"))
    assert ran.log == f"0.9 train reward 400; {PAUSED}; 1.1 train_cut; {done(1.1, 'stopped')}"
    assert play(IDLE, (9.98, "stop")).log == done(10, "stopped")


def test_each_kind_of_fault():
    for cause, log in {
        "log": done(1.05, "fault"),
        "out_of_time": done(1.05, "fault"),
        "gave_up": done(1, "fault"),
        "rejected": done(1, "fault"),
        "stimulator": f"1.05 pause cause=stimulator; {LIMIT}",
    }.items():
        ran = play(IDLE, (1, "fault", cause))
        assert (ran.log, ran.ending.faults) == (log, (cause,))
    assert play(IDLE, (1, "fault"), (2, "stop")).log == done(2, "fault")
    assert play(IDLE, (1, "stop"), (1.01, "fault")).log == done(1.01, "fault")
    assert play(IDLE, PAUSE, (1.01, "fault", "stimulator")).log == f"{PAUSED}; {LIMIT}"


def test_a_lost_board_is_waited_for_until_the_time_limit():
    ran = play(IDLE, (1, "fault"), (9.9, "wait"), (10, "wait"), (11, "wait"))
    assert (ran.log, ran.ending.faults) == (done(10, "fault"), ("host_silent", "out_of_time"))
    assert play(IDLE, (1, "fault"), (9.99, "recovered")).log == done(10.04, "time_limit")


async def _one_trial(box):
    await box.at(box.soon_us, mark("trial_start", "left"), HOUSE)
    await box.at(box.now_us + 2 * S, mark("trial_end", "left", complete=1), light("house", "off"))
    box.log("clock_of_task", at_s=box.now_us / S, trials=box.trials)


def test_a_fault_cuts_the_trial_and_the_task_begins_again():
    begins = "{0} trial_start left; {0} light house state=on".format
    ends = "{0} trial_end left complete=1; {0} light house state=off".format
    assert play(script(_one_trial), (1, "fault"), (4, "recovered")).log == (
        f"{begins(0)}; 1 light house state=off; 1 trial_end left complete=0; {begins(4.25)}; "
        f"{ends(6.25)}; 6.25 clock_of_task at_s=6.25 trials=2; {done(6.25)}"
    )
    deeds = PAUSE, (2, "fault"), (2.5, "current", 300), (4, "recovered"), (5, "resume")
    assert play(script(_one_trial), *deeds).log == (  # paused from 1.05 to 5.25
        f"{begins(0)}; {PAUSED}; 1.05 light house state=off; 2 trial_end left complete=0; "
        f"2.5 current current_ua=300; 5.25 resume; {begins(5.5)}; {ends(7.5)}; "
        f"7.5 clock_of_task at_s=3.3 trials=2; {done(7.5)}"
    )
    assert play(script(_one_trial), limit_us=S).log == (
        f"{begins(0)}; 1 light house state=off; 1 trial_end left complete=0; "
        f"{done(1, 'time_limit')}"
    )


def test_a_task_that_has_returned_is_not_run_again_after_a_fault():
    async def body(box):
        await box.at(box.soon_us, HOUSE)

    assert play(script(body), (0.1, "fault"), (2, "recovered")).log == (
        f"0 light house state=on; 0.1 light house state=off; {done(2)}"
    )


def test_sync_pulses_come_at_seeded_times_and_go_on_in_a_pause():
    random = Random("1/sync")
    first, second, third = (us(3 * (0.1 + 1.8 * random.random())) for _ in range(3))
    ran = play(IDLE, (first / S + 0.1, "pause"), sync_us=3 * S, limit_us=20 * S)
    syncs = [(row.time_us, row.detail) for row in ran.rows if row.event == "sync"]
    assert syncs[:2] == [(first, "duration_ms=50"), (first + us(0.15) + third, "duration_ms=50")]
    ran = play(IDLE, sync_us=3 * S, limit_us=20 * S)
    assert [row.time_us for row in ran.rows[1:4]] == [first, first + second, first + second + third]


THREE = steps((0, REWARD), (1, REWARD), (2, REWARD))
TWO_GIVEN = "0 train reward 400; 1 train reward 400"
RESTING = f"{TWO_GIVEN}; 1 alarm cause=train_rate_cap; 1.05 pause cause=train_rate_cap"
RATE = {"max_trains_a_minute": 2, "limit_us": 90 * S}


def test_a_rest_lasts_a_minute_whatever_the_operator_does():
    over = "alarm_over cause=train_rate_cap"
    assert play(THREE, RESUME, **RATE).log == (
        f"{RESTING}; 61 {over}; 61.25 resume; 62.2 train reward 400; {done(62.2)}"
    )
    assert play(THREE, (5, "pause"), (70, "resume"), **RATE).log == (
        f"{RESTING}; 61 {over}; 70.25 resume; 71.2 train reward 400; {done(71.2)}"
    )
    assert play(THREE, (5, "fault"), (70, "recovered"), **RATE).log == (
        f"{RESTING}; 70.05 {over}; 70.3 resume; 71.25 train reward 400; {done(71.25)}"
    )


def test_the_charge_cap_ends_a_session_as_a_fault_and_spares_the_last_train():
    ran = play(THREE, max_charge_uc=6.4)
    assert ran.log == f"{TWO_GIVEN}; 1 alarm cause=charge_cap; {done(1.05, 'fault')}"
    assert ran.ending.faults == ("charge_cap",)
    assert play(THREE, (1.01, "stop"), max_charge_uc=6.4).log.endswith(done(1.05, "fault"))
    assert play(THREE, (0.99, "stop"), max_charge_uc=6.4).log == (
        f"{TWO_GIVEN}; 1.04 train_cut; {done(1.04, 'stopped')}"
    )


def test_the_last_reward_completes_a_session_and_a_prime_is_no_reward():
    task = steps((0, PRIME), (1, REWARD), (2, REWARD), (2.01, feed(S)), (99,))
    assert play(task, max_rewards=2).log == (
        f"0 train prime 400; 1 train reward 400; 2 train reward 400; "
        f"2.01 feeder_refused duration_ms=1000; {done(2.05)}"
    )
    assert play(steps((1, REWARD)), max_rewards=1).log == f"1 train reward 400; {done(1)}"


def test_commands_that_could_pass_a_cap_wait_and_others_do_not():
    doses = [(at_s, feed(1000)) for at_s in (1, 1.01, 1.02)]
    assert play(steps(*doses, (1.03, A), together=True), max_rewards=2).log == (
        f"1 feeder duration_ms=1; 1.01 feeder duration_ms=1; "
        f"1.02 feeder_refused duration_ms=1; 1.03 a; {done(1.03)}"
    )
    task = steps(*[(at_s, SHORT) for at_s in (1, 1.01, 1.02)], (1.03, A), together=True)
    assert play(task, max_trains_a_minute=2).log == (
        "1 train prime 400; 1.01 train prime 400; 1.01 alarm cause=train_rate_cap; 1.03 a; "
        f"1.06 pause cause=train_rate_cap; 1.06 missed command=4; {LIMIT}"
    )


def trains_at(body, most):
    rows = play(script(body), max_trains_a_minute=most).rows
    return [row.time_us / S for row in rows if row.event == "train"]


def test_a_watch_waits_for_room_and_keeps_its_place():
    async def body(box):
        box.at(S, SHORT)
        box.watch(after(S).then(SHORT), start_us=2 * S, opening=(SHORT,))
        await box.watch(after(S).then(A))

    assert trains_at(body, 1) == [1]
    assert trains_at(body, 4) == [1, 2, 3]

    async def quick(box):
        box.watch(after(1000).then(SHORT), start_us=0, opening=(SHORT,))
        await box.watch(after(1000).then(SHORT))

    assert trains_at(quick, 2) == [0, 0.001]

    async def opened(box):
        await box.watch(after(5 * S).then(SHORT), start_us=0, opening=(SHORT,)).opened()
        await box.at(S, SHORT)

    assert trains_at(opened, 3) == [0, 1]


def test_with_no_reward_left_a_rule_that_gives_one_is_never_met():
    async def body(box):
        box.watch(after(2000).then(feed(1000)), start_us=0, opening=(feed(1000),))
        await box.watch(after(2000).then(feed(1000), A), after(9000).then(B))
        await box.at(S)

    dose = "feeder duration_ms=1"
    log = play(script(body), max_rewards=2).log
    assert log == f"0 {dose}; 0.002 {dose}; 0.011 b; {done(0.052)}"


def test_a_dose_runs_to_its_end_unless_a_stop_or_a_fault_cuts_it():
    last, more = steps((1, feed(2 * S))), steps((1, feed(2 * S)), (99,))
    fed = "1 feeder duration_ms=2000"
    assert play(last).log == f"{fed}; {done(3)}"
    assert play(last, limit_us=2 * S).log == f"{fed}; {done(3)}"
    assert play(more, limit_us=2 * S).log == f"{fed}; {done(3, 'time_limit')}"
    assert play(more, limit_us=us(2.995)).log == f"{fed}; {done(3.005, 'time_limit')}"
    assert play(more, limit_us=3 * S).log == f"{fed}; {done(3, 'time_limit')}"
    assert play(more, max_rewards=1).log == f"{fed}; {done(3)}"
    cut = "2.05 feeder_cut given_ms=1050"
    assert play(last, (2, "stop")).log == f"{fed}; {cut}; {done(2.05)}"
    assert play(more, (2, "stop")).log == f"{fed}; {cut}; {done(2.05, 'stopped')}"
    assert play(more, (2.95, "stop")).log == f"{fed}; {done(3, 'stopped')}"
    assert play(more, (2, "stop"), limit_us=us(2.02)).log == (
        f"{fed}; 2.07 feeder_cut given_ms=1070; {done(2.07, 'stopped')}"
    )
    assert play(last, (2, "fault")).log == f"{fed}; 2 feeder_cut given_ms=1000; {done(2, 'fault')}"


def test_a_train_or_a_dose_during_another_is_refused_and_not_counted():
    both = REWARD, feed(S // 2)
    given = "{0} train reward 400; {0} feeder duration_ms=500".format
    assert play(steps((1, *both), (1.4, *both, A), (1.5, *both), (9,)), max_rewards=2).log == (
        f"{given(1)}; 1.4 train_refused reward 400; 1.4 feeder_refused duration_ms=500; 1.4 a; "
        f"{given(1.5)}; {done(2)}"
    )

    async def body(box):
        await box.at(0, REWARD)
        await box.watch(after(1000).then(REWARD), start_us=us(0.3), opening=(PRIME,))

    assert play(script(body)).log == (
        "0 train reward 400; 0.3 train_refused prime 400; 0.301 train_refused reward 400; "
        f"{done(0.301)}"
    )


def test_an_error_in_a_task_ends_the_session():
    async def body(box):
        box.log("early")
        await box.at(S, REWARD)
        raise KeyError("oops")

    ran = play(script(body))
    assert ran.log == (
        "0 early; 1 train reward 400; 1 task_error type=KeyError; 1.05 train_cut; "
        f"{done(1.05, 'fault')}"
    )
    assert "KeyError: 'oops'" in ran.ending.error

    async def untidy(box):
        try:
            await box.at(99 * S)
        finally:
            raise KeyError

    assert play(script(untidy)).log == LIMIT
    assert play(script(untidy), (1, "stop"), (1.01, "fault")).log == done(1.01, "fault")
    assert play(script(untidy), (1, "fault")).log == (
        f"1 task_error type=KeyError; {done(1, 'fault')}"
    )


def test_a_train_of_the_tasks_own_is_held_to_the_charge_cap():
    ran = play(steps((1, stimulate(replace(TRAIN, duration_us=2 * S)))), max_charge_uc=9.9)
    assert ran.log == f"0 task_error type=ValueError; {done(0, 'fault')}"


def test_what_a_task_leaves_on_the_board_is_taken_off_before_the_next_phase():
    async def step(box):
        await box.at(S)
        box.at(2 * S, A)

    async def watch(box):
        await box.at(S)
        box.watch(after(S).then(A), start_us=2 * S)

    async def nothing(box):
        pass

    for first in (step, watch):
        ran = play([script(first), steps((4, B), (99,))], (5, "pause"), (6, "resume"))
        assert ran.log == f"4 b; 5.05 pause cause=operator; 6.25 resume; {LIMIT}"
    assert play(script(nothing)).log == done(0)
    assert play([script(step), steps((2, B))], (1.22, "pause"), RESUME).log == (
        f"1.3 pause cause=operator; 3.25 resume; 3.95 b; {done(3.95)}"
    )
    assert play(steps((1,)), (0.99, "train")).log == (f"1.04 train manual 400; {done(1.25)}")


def test_phases_have_their_own_currents_and_finish_skips_those_to_come():
    low = replace(TRAIN, current_ua=300)
    first, second = steps((1, REWARD)), steps((2, Stimulate(low, "reward")), train=low)
    assert play([first, second], current_ua=100).log == (
        f"1 train reward 400; 1 current current_ua=300; 2 train reward 300; {done(2)}"
    )
    assert play([first, second], (0.5, "finish")).log == f"1 train reward 400; {done(1, 'stopped')}"
    merged = Segment(second, StudyProgress(), merged=True)
    assert play([first, merged]).log == f"1 train reward 400; {done(1)}"


def test_a_change_of_current_reaches_what_was_planned():
    task = steps((0, REWARD), (2, REWARD))
    assert play(task, (1, "current", 500)).log == (
        "0 train reward 400; 1 current current_ua=500; 1.05 pause cause=current; 1.3 resume; "
        f"2.25 train reward 500; {done(2.25)}"
    )
    assert play(task, PAUSE, (2, "current", 0.5), RESUME).log == (
        f"0 train reward 400; {PAUSED}; 2 current current_ua=0.5; 3.25 resume; "
        f"4.2 train reward 0.5; {done(4.2)}"
    )
    for wrong in (501, 0, "nan", "much", None):
        assert play(IDLE, (1, "current", wrong)).log == (
            f"1 refused action=current cause=limit; {LIMIT}"
        )


def test_a_dial_is_read_only_in_the_operators_pause():
    assert play(IDLE, (1, "current", 300), (2, "current", 300), dial=True).log == (
        "1 refused action=current cause=dial_needs_pause; 1.05 pause cause=dial; "
        f"2 current current_ua=300; {LIMIT}"
    )


def test_manual_trains():
    def refused(time_s, cause):
        return f"{time_s} refused action=train cause={cause}"

    deeds = [(time_s, "train") for time_s in (1, 1.01, 1.49, 1.5)]
    assert play(IDLE, *deeds).log == (
        f"{refused(1.01, 'train_under_way')}; 1.05 train manual 400; "
        f"{refused(1.49, 'train_under_way')}; 1.55 train manual 400; {LIMIT}"
    )
    assert play(IDLE, PAUSE, (2, "train")).log == f"{PAUSED}; {refused(2, 'paused')}; {LIMIT}"
    assert play(steps((99,), train=None), (1, "train")).log == f"{refused(1, 'no_trains')}; {LIMIT}"
    assert play(steps((99, REWARD)), (1, "train"), max_trains_a_minute=1).log == (
        f"{refused(1, 'near_cap')}; {LIMIT}"
    )


def series(interval=None, reward=TRAIN):
    trial = Trial("free", "left", Schedule(), S, reward, 1, "off", 3 * S, 0, interval)
    return Series((trial,), None)


@pytest.mark.parametrize(
    ("prime", "own", "given"),
    [
        (replace(TRAIN, frequency_hz=200), True, 400),
        (replace(TRAIN, frequency_hz=200), False, 500),
        (replace(TRAIN, frequency_hz=50), True, 500),
        (TRAIN, True, 500),
    ],
)
def test_a_manual_train_is_raised_unless_it_is_a_prime_with_its_own_current(prime, own, given):
    protocol = series(Interval(20 * S, "off", prime, (15 * S,), own))
    assert f"2.05 train manual {given};" in play(protocol, (1, "current", 500), (2, "train")).log


def test_finish_ends_one_long_trial_at_once_and_waits_for_the_end_of_others():
    concurrent = Concurrent(TRAIN, 5 * S, (Rates(0, (S, S)),))
    assert play(concurrent, (1, "finish")).log.endswith(done(1.05, "stopped"))
    assert play(series(), (1, "finish")).log.endswith(done(1.05, "stopped"))
    assert play(series(Interval(S, "off")), (2, "finish")).log.endswith(done(4, "stopped"))
    trial = series(Interval(S, "off")).trials[0]
    triads = Segment(Triads(trial, (trial,), trial, 1), StudyProgress(owed=(0,)))
    assert play(triads, limit_us=None).log.endswith(done(12))


def test_a_still_lever_pauses_a_session_and_stops_a_simulation_that_has_no_time_limit():
    """The lever is down from 0.1 s. It earns at 1.1 s and 2.6 s."""
    stuck = {"holds": [(0.1, None)], "alarms": Alarms(still_us=2 * S)}
    paused = "2.6 alarm left cause=lever_still; 2.65 pause cause=lever_still"
    assert paused in play(series(), **stuck).log
    assert play(series(), origin="simulated", **stuck).log.endswith(LIMIT)
    assert play(series(), (9, "stop"), limit_us=None, **stuck).log.endswith(done(9.05, "stopped"))
    ran = play(series(), origin="simulated", limit_us=None, **stuck)
    assert (us(2.6), "operator", "", "action=stop by=simulation") in ran.rows
    assert play(series(), RESUME, **stuck).log.endswith(done(3.6))
    assert "alarm" not in play(series(Interval(S, "off")), **stuck).log
    assert "alarm" not in play(steps((3, REWARD)), **{**stuck, "holds": [(0, None, "right")]}).log


def test_a_short_train_counts_as_stimulation_unless_a_new_press_came_before_it():
    cap = {"max_stimulation_us": S, "uncounted_train_us": S}
    assert "1 alarm cause=stimulation_cap" in play(THREE, **cap).log
    assert "2 alarm cause=stimulation_cap" in play(THREE, holds=[(0.5, 0.6)], **cap).log


def watching(*rules, **options):
    """A task that logs the outcome of a watch from 0.5 s, and of one queued 0.2 s behind it."""

    async def body(box):
        first = box.watch(*rules, start_us=S // 2, **options)
        second = box.watch(after(S), gap_us=S // 5, opening=(B,))
        if cancel_us := body.cancel_us:
            box.at(cancel_us, cancel())
        body.outcomes = [await first, await second]
        body.opened = await first.opened()

    body.cancel_us = None
    return body


def test_a_pause_stops_the_clocks_of_a_watch_and_of_its_notes():
    notes = [(0, mark("n0")), (us(0.3), mark("n1")), (S, mark("n2")), (2 * S, mark("n3"))]
    body = watching(held("left", S), after(2 * S), opening=(A,), notes=notes)
    assert play(script(body), PAUSE, RESUME).log == (
        f"0.5 a; 0.5 n0; 0.8 n1; {PAUSED}; 3.25 resume; 3.7 n2; 4.7 n3; 4.9 b; {done(5.9)}"
    )
    assert body.outcomes == [(1, us(2.5), 2 * S, ()), (0, us(3.7), S, ())]
    assert body.opened == S // 2
    play(script(body), PAUSE, RESUME, holds=[(0.65, None)])  # 0.6 s is still owed
    assert body.outcomes[0] == (0, us(1.65), us(1.15), ())
    assert play(script(body), (0.2, "pause"), (1, "resume")).log.startswith(
        "0.25 pause cause=operator; 1.25 resume; 1.5 a;"
    )
    assert body.opened == S // 2
    assert play(script(body), (2.55, "pause"), (3.35, "resume")).log.endswith(
        f"2.6 pause cause=operator; 3.6 resume; 3.7 b; {done(4.7)}"
    )


def test_a_cancelled_watch_says_what_it_was_owed():
    body = watching(held("left", S), pressed("left", 3))
    body.cancel_us = 2 * S
    assert play(script(body), PAUSE, RESUME, holds=[(0.6, 0.9)]).log.endswith(done(4.2))
    assert body.outcomes == [(None, 2 * S, us(1.5), (us(0.7), 2)), (None, 2 * S, 0, ())]
    body = watching(after(S).then(cancel()))
    assert play(script(body)).log == done(1.5)
    assert body.outcomes == [(0, us(1.5), S, ()), (None, us(1.5), 0, ())]


def test_a_watch_with_none_ahead_follows_the_end_of_the_last():
    async def body(box):
        await box.watch(after(S), gap_us=S // 2, opening=(lever_out("left"),))
        await box.watch(after(S).then(A), gap_us=S // 2)

    assert play(script(body)).log == f"0.5 lever_out left; 3 a; 3.25 lever_in left; {done(3.25)}"


def test_late_commands_are_logged_and_counted():
    """The time limit is command 1."""
    ran = play(steps((1, A), (2, B)), arrivals={2: 1.25, 3: 2.000001})
    assert ran.log == (
        "1.25 late command=2 by_ms=250; 1.25 a; 2.000001 late command=3 by_ms=0.001; 2.000001 b; "
        f"{done(2.000001)}"
    )
    assert ran.ending.late == 2
    assert play(script(watching(after(S))), arrivals={2: 0.6}).log == (
        f"0.6 late command=2 by_ms=100; 1.8 b; {done(2.8)}"
    )


def test_a_command_that_a_halt_or_a_cancel_overtakes_is_logged_as_missed():
    assert play(steps((1, A)), PAUSE, RESUME, arrivals={2: 2}).log == (
        f"{PAUSED}; 1.05 missed command=2; 3.25 resume; 3.25 a; {done(3.25)}"
    )
    body = watching(after(S), opening=(A,))
    assert play(script(body), PAUSE, RESUME, (3.1, "wait"), arrivals={2: 2}).log == (
        f"{PAUSED}; 1.05 missed command=2; 1.05 missed command=3; 3.25 resume; 3.25 a; 4.45 b; "
        f"{done(5.45)}"
    )
    body.cancel_us = S
    assert play(script(body), arrivals={2: 2}).log == (
        f"1 missed command=2; 1 missed command=3; {done(1)}"
    )
    for at_s, missed in ((1, "1 missed command=2; "), (1.000001, "")):
        ran = play(steps((at_s, A)), (1, "fault"), (1, "stop"), arrivals={2: 2})
        assert ran.log == missed + done(1, "fault")


def test_steps_and_watches_are_missed_together_but_not_when_they_are_only_just_due():
    async def body(box):
        box.watch(after(S), start_us=S)
        await box.at(S // 2)

    late = {2: 5, 3: 5}
    assert play(script(body), arrivals=late, limit_us=2 * S).log == (
        f"2 missed command=3; 2 missed command=2; {done(2, 'time_limit')}"
    )
    assert play(script(body), arrivals=late, limit_us=S).log == (
        f"1 missed command=3; {done(1, 'time_limit')}"
    )
    assert play(steps((1, A), (2, cancel()), together=True), arrivals={2: 3}).log == (
        f"3 late command=2 by_ms=2000; 3 a; {done(3)}"
    )


def test_a_tasks_clock_leaves_out_every_pause():
    async def body(box):
        await box.watch(after(2 * S).then(A), start_us=box.soon_us)
        box.log("taken", at_s=await box.at(box.now_us + S) / S)

    twice = f"{PAUSED}; 3.25 resume; 3.55 pause cause=operator"
    deeds = PAUSE, RESUME, (3.5, "pause")
    assert play(script(body), *deeds, (4, "resume")).log == (  # 2.2 s and 0.7 s
        f"{twice}; 4.25 resume; 4.9 a; 5.9 taken at_s=3; {done(5.9)}"
    )
    assert play(script(body), *deeds, (4, "fault"), (5, "recovered"), (6, "resume")).log == (
        f"{twice}; 6.25 resume; 8.5 a; 9.5 taken at_s=4.6; {done(9.5)}"  # 2.2 s and 2.7 s
    )
    assert play(script(body), (1, "fault"), (2, "recovered")).log == (
        f"4.25 a; 5.25 taken at_s=5.25; {done(5.25)}"
    )


def test_the_caps_allow_for_any_rule_of_a_watch_and_for_its_opening():
    """A step at 1 s waits if the watch could use up the trains."""
    giving, quiet = after(2 * S).then(SHORT), after(3 * S)
    for rules, opening, most, expected in [
        ((quiet, giving), (), 1, [4]),
        ((quiet, giving), (), 2, [1, 4]),
        ((quiet,), (SHORT,), 1, [2]),
        ((quiet, quiet), (SHORT,), 2, [1, 2]),
    ]:

        async def body(box, rules=rules, opening=opening):
            box.watch(*rules, start_us=2 * S, opening=opening)
            await box.at(S, SHORT)
            await box.at(9 * S)

        assert trains_at(body, most) == expected


def test_a_watch_may_open_with_the_last_reward():
    async def body(box):
        await box.watch(after(S).then(feed(1000)), start_us=0, opening=(feed(2000),))

    assert play(script(body), max_rewards=1).log == f"0 feeder duration_ms=2; {done(0.05)}"


def test_a_watch_that_is_cancelled_while_it_waits_for_room_never_begins():
    async def body(box):
        box.watch(after(2 * S).then(SHORT), start_us=0)
        box.watch(after(S).then(SHORT))
        await box.at(S, cancel())
        await box.at(5 * S)

    assert play(script(body), max_trains_a_minute=1).log == done(5)


def test_a_dose_at_the_start_of_a_rest_does_not_lengthen_it():
    task = steps((1, REWARD), (1.01, feed(1000)), (2,))
    assert play(task, max_trains_a_minute=1, limit_us=90 * S).log == (
        "1 train reward 400; 1 alarm cause=train_rate_cap; 1.01 feeder duration_ms=1; "
        "1.05 pause cause=train_rate_cap; 61 alarm_over cause=train_rate_cap; 61.25 resume; "
        f"{done(62.2)}"
    )


def test_a_session_ends_with_its_last_dose_whatever_comes_meanwhile():
    last, more = steps((1, feed(2 * S))), steps((1, feed(2 * S)), (99,))
    fed = "1 feeder duration_ms=2000"
    assert play(last, (2, "pause")).log == f"{fed}; {done(3)}"
    assert play(more, limit_us=us(2.02)).log == f"{fed}; {done(3, 'time_limit')}"
    assert play(more, (2.98, "stop"), limit_us=3 * S).log == f"{fed}; {done(3, 'stopped')}"
    assert play(steps((0, A))).log == f"0 a; {done(0)}"


def test_a_session_marks_a_level_that_does_not_outlast_its_rigs_lock_out():
    ran = play(IDLE, holds=[(1, 1.001)], debounce_us=5000)
    assert (us(1.005), "lever_up", "left", "brief=1") in ran.rows


def test_a_phase_of_trials_ends_at_the_first_break_after_its_time():
    """Trials end at 4 s and 8 s. The one that begins after 2 s is the last."""
    segment = Segment(series(Interval(S, "off")), StudyProgress(), until_us=2 * S)
    assert play(segment).log.endswith(done(8))


def test_a_lost_board_is_given_up_once_however_slowly_the_row_comes_back(monkeypatch):
    posted = []

    def post(board, event, detail):
        (posted if "out_of_time" in detail else board.posted).append((event, detail))

    monkeypatch.setattr(Board, "post", post)
    play(IDLE, (1, "fault"), (10, "wait"), (11, "wait"), (12, "stop"))
    assert posted == [("fault", "cause=out_of_time")]
