"""The mountain's intervals, reference, exclusions and results across rats, on known truths."""

import json
from itertools import product
from math import log10
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import least_squares

from chamber.analysis.mountain.options import Options
from chamber.analysis.mountain.study import study_mountains
from chamber.analysis.mountain.surface import Surface
from chamber.analysis.observations import read_observations
from chamber.errors import InputError
from tests.support import SUBJECT, command, write

CASES = Path(__file__).parent / "cases"
POINTS = np.array([*product((25, 45, 60, 80, 160), (1, 4, 8, 16, 48))], float)
HEADING = "subject,session,drug,phase,current,frequency_hz,price_s,probability,time_allocation"


def height(hz, price_s, fhm=60, pe=12, a=3, g=4, floor=0.1, ceiling=0.9):
    reward = (hz**g / (hz**g + fhm**g)) ** a
    return floor + (ceiling - floor) * reward / (reward + (price_s / pe) ** a)


def day(subject, session, drug="", phase=1, current=400, p=1, noise=0.02, **mountain):
    random = np.random.default_rng([*f"{subject} {session} {p}".encode()])
    shares = np.clip(height(*POINTS.T, **mountain) + random.normal(0, noise, len(POINTS)), 0, 1)
    return [
        f"{subject},{session},{drug},{phase},{current},{hz},{price_s},{p},{share}"
        for (hz, price_s), share in zip(POINTS, shares, strict=True)
    ]


def table(folder, days):
    return write(folder / "t.csv", "\n".join([HEADING, *(row for rows in days for row in rows)]))


def analysed(path, *options):
    return json.loads(command("analyze", "mountain", path, "--json", *options).stdout)


def studied(path, **options):
    return study_mountains(read_observations([path]), Options(**{"by": ["drug"]} | options))


@pytest.mark.parametrize(
    ("name", "options", "sample", "free"),
    [
        ("no-shift-days", (), "session", []),
        ("lower-ceiling", (), "session", ["ceiling"]),
        ("no-shift-groups", ("--pool", "subject"), "subject", []),
    ],
)
def test_a_drug_that_moves_nothing_gives_no_shift(name, options, sample, free):
    found = analysed(CASES / f"{name}.csv", "--by", "drug", *options)
    ((fit,), (shift,)) = found["fits"], found["shifts"]
    assert (fit["sample"], fit["free"]) == (sample, free)
    assert [(g["subjects"], g["design"]) for g in found["groups"]] == [(12, "between")] * bool(
        options
    )
    for entry, measure in product([shift, *found["groups"]], ("log10_fhm", "log10_pe")):
        assert entry[measure][0] < 0 < entry[measure][2]
    if free:
        assert [c["ceiling"] for c in found["conditions"]] == pytest.approx([0.9, 0.75], abs=0.02)


def test_the_linear_step_is_close_to_refitting_without_each_session(tmp_path):
    pes = {"": (11, 13, 12, 12.5, 11.5), "drug": (14, 17, 15.5, 15)}
    days = [day("r", f"{d}{n}", d, pe=pe) for d, own in pes.items() for n, pe in enumerate(own)]
    trials = read_observations([path := table(tmp_path, days)])

    def shift(rows):
        hz, price_s, dosed = rows["frequency_hz"], rows["price_s"], rows["drug"] != ""

        def misses(p):
            places = np.where(dosed, p[2], p[0]), np.where(dosed, p[3], p[1])
            return height(hz, price_s, *places, *p[4:]) - rows["time_allocation"]

        best = least_squares(misses, [60, 12, 60, 12, 3, 4, 0.1, 0.9]).x
        return log10(best[3] / best[1])

    whole, pseudovalues = shift(trials), []
    for drug, own in pes.items():
        without = [shift(trials[trials["session"] != f"{drug}{n}"]) for n in range(len(own))]
        pseudovalues.append((len(own) - 1) * np.array(without))
    reach = np.ptp(stats.ttest_ind(*pseudovalues, equal_var=False).confidence_interval()) / 2
    found = studied(path).fits[0].conditions[1].log10_pe_shift
    assert found == pytest.approx((whole - reach, whole, whole + reach), abs=0.002)


def test_drift_that_both_probabilities_share_does_not_widen_their_shift(tmp_path):
    days = [day("r", n, p=p, pe=p * pe) for n, pe in enumerate((9, 11, 13, 16)) for p in (1, 0.5)]
    certain, risky = studied(table(tmp_path, days), by=[]).fits[0].conditions
    assert np.ptp(np.log10(certain.pe_s.interval)) > 0.2
    low, _, high = risky.log10_pe_shift
    assert low < log10(0.5) < high < low + np.ptp(np.log10(certain.pe_s.interval)) / 2


