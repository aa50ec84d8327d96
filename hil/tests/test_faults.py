"""Faults injected into the real firmware and driver. `emulate` also replays each log, and fails
if the monitor saw the pins unsafe."""

import re
import threading
from contextlib import closing, contextmanager
from functools import partial

import pytest

from chamber.replay.compare import replay
from chamber.sim.paw import Paw
from hil.audit import Audit
from hil.box import EmulatedBox, reference_rig
from hil.faults import DAMAGES, WAYS, Faults
from hil.serve import Pacer, Socket, write_rig
from hil.tests.support import EDGES, assert_safe, causes, edges, emulate, levels_at, logged, start
from tests.support import SUBJECT, S, edited, paw, random_moves, sessions_in, wait_for, write

# The leading trial lasts from 2 s to 5 s if it is not worked, and its prime from 0.5 s to 1 s.
BRISK = (
    *("duration: 10 s", "duration: 2 s"),
    *("before_end: 2 s", "before_end: 1.5 s"),
    *("{prices: 25, at_least: 25 s}", "{prices: 3, at_least: 3 s}"),
)
# The test trial then begins at 7 s.
IN_THE_TEST_TRIAL_S = 7.5


def faulted(tmp_path, plan, rat, for_s, **choices):
    """Whatever the plan, the log must agree with the pins outside the gaps that it owns to."""
    made = []

    def meddle(cable, board):
        made.extend((Faults(cable, 1), Audit(cable)))
        plan(made[0])

    ran = emulate(tmp_path, edited(tmp_path, "triads", *BRISK), rat, for_s, meddle, **choices)
    ran.faults, audit = made
    assert list(audit.findings(ran.rows, ran.result.safe)) == []
    ran.gaps = audit.gaps(ran.rows, ran.result.safe)
    ran.struck_us = ran.faults.struck[0][0] - ran.box.zero_us
    return ran


def assert_it_started_afresh(ran, cut):
    """`cut` is the kind of trial that the fault fell in."""
    (fault,), (recovered,) = ran.all("fault"), ran.all("recovered")
    starts = ran.all("trial_start")
    before = [row for row in starts if row.time_us <= fault.time_us]
    after = starts[len(before) :]
    assert before[-1].values["kind"] == cut
    assert ran.all("trial_end", complete=0)[0].time_us == fault.time_us
    assert after[0].time_us > recovered.time_us
    assert [row.values["kind"] for row in after[:2]] == ["leading", "test"]
    if cut == "test":
        assert after[1].values["point"] == before[-1].values["point"]
    # One timeline: after the gap, the log's time is still the true time since the start.
    times_us = [row.time_us for row in ran.rows]
    assert times_us == sorted(times_us)
    assert edges(ran.pins, "extend_left")[-1] == pytest.approx(
        ran.all("lever_out")[-1].time_us, abs=50_000
    )
    assert (ran.result.ending.reason, ran.result.failed) == ("time_limit", False)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_bytes_cause_no_wrong_or_doubled_action_and_lose_no_edge(tmp_path, way, damage):
    moves = [move for move in random_moves(3, 20, 0.006) if move[0] < 20 * S]
    ran = faulted(
        tmp_path, lambda f: f.at(-0.25, partial(f.noise, way, damage, 0.3, 99)), Paw(moves), 20
    )
    assert ran.faults.lines[way].damaged > 10
    assert (causes(ran), ran.gaps, ran.result.failed) == ([], [], False)
    assert len([row for row in ran.rows if row.event in EDGES]) == len(moves)
    assert len(edges(ran.pins, "pulse")) == sum(int(r.values["pulses"]) for r in ran.all("train"))
    assert ran.all("reward")
    if damage in ("flipped", "dropped"):
        assert sum(int(row.values["retries"]) for row in ran.all("link")) > 0


def test_each_retry_is_counted_in_the_log(tmp_path):
    lost = []

    def meddle(cable, board):
        def lose_three_commands(data):
            if cable.now_s() > 5 and len(data) > 20 and len(lost) < 3:
                lost.append(data)
                return b""
            return data

        cable.towards_board = lose_three_commands

    ran = emulate(tmp_path, "triads", paw((10.5, None)), 20, meddle)
    assert sum(int(row.values["retries"]) for row in ran.all("link")) == len(lost) == 3


