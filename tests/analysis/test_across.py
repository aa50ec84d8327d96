"""Results across rats, against SciPy's tests and hand calculation."""

from math import isnan, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from chamber.analysis.across import across, difference, holm, tables
from chamber.analysis.labels import reference_drug
from chamber.errors import InputError

SAMPLE = st.lists(st.integers(-99, 99), min_size=2, max_size=9, unique=True)


def rats(prefix, values):
    return {f"{prefix}{n}": value for n, value in enumerate(values)}


def agrees(ours, theirs):
    assert (ours.t, ours.freedom, ours.p) == pytest.approx((theirs[0], theirs.df, theirs[1]))
    assert ours.interval[::2] == pytest.approx(tuple(theirs.confidence_interval()))


@given(SAMPLE, SAMPLE)
def test_different_rats_get_welchs_test(drug, control):
    found = difference(rats("a", drug), rats("b", control))
    assert (found.design, found.subjects) == ("between", len(drug) + len(control))
    agrees(found.test, stats.ttest_ind(drug, control, equal_var=False))


@given(SAMPLE)
def test_the_same_rats_get_a_paired_test(changes):
    before = [100 * n for n in range(len(changes))]
    after = [a + b for a, b in zip(before, changes, strict=True)]
    found = difference(rats("a", after) | {"lost": 5, "unfitted": nan}, rats("a", before))
    assert (found.design, found.unused) == ("within", ("lost",))
    agrees(found.test, stats.ttest_rel(after, before))


def test_more_sessions_of_one_rat_are_not_more_rats():
    found = across([("a", "x", 1), ("a", "x", 3), ("a", "y", 7), ("b", "x", 4)], "x")
    assert found.values == {"x": {"a": 2, "b": 4}, "y": {"a": 7}}
    assert found.means["x"].interval == pytest.approx((3 - 12.706, 3, 3 + 12.706), abs=1e-3)
    assert isnan(found.differences["y"].test.p)
    assert list(tables("Pause", found))[1].rows[0][3] == "5 (no interval)"


def test_holm_by_hand():
    assert holm([0.04, nan, 0.01, 0.03]) == pytest.approx([0.06, nan, 0.03, 0.06], nan_ok=True)


def test_the_reference_is_no_label_or_else_the_control():
    assert reference_drug(["saline", None, "cocaine"]) == ""
    assert reference_drug(["cocaine", "Saline"]) == "Saline"
    for control in "Saline 1 mL/kg", "cocaine 0 mg/kg":
        assert reference_drug(["cocaine 5 mg/kg", control]) == control
    assert reference_drug(["cocaine 0 mg/kg", "saline"]) == "saline"
    assert reference_drug(["", "Low", "high"], "low") == "Low"
    for labels, asked in ((["a", "b"], None), (["saline", "vehicle"], None), (["a"], "b")):
        with pytest.raises(InputError, match="--reference"):
            reference_drug(labels, asked)
