"""Sessions that an earlier release stored in format 2. tests/replay has those of format 1."""

import re

import pytest

import chamber
from chamber.record.archive import find
from chamber.replay.batch import check
from chamber.study.contribution import read_outcome
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::chamber.errors.RecordWarning")

GOLDEN = ROOT / "tests" / "golden-2"
NAMES = "amended capped conditioned-suppression curve-shift emulated five-choice optical-triads"


@pytest.mark.parametrize("name", [*NAMES.split(), "resumed", "self-administration"])
def test_it_opens_whole_and_replays(name):
    folder = GOLDEN / name
    log = (folder / "events.tsv").read_text("utf-8")
    data = chamber.load(folder)
    assert len(data.events) == log.count("\n") - 1
    assert len(data.trials) == log.count("\ttrial_start\t")
    assert (folder / "seal.json").exists() and check(folder, None, trust=False).result == "same"
    assert not re.search(r'"(/|[A-Z]:\\)', (folder / "session.json").read_text("utf-8"))


def test_its_amendment_applies():
    (header,) = (recording.header for recording in find([GOLDEN / "amended"]))
    assert (header.subject_id, header.extras["drug"]) == ("R2", "pimozide")


def test_what_its_last_rule_set_is_kept():
    """A train is 5 pulses of 0.04 uC, so the cap of 1 uC allows five."""
    (recording,) = find([GOLDEN / "capped"])
    assert [row.detail for row in recording.rows() if row.event == "variables"] == ["given=5"]
    assert read_outcome(recording).contributions[-1].kept == {"given": 5}
