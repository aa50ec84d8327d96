import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chamber.events import Row, details
from chamber.replay.compare import replay
from chamber.sim.paw import Paw
from tests.support import command, paw, process, random_moves, sessions_in, simulate


@given(seed=st.integers(0, 10**6), for_s=st.integers(1, 200))
def test_any_session_replays(tmp_path_factory, seed, for_s):
    rat = Paw(random_moves(seed, for_s))
    ran = simulate(tmp_path_factory.mktemp("data"), "triads", rat, for_s, seed=seed)
    verdict = replay(ran.recording)
    assert (verdict.same, verdict.finished, verdict.rows) == (True, True, len(ran.rows))


REWARD = "12000.000\treward\tleft\t\n"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (REWARD, REWARD.replace("12000.000", "11999.999"), 11),
        (REWARD, "", 11),
        (REWARD, REWARD * 2, 12),
        ("16000.000\tlever_down", "15000.000\treward\tleft\t\n16000.000\tlever_down", 16),
        ("11000.000\tlever_down", "11000.001\tlever_down", 11),
        ("reason=time_limit\n", "reason=time_limit\n20000.000\treward\tleft\t\n", 22),
    ],
    ids=["moved", "removed", "doubled", "added", "press moved", "added at the end"],
)
def test_an_altered_log_is_rejected_at_its_first_wrong_row(tmp_path, old, new, line):
    events = simulate(tmp_path, "triads", paw((11, 12.5), (16, 16.2)), 20).folder / "events.tsv"
    assert command("replay", events.parent).returncode == 0
    assert old in events.read_text()
    events.write_text(events.read_text().replace(old, new))
    done = command("replay", events.parent)
    assert done.returncode == 1
    assert f"events.tsv:{line}:" in done.stdout


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    logs = []
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        done = process("simulate", "triads", "--seed", seed, "--data", tmp_path / name)
        (session,) = sessions_in(tmp_path / name)
        assert done.returncode == 0
        assert str(session.folder) in done.stdout
        assert all(word in done.stdout for word in ("frequency", "price", "radial", "allocation"))
        logs.append((session.folder / "events.tsv").read_bytes())
    assert logs[0] == logs[1] != logs[2]
    table = pandas.read_csv(session.folder / "events.tsv", sep="\t")
    assert list(table.columns) == ["time_ms", "event", "channel", "detail"]
    assert table.time_ms.is_monotonic_increasing


def test_a_log_serves_as_a_scripted_paw(tmp_path):
    first = simulate(tmp_path / "a", "triads", Paw([(-20_000, 0, True), *random_moves(3, 90)]), 90)
    events = first.folder / "events.tsv"
    command(
        "simulate", "triads", "--rat", events, "--seed=1", "--for=90s", "--data", tmp_path / "b"
    )
    assert list(sessions_in(tmp_path / "b")[0].rows()) == first.rows


@given(st.text(min_size=1, alphabet=st.characters(codec="utf-8")))
def test_any_text_stays_in_one_field_and_reads_back(text):
    detail = details(text=text)
    assert len(detail.split()) == len(detail.splitlines()) == 1
    assert not set(detail) & set("\"'#\t")
    assert Row(0, "note", "", detail).values == {"text": text}