def test_one_session_of_a_drug_gives_a_shift_but_no_interval(tmp_path):
    path = table(tmp_path, [day("r", 1), day("r", 2), day("r", 3, "drug", pe=24)])
    found = analysed(path, "--by", "drug")
    assert found["shifts"][0]["log10_pe"] == [None, pytest.approx(log10(2), abs=0.03), None]
    assert "until each side has two sessions" in found["fits"][0]["messages"][0]


@pytest.mark.parametrize(
    ("change", "free"),
    [({"floor": 0.3}, ("floor",)), ({"a": 1.5}, ("a", "g")), ({"pe": 18}, ())],
)
def test_the_part_of_the_shape_that_a_drug_changes_is_set_free(tmp_path, change, free):
    days = [*(day("r", n) for n in range(3)), *(day("r", n, "x", **change) for n in range(3, 6))]
    (fit,) = studied(table(tmp_path, days)).fits
    assert fit.free == free
    truth = log10(change.get("pe", 12) / 12)
    low, _, high = fit.conditions[1].log10_pe_shift
    assert low < truth < high


def test_the_jacobian_of_a_free_shape_is_the_derivative():
    surface = Surface(*POINTS.T, np.arange(len(POINTS)) % 2, True, [0, 1], [0, 1, 2, 3])
    at = np.array([[0.1, 0.9, 1.1, 1.3, 4, 2.4, 4.2, 2, 0.2, 0.7, 0.8, 1.5, 0.5, -0.6]])
    nudges = 1e-6 * np.eye(14)
    numeric = (surface.values(at + nudges) - surface.values(at - nudges)) / 2e-6
    assert surface(at)[1][0] == pytest.approx(numeric, abs=1e-7)


def test_a_day_with_the_lead_off_is_left_out_named_and_shown_too(tmp_path):
    days = [day("r", n, "drug" * (n % 2)) for n in range(6)]
    path = table(tmp_path, [*days, day("r", "loose", "drug", floor=0, ceiling=0.01)])
    found = analysed(path, "--by", "drug")
    (gone,) = found["left_out"]
    assert (gone["session"], gone["drug"], gone["reason"]) == (
        "loose",
        "drug",
        "almost no responding",
    )
    assert [c["trials"] for c in found["conditions"]] == [75, 75]
    assert [c["trials"] for c in found["with_left_out"]["conditions"]] == [75, 100]
    (tmp_path / "clean").mkdir()
    assert found["shifts"] == analysed(table(tmp_path / "clean", days), "--by", "drug")["shifts"]
    printed = command("analyze", "mountain", path, "--by", "drug").stdout
    assert all(words in printed for words in ("drug: 1", "loose", "With those sessions too"))
    command("report", path, "--by", "drug", "--out", tmp_path / "r.html")
    assert "almost no responding" in (tmp_path / "r.html").read_text()


def test_a_study_whose_every_session_is_left_out_says_so(tmp_path):
    found = analysed(table(tmp_path, [day("r", 1, floor=0, ceiling=0.01)]))
    assert (found["fits"], len(found["left_out"])) == ([], 1)


def test_a_session_with_a_fault_is_left_out_until_it_is_included(tmp_path):
    command("simulate", "triads", "--sessions", 3, "--seed", 1, "--data", tmp_path)
    log = sorted(tmp_path.rglob("events.tsv"))[1]
    log.write_text(log.read_text().replace("reason=complete", "reason=fault"))
    log.with_name("seal.json").unlink()
    (gone,) = analysed(tmp_path)["left_out"]
    assert (gone["session"], gone["reason"]) == (log.parent.name, "an apparatus fault")
    command("amend", log.parent, "--include", "--why", "it failed after the last trial")
    assert analysed(tmp_path)["left_out"] == []


def counterbalanced(folder, labels, pes=(15, 17, 20, 16)):
    days = [
        day(f"r{rat}", n, labels[(rat + n) % 2], current=300 + rat, pe=(12, pe)[(rat + n) % 2])
        for rat, pe in enumerate(pes)
        for n in range(4)
    ]
    return table(folder, days)


def test_counterbalanced_rats_share_one_reference_and_get_a_paired_test(tmp_path):
    found = analysed(counterbalanced(tmp_path, ("Saline", "cocaine")), "--by", "drug")
    assert [shift["from"]["drug"] for shift in found["shifts"]] == ["Saline"] * 4
    (group,), each = found["groups"], [shift["log10_pe"][1] for shift in found["shifts"]]
    assert each == pytest.approx(np.log10([15, 17, 20, 16]) - log10(12), abs=0.03)
    assert (group["drug"], group["subjects"], group["design"]) == ("cocaine", 4, "within")
    theirs = stats.ttest_1samp(each, 0)
    low, high = theirs.confidence_interval()
    assert group["log10_pe"] == pytest.approx([low, np.mean(each), high])
    assert group["log10_pe_test"]["p"] == pytest.approx(theirs.pvalue)


