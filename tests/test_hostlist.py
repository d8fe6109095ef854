import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain_hosts

import rspec
from rspec import Hostlist
from rspec._ids import ranges, runs
from rspec._ids.hostset import HostSet
from rspec.testing import hostlists


@st.composite
def expressions(draw):
    """Spellings that collide: digits beside brackets, several numbers, and mixed widths."""
    low = draw(st.sampled_from(["0", "1", "8", "01", "08", "10", "098", "99"]))
    inside = draw(st.sampled_from([low, f"{low}-{int(low) + 2}", f"{low}-{int(low) + 12},{low}"]))
    prefix = draw(st.sampled_from(["", "n", "n0", "n1", "n1c", "n10c"]))
    suffix = draw(st.sampled_from(["", "", "0", "c1", "c10"]))
    return draw(st.sampled_from([f"{prefix}[{inside}]{suffix}", f"{prefix}{low}{suffix}", "login"]))


spellings = st.lists(expressions(), max_size=5).map(",".join)


@given(spellings)
def test_text_is_read_as_flux_reads_it(text):
    assert list(Hostlist(text)) == plain_hosts(text)


@given(spellings)
def test_the_written_text_depends_on_the_names_alone(text):
    written = str(Hostlist(text))
    assert plain_hosts(written) == plain_hosts(text)
    assert str(Hostlist(plain_hosts(text))) == str(Hostlist(written)) == written


@given(spellings)
def test_written_brackets_mean_the_same_under_the_rfc(text):
    for inside in re.findall(r"\[(.*?)\]", str(Hostlist(text))):
        ids = re.split("[,-]", inside)
        width = len(ids[0]) if ids[0].startswith("0") else 1
        assert ids == [str(int(number)).zfill(width) for number in ids]


@given(hostlists(min_size=1), st.slices(16), st.data())
def test_it_is_a_sequence(hosts, part, data):
    names = list(hosts)
    name = data.draw(st.sampled_from(names))
    assert [hosts[i] for i in range(-len(hosts), len(hosts))] == names * 2
    assert list(hosts[part]) == names[part]
    assert (hosts.index(name), hosts.count(name)) == (names.index(name), names.count(name))
    assert name in hosts
    assert f"{name}x" not in hosts
    assert list(hosts + hosts) == names * 2
    assert hash(pickle.loads(pickle.dumps(hosts))) == hash(hosts)


@given(spellings.filter(bool), spellings)
def test_hosts_are_found_whatever_their_spelling(text, wanted):
    found = rspec.build(text, "0").select(hosts=wanted)
    assert list(found.ranks) == [rank for rank, name in enumerate(plain_hosts(text)) if name in plain_hosts(wanted)]


@given(spellings.filter(bool), st.randoms(use_true_random=False))
def test_any_order_of_the_hosts_can_be_the_ranks(text, random):
    names = plain_hosts(text)
    random.shuffle(names)
    assert list(rspec.build(text, "0").rerank(str(Hostlist(names))).nodelist) == names


@given(spellings.filter(bool))
def test_a_configuration_ranks_hosts_by_first_mention(text):
    R = rspec.from_config({"resource": {"config": [{"hosts": text, "cores": "0"}]}})
    assert list(R.nodelist) == list(dict.fromkeys(plain_hosts(text)))


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("a1-ib,a2-ib", "a[1-2]-ib"),
        ("oak3,oak1,oak2,oak2", "oak[3,1-2,2]"),
        ("elm08,elm09,elm10", "elm[08-10]"),
        ("oak9,oak10", "oak[9-10]"),
        ("oak[005,4,11]", "oak005,oak[4,11]"),
        ("x1c0,x2c0,x3c0", "x[1-3]c0"),
        ("corona1[16-17]", "corona[116-117]"),
        ("oak[7]", "oak7"),
        ("login,login", "login,login"),
    ],
)
def test_folding(text, folded):
    assert str(Hostlist(text)) == folded


def test_what_flux_would_refuse_is_split():
    assert str(Hostlist("n[0-1048577]")) == "n[0-1048575,1048576-1048577]"
    scattered = Hostlist(f"n{2 * i}" for i in range(10_300))
    assert [inside.count(",") + 1 for inside in re.findall(r"\[(.*?)\]", str(scattered))] == [10_240, 60]


def test_cost_follows_the_text():
    hosts = Hostlist("x[0-999999999]c0")
    assert (hosts[-1], hosts.index("x500000000c0")) == ("x999999999c0", 500_000_000)
    assert str(Hostlist("n[1-999999]0")) == "n[1-999999]0"
    assert list(rspec.build(hosts, "0").select(hosts="x7c0").ranks) == [7]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("oak[2-1]", "write 1-2"),
        ("oak[1", "do not pair up"),
        ("oak[]", "neither a number nor a range"),
        ("a[1]b[2]", "only one pair"),
        ("oak1 oak2", "a space"),
        ("caf\xe9", "U\\+00E9"),
        ("n[0-9999999999]", "too many"),
        ("n[1]c" + "4" * 19, "more than 18 digits"),
    ],
)
def test_a_refusal_names_the_cause(text, reason):
    with pytest.raises(rspec.Error, match=reason):
        Hostlist(text)


@given(spellings, spellings, st.booleans())
def test_a_set_of_hosts_finds_those_of_a_list_however_they_are_spelt(own, other, is_expected):
    hosts, wanted, asked = plain_hosts(own), plain_hosts(other), runs.parse(other)
    known = HostSet(runs.parse(own), likely=asked if is_expected else None)
    assert known.positions_in(asked) == ranges.from_ids(i for i, name in enumerate(wanted) if name in hosts)
    assert known.own_positions(asked) == ranges.from_ids(hosts.index(name) for name in wanted if name in hosts)
    assert known.all_own_positions(asked) == ranges.from_ids(i for i, name in enumerate(hosts) if name in wanted)


@pytest.mark.parametrize(
    ("asked", "positions"),
    [
        ("n[0-999999999]0", "5,15"),
        ("n[0-999999999]7", "12"),
        ("x[0-999999999]c2", "18,21"),
        ("x[0-999999999]1c2", "21"),
        ("x[0-999999999]c7,y[0-999999999]0", ""),
    ],
)
def test_a_list_too_long_to_spell_out_can_be_looked_up(asked, positions):
    known = HostSet(runs.parse("n[5-20],x3c[0-2],x11c[0-2]"))
    assert ranges.to_text(known.own_positions(runs.parse(asked))) == positions
