"""The rows of a log."""

from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from chamber.events import line


@given(st.integers(-(10**6), 10**13), st.sampled_from([int, float]))
def test_a_rows_time_is_written_in_ms_with_three_decimals(time_us, kind):
    expected = f"{Decimal(time_us).scaleb(-3):f}\tnote\t\t\n"
    assert line(kind(time_us), "note", "", "") == expected