def test_with_no_obvious_control_the_reference_is_asked_for(tmp_path):
    path = counterbalanced(tmp_path, ("A", "B"))
    for asked in ([], ["C"]):
        with pytest.raises(InputError, match="--reference"):
            studied(path, reference=asked)
    found = analysed(path, "--by", "drug", "--reference", "b")
    assert all(entry["log10_pe"][1] < 0 for entry in found["shifts"] + found["groups"])


def test_a_rat_that_lacks_the_reference_has_no_shift_from_another_label(tmp_path):
    labels = {"r1": ("vehicle", "low"), "r2": ("high", "low")}
    days = [day(rat, n, own[n % 2]) for rat, own in labels.items() for n in range(4)]
    assert [s["subject"] for s in analysed(table(tmp_path, days), "--by", "drug")["shifts"]] == [
        "r1"
    ]


def test_subjective_probability_is_each_rats_ratio_of_pe_over_all_phases(tmp_path):
    weights = {"r1": (0.4, 0.4), "r2": (0.4, 0.625), "r3": (0.6, 0.6)}
    days = [
        day(rat, phase, phase=phase, p=p, noise=0, pe=10 * phase * (weight if p < 1 else 1))
        for rat, own in weights.items()
        for phase, weight in enumerate(own, 1)
        for p in (1, 0.5)
    ]
    found = analysed(path := table(tmp_path, days), "--resamples", 40)
    assert [(g["phase"], g["probability"]) for g in found["groups"]] == [(1, 0.5), (2, 0.5)]
    (risk,) = found["subjective_probability"]
    assert risk["by_subject"] == pytest.approx({"r1": 0.4, "r2": 0.5, "r3": 0.6}, abs=1e-3)
    reach = 4.303 * 0.1 / 3**0.5
    assert risk["subjective"] == pytest.approx([0.5 - reach, 0.5, 0.5 + reach], abs=1e-3)
    command("report", path, "--resamples", 40, "--out", tmp_path / "r.html")
    assert "Subjective probability" in (tmp_path / "r.html").read_text()


def test_one_pooled_rat_a_side_is_no_sample_however_many_sessions_it_has(tmp_path):
    days = [day(rat, n, rat[1:], pe=pe) for rat, pe in (("a", 12), ("bx", 18)) for n in range(4)]
    (shift,) = analysed(table(tmp_path, days), "--by", "drug", "--pool", "subject")["shifts"]
    assert shift["log10_pe"][::2] == [None, None]


def test_a_rat_with_no_estimate_is_named_across_rats(tmp_path):
    rats = {"a": {}, "b": {}, "flat": {"floor": 0.5, "ceiling": 0.52}}
    days = [day(rat, n, "x" * (n % 2), **own) for rat, own in rats.items() for n in range(4)]
    path = table(tmp_path, [*days, day("other", 1, "y")])
    group = analysed(path, "--by", "drug")["groups"][0]
    assert (group["drug"], group["subjects"], group["log10_pe_not_used"]) == ("x", 2, ["flat"])


def test_a_day_with_the_lead_off_is_found_where_each_phase_counts_its_days_afresh(tmp_path):
    days = [day("r", n, phase=phase) for n, phase in ((1, 1), (2, 1), (1, 2), (3, 2))]
    path = table(tmp_path, [*days, day("r", 2, phase=2, floor=0, ceiling=0.01)])
    study = studied(path, by=["phase"])
    assert [(gone.phase, gone.session) for gone in study.left_out] == [(2, "2")]
    assert [len(c.trials) for c in study.fits[0].conditions] == [50, 50]


def test_labels_that_never_share_a_fit_say_how_to_compare_them(tmp_path):
    days = [day("r", n, "x" * (n // 2), phase=1 + n // 2, current=400 + n // 2) for n in range(4)]
    path = table(tmp_path, days)
    assert studied(path).fits[-1].messages[0].endswith("add --pool phase --pool current")
    (fit,) = studied(path, pool=["phase", "current_ua"]).fits
    assert fit.conditions[1].log10_pe_shift and not fit.messages


def test_a_keen_rat_that_reaches_its_cap_is_not_left_out(tmp_path):
    text = f"{SUBJECT}max_charge: 900 uC\n"
    subject, data = write(tmp_path / "keen.yaml", text), tmp_path / "data"
    command("simulate", "triads", "--subject", subject, "--seed", 1, "--data", data)
    (log,) = data.rglob("events.tsv")
    assert "reason=fault" in log.read_text() and "charge_cap" in log.read_text()
    trials = read_observations([data])
    assert len(trials) and not trials["fault"].any()
