"""Long hostlists and idsets are cut between ranges."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rspec
from rspec._ids.abridging import abridged

numbers = st.sets(st.integers(0, 3000), min_size=1, max_size=40).map(sorted)


def kept_and_left(text):
    kept, _, left = text.partition(" and ")
    return kept, int(left.removesuffix(" more").replace(",", "") or 0)


@pytest.mark.parametrize(
    ("text", "width", "short"),
    [
        ("elm[1-4]", 8, "elm[1-4]"),
        ("elm[1001-9999]", 5, "elm[1001-9999]"),
        ("elm[1001,1003,1005-9004]", 5, "elm1001 and 8,001 more"),
        ("a[01-02,04,06,08,10,12,14]-ib,login", 26, "a[01-02,04]-ib and 6 more"),
        ("login,a[1-2],mgmt,b[10,12,14,16,18]", 28, "login,a[1-2],mgmt and 5 more"),
        ("0-3,8,10-19,21,23,25", 17, "0-3,8 and 13 more"),
        ("1,3,5", 3, "1,3,5"),
        ("a\x1b,b[,c],dddddddddddddddddddddd", 14, "a\\u001b and 3 more"),
    ],
)
def test_examples(text, width, short):
    assert abridged(text, width) == short


def test_what_is_no_name_is_still_short():
    assert len(abridged("x" * 5000)) < 300


@given(st.lists(st.tuples(st.sampled_from(["elm{}", "x{:04}-ib", "r1n{}", "login"]), numbers)), st.integers(1, 80))
def test_hosts_shown_are_the_first_and_the_rest_are_counted(families, width):
    hosts = [form.format(number) for form, some in families for number in some]
    kept, left = kept_and_left(abridged(str(rspec.Hostlist(hosts)), width))
    assert list(rspec.Hostlist(kept)) == hosts[: len(hosts) - left]


@given(numbers, st.integers(25, 80))
def test_ids_shown_are_the_first_and_the_rest_are_counted(ids, width):
    text = abridged(str(rspec.IdSet(ids)), width)
    kept, left = kept_and_left(text)
    assert list(rspec.IdSet(kept)) == ids[: len(ids) - left]
    assert len(text) <= width
