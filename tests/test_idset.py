import operator
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rspec
from rspec import IdSet
from rspec.testing import idsets

OPERATORS = [operator.or_, operator.and_, operator.sub, operator.xor]
RELATIONS = [operator.le, operator.lt, operator.ge, operator.gt, operator.eq]


@given(idsets(), idsets())
def test_algebra_agrees_with_plain_sets(left, right):
    for operation in OPERATORS:
        assert operation(left, right) == operation(set(left), right) == IdSet(operation(set(left), set(right)))
    for relation in RELATIONS:
        assert relation(left, right) == relation(set(left), set(right))
    assert left.isdisjoint(right) == set(left).isdisjoint(right)


@given(st.sets(st.integers(0, 40)))
def test_it_holds_what_it_was_given(ids):
    idset = IdSet(ids)
    assert (list(idset), len(idset), bool(idset)) == (sorted(ids), len(ids), bool(ids))
    assert {i for i in range(-1, 42) if i in idset} == ids
    assert IdSet(str(idset)) == pickle.loads(pickle.dumps(idset)) == idset


@given(st.text("0123456789,-[] ", max_size=14))
def test_any_text_is_read_or_refused(text):
    try:
        idset = IdSet(text)
    except rspec.Error:
        return
    assert IdSet(str(idset)) == idset


def test_the_text_is_the_shortest():
    assert str(IdSet("[0,1,2-3,5]")) == "0-3,5"
    assert list(IdSet("0-3,5").ranges()) == [range(4), range(5, 6)]


def test_cost_follows_the_text():
    assert len(IdSet("0-2147483647") - range(5, 2**31)) == 5


@pytest.mark.parametrize(
    ("ids", "reason"),
    [
        ("3-1", "write 1-3"),
        ("1-1", "write 1"),
        ("3,1", "1 comes after 3"),
        ("0-3,3", "3 comes after 3"),
        ("01", 'write "1"'),
        ("0, 1", "a space"),
        ("0\u20133", "U\\+2013"),
        ("1,", "comma"),
        ("1-2-3", "neither an id nor a range"),
        ("9" * 5000, "too large"),
        ([-1], "start at 0"),
        ([2**31], "too large"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_refusal_names_the_cause(ids, reason):
    with pytest.raises(rspec.Error, match=reason):
        IdSet(ids)


@pytest.mark.parametrize("ids", [4, b"0-3", [1.5], None])
def test_other_types_are_type_errors(ids):
    with pytest.raises(TypeError):
        IdSet(ids)


@given(st.integers(0, 3), st.sets(st.integers(0, 130), max_size=4))
def test_a_few_ids_are_taken_from_many_ranges(first, few):
    many = {i + first for i in range(120) if i % 4}
    assert IdSet(many) - few == IdSet(many - few)