LOSSES = {
    "pulled": ("unplugged", lambda faults: faults.pull(3, powered=True)),
    "pulled and unpowered": ("unplugged", lambda faults: faults.pull(3, powered=False)),
    "reset": ("reset", Faults.reset),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("in_a_train", [False, True])
def test_a_lost_board_is_safe_logged_in_2_s_and_found_again(tmp_path, loss, in_a_train):
    cause, strike = LOSSES[loss]

    def plan(faults):
        if in_a_train:
            faults.in_a_pulse(3.3, partial(strike, faults))
        else:
            faults.at(IN_THE_TEST_TRIAL_S, partial(strike, faults))

    ran = faulted(tmp_path, plan, paw((2.1, 3.2)) if in_a_train else paw(), 22)
    (fault,), (recovered,) = ran.all("fault"), ran.all("recovered")
    assert levels_at(ran.pins, ran.struck_us - 1)["pulse" if in_a_train else "extend_left"]
    assert fault.values["cause"] == cause
    assert 0 <= ran.written[ran.rows.index(fault)] - ran.struck_us < 2 * S
    # With power the board waits for its heartbeat. Without, it lets go of its pins at once.
    assert_safe(ran.pins, ran.struck_us + (2 * S if loss == "pulled" else 10), recovered.time_us)
    assert (recovered.values["port"] != "emulator") == (cause == "unplugged")
    assert_it_started_afresh(ran, "leading" if in_a_train else "test")


def test_a_cable_that_carries_nothing_is_noticed_within_2_s(tmp_path):
    def plan(faults):
        for way in WAYS:
            faults.at(IN_THE_TEST_TRIAL_S, partial(faults.noise, way, "flipped", 1, 2.5))

    ran = faulted(tmp_path, plan, paw(), 22)
    assert causes(ran) == ["silent"]
    assert ran.written[ran.rows.index(ran.all("fault")[0])] - ran.struck_us < 2 * S
    assert_safe(ran.pins, ran.struck_us + 2 * S, ran.all("recovered")[0].time_us)
    assert_it_started_afresh(ran, "test")


@pytest.mark.parametrize("board", ["uno", "mega"])
@pytest.mark.parametrize("after_s", [0.4, 0.7], ids=["first pulse", "later pulse"])
def test_a_hang_in_mid_pulse_ends_the_pulse_on_time_and_the_watchdog_makes_safe(
    tmp_path, board, after_s
):
    rig = write(tmp_path / "box1.yaml", f"name: box1\nboard: {board}\nemulated: true\n")
    ran = faulted(tmp_path, lambda f: f.in_a_pulse(after_s, f.hang), paw(), 8, rig=rig)
    pulses = list(zip(edges(ran.pins, "pulse"), edges(ran.pins, "pulse", False), strict=True))
    ((rose_us, fell_us),) = [pulse for pulse in pulses if pulse[0] < ran.struck_us < pulse[1]]
    assert fell_us - rose_us == pytest.approx(100, abs=1)
    assert levels_at(ran.pins, fell_us + 20)["shunt"]
    assert_safe(ran.pins, ran.struck_us + 20_000, ran.all("recovered")[0].time_us)
    assert causes(ran) == ["reset"]
    assert ran.all("trial_start")[0].values["kind"] == "leading"


def test_a_host_frozen_briefly_loses_nothing(tmp_path):
    moves = random_moves(3, 9, 0.006)
    ran = faulted(tmp_path, lambda f: f.at(2.5, partial(f.freeze, 1.5, 0)), Paw(moves), 12)
    assert (causes(ran), ran.gaps) == ([], [])
    assert any(2.5 < time_s < 4 for time_s in ran.times("lever_down"))


@pytest.mark.parametrize(
    ("for_s", "kept"), [(5, None), (5, 0), (4400, 4096)], ids=["frozen", "asleep", "past the wrap"]
)
def test_a_frozen_host_leaves_the_box_safe_then_logs_the_gap_and_recovers(tmp_path, for_s, kept):
    # The price is paid 1.6 s into the freeze, so a train is under way as the board gives up.
    def plan(faults):
        faults.at(2.2, partial(faults.freeze, for_s, kept))

    ran = faulted(tmp_path, plan, paw((2.8, 3.9)), for_s + 14)
    (fault,), (recovered,) = ran.all("fault"), ran.all("recovered")
    assert fault.values["cause"] == "host_silent"
    assert ran.times("reward") == [pytest.approx(3.8, abs=1e-4)]
    assert 3.8 * S < fault.time_us < 4.3 * S
    assert len([t for t in edges(ran.pins, "pulse") if 3.7 * S < t < recovered.time_us]) == 80
    assert_safe(ran.pins, 4.3 * S, recovered.time_us)
    assert 0 <= recovered.time_us / S - (2.2 + for_s) < 3
    assert_it_started_afresh(ran, "leading")


def sleep_for_one_wrap(cable):
    """A board that has halted looks the same again after 2**32 us, so only the host need know."""
    cable.now_s = lambda: (cable.box.now_us + 2**32) / S


def test_a_host_that_sleeps_again_before_it_has_recovered_loses_no_time(tmp_path):
    def meddle(cable, board):
        def doze_off_as_it_answers(data):
            if cable.now_s() > 5 and not slept:
                slept.append(sleep_for_one_wrap(cable))
            return data

        faults, slept = Faults(cable), []
        faults.at(1, partial(faults.freeze, 5))
        cable.towards_board = doze_off_as_it_answers

    ran = emulate(tmp_path, "triads", paw(), 20, meddle)
    assert ran.all("recovered")[0].time_us - 2**32 == pytest.approx(7.5 * S, abs=1.5 * S)


def test_time_asleep_does_not_use_up_the_wait_for_a_lost_board(tmp_path):
    """A computer that goes to sleep may first cut the power to its ports."""

    def meddle(cable, board):
        faults = Faults(cable)
        faults.at(1, partial(faults.pull, 4, powered=False))
        faults.at(2, partial(sleep_for_one_wrap, cable))

    ran = emulate(tmp_path, "triads", paw(), 4320, meddle)
    assert causes(ran) == ["unplugged"]
    assert ran.times("trial_start")[0] > ran.times("recovered")[0] > 2**32 / S


@contextmanager
def in_real_time(folder, *names):
    """`chamber run` on the first of these boxes. `socket.chores` are done between its steps."""
    boxes = [EmulatedBox(reference_rig(name, reconnect="7 s"), paw()) for name in names]
    sockets = [Socket(box, folder / f"{n}.port") for n, box in enumerate(boxes)]
    socket, pacer, over = sockets[0], Pacer(sockets), threading.Event()
    socket.chores, socket.pins = [], []
    socket.box.listeners.append(lambda *change: socket.pins.append(change))

    def stopped():
        while socket.chores:
            socket.chores.pop(0)()
        return over.is_set()

    thread = threading.Thread(target=pacer.run, args=(stopped,))
    thread.start()
    rig, subject = write_rig(socket.box, socket.link), write(folder / "DE15.yaml", SUBJECT)
    options = "--rig", rig, "--subject", subject, "--data", folder / "data"
    with start("run", edited(folder, "triads", *BRISK), *options) as run:
        try:
            yield socket, run
        finally:
            run.kill()
            over.set()
            thread.join()
            for each in sockets:
                with closing(each.box):
                    each.unplug()


def test_a_board_is_known_by_name_on_another_port_and_after_the_set_wait_the_status_is_1(tmp_path):
    with in_real_time(tmp_path, "box1", "box2") as (socket, run):
        wait_for(lambda: logged(tmp_path, "lever_out"))
        socket.chores.append(socket.unplug)
        assert any("unplugged" in line for line in run.stdout)
        socket.link = tmp_path / "2.port"
        socket.chores.append(socket.plug_in)
        wait_for(lambda: logged(tmp_path, "\trecovered\t"))
        socket.chores.append(socket.unplug)
        output = run.stdout.read()
        assert run.wait() == 1, output
    (session,) = sessions_in(tmp_path / "data")
    rows = [row for row in session.rows() if re.match("fault|recovered|session_end", row.event)]
    assert [row.values for row in rows] == [
        {"cause": "unplugged"},
        {"port": str(socket.link)},
        {"cause": "unplugged"},
        {"cause": "gave_up"},
        {"reason": "fault"},
    ]
    assert rows[3].time_us - rows[2].time_us >= 7 * S - 1000
    assert replay(session).same


def test_a_killed_host_leaves_the_box_safe_within_2_s(tmp_path):
    with in_real_time(tmp_path, "box1") as (socket, run):
        wait_for(lambda: logged(tmp_path, "lever_out"))
        run.kill()
        run.wait()
        killed_us = socket.box.now_us
        wait_for(lambda: socket.box.now_us > killed_us + 3.5 * S)
    assert levels_at(socket.pins, killed_us)["extend_left"]
    assert_safe(socket.pins, killed_us + 2 * S)
    verdict = replay(sessions_in(tmp_path / "data")[0])
    assert verdict.same
    assert not verdict.finished
