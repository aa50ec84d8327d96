"""Sessions that an earlier release stored in format 2. tests/replay has those of format 1."""

import re

import pytest

import chamber
from chamber.record.archive import find
from chamber.replay.batch import check
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::chamber.errors.RecordWarning")

GOLDEN = ROOT / "tests" / "golden-2"
NAMES = "amended conditioned-suppression curve-shift emulated five-choice optical-triads"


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
