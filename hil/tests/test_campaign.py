"""Short forms of the campaign and the soak, and proof that their checks can fail."""

import pytest

from chamber.hardware.arduino.driver import Arduino
from chamber.record.log import LiveLog
from hil import campaign, soak
from hil.audit import Audit
from hil.faults import Faults
from hil.tests.support import edges, emulate
from tests.support import S, command, edited, paw


def test_sessions_with_random_faults_are_safe_agree_with_the_pins_and_replay():
    done = command("campaign", "--sessions", 16, "--seed", 0, module="hil")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 of 16 emulated sessions failed" in done.stdout
    for fault in ("noise", "freeze", "pull", "reset", "hang"):
        assert f"injected: {fault}" in done.stdout


def test_a_driver_that_loses_edges_fails_the_campaign(monkeypatch):
    monkeypatch.setattr(Arduino, "_edge", lambda *edge, **down: None)
    findings = (finding for seed in range(16) for finding in campaign.session(seed).findings)
    assert any("is only in the pins" in finding for finding in findings)


def test_a_failing_session_is_named_by_its_seed():
    lines = []
    assert not campaign.run(["no number"], lines.append)
    assert lines[0].startswith("Seed no number: ")


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """A reward at 11.5 s, and a press at 15 s that falls in a gap."""
    audits = []

    def meddle(cable, board):
        faults = Faults(cable)
        faults.at(14, lambda: faults.pull(2, powered=True))
        audits.append(Audit(cable))

    ran = emulate(
        tmp_path_factory.mktemp("data"), "triads", paw((10.5, 12), (15, 15.5)), 20, meddle
    )
    return ran.rows, lambda rows: list(audits[0].findings(rows, True))


def test_the_audit_excuses_a_missing_edge_only_where_a_fault_is_logged(audited):
    rows, findings = audited
    assert findings(rows) == []
    unowned = findings([row for row in rows if row.event != "fault"])
    assert any(text.startswith("lever_left to 1 at 15.0") for text in unowned)


@pytest.mark.parametrize("event", ["lever_down", "lever_up", "train", "lever_out", "lever_in"])
def test_the_audit_catches_a_row_that_is_lost_doubled_or_moved(audited, event):
    rows, findings = audited
    at = next(n for n, row in enumerate(rows) if row.event == event)
    before, row, after = rows[:at], rows[at], rows[at + 1 :]
    assert findings([*before, *after])[0].endswith("only in the pins")
    assert findings([*before, row, row, *after])[0].endswith("only in the log")
    assert findings([*before, row._replace(time_us=row.time_us + 2000), *after])


@pytest.mark.parametrize(
    ("ending", "given_s"), [("limit", 3.5), ("pause", 3.5), ("stop", 1), ("freeze", 2.9)]
)
def test_the_audit_holds_the_end_of_a_dose_against_the_log(tmp_path, ending, given_s):
    """The dose begins at 1 s, and its session is disturbed at 2 s."""
    audits = []

    def meddle(cable, board):
        faults = Faults(cable)
        audits.append(Audit(cable))
        if ending == "freeze":
            faults.at(2, lambda: faults.freeze(3))
        elif ending != "limit":
            faults.at(2, lambda: board.post("operator", f"action={ending}"))

    protocol = edited(tmp_path, "fixed-ratio-food", "50 ms", "3500 ms", "ratio: 5", "ratio: 1")
    ran = emulate(tmp_path, protocol, paw((1, 1.1)), 2 if ending == "limit" else 8, meddle)
    (rose_us,), (fell_us,) = edges(ran.pins, "feeder"), edges(ran.pins, "feeder", False)
    assert (fell_us - rose_us) / S == pytest.approx(given_s, abs=0.002 if given_s == 3.5 else 0.3)
    assert len(ran.all("feeder_cut")) == (given_s < 3.5)
    assert list(audits[0].findings(ran.rows, True)) == []
    untrue = [
        row._replace(detail="duration_ms=3490") if row.event == "feeder" else row
        for row in ran.rows
        if row.event != "feeder_cut"
    ]
    assert [text[:11] for text in audits[0].findings(untrue, True)] == ["feeder to 0"] * 2


@pytest.mark.parametrize("leaks", [True, False])
def test_the_soak_fails_only_if_memory_leaks_even_into_pages_that_were_freed(
    tmp_path, monkeypatch, leaks
):
    def megabyte():
        return [bytearray(b"x") * 100_000 for _ in range(10)]

    hoard = [megabyte() for _ in range(100)]
    del hoard[:-1]  # the last block keeps the freed pages below it in the process
    if leaks:
        monkeypatch.setattr(LiveLog, "write", lambda *row: hoard.append(megabyte()))
    samples_kib = soak.soak(3, 0, tmp_path, lambda text: None, hour_us=10 * S)
    assert len(samples_kib) == 3
    assert (soak.growth_kib(samples_kib) > soak.MOST_GROWTH_KIB) == leaks
