"""Operations on resources, against plain sets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document, plain, rules

import rspec
from rspec.testing import documents, idsets, parts


def items(R):
    return {(rank, host, child) for rank, (host, children, _) in plain(R).items() for child in children}


def labels(R):
    return {(rank, name) for rank, (_, _, names) in plain(R).items() for name in names}


@given(documents(), st.data())
def test_algebra_agrees_with_plain_sets(whole, data):
    left = whole & data.draw(parts(whole))
    right = data.draw(parts(whole))
    right = right.replace(properties={"ssd": right.ranks})
    assert items(left | right) == items(left) | items(right)
    assert items(left & right) == items(left) & items(right)
    assert items(left - right) == items(left) - items(right)
    assert left.issubset(right) == (items(left) <= items(right))
    assert left.isdisjoint(right) == items(left).isdisjoint(items(right))
    assert labels(left | right) == labels(left) | labels(right)
    for result in (left & right, left - right):
        assert labels(result) == {(rank, name) for rank, name in labels(left) if rank in result.ranks}
    for result in (left | right, left & right, left - right):
        assert rspec.dumps(rspec.from_dict(result.to_dict()).normalize()) == rspec.dumps(result)
        assert (result.queue, result.starttime) == (left.queue, left.starttime)


@given(documents(), idsets(max_id=20))
def test_select_and_release_take_whole_ranks(R, ranks):
    assert plain(R.select(ranks=ranks)) == {rank: node for rank, node in plain(R).items() if rank in ranks}
    assert plain(R.release(ranks)) == {rank: node for rank, node in plain(R).items() if rank not in ranks}


@given(documents())
def test_remap_numbers_ranks_and_cores_from_zero(R):
    def from_zero(children):
        cores = sum(kind == "core" for kind, _ in children)
        return {child for child in children if child[0] == "gpu"} | {("core", i) for i in range(cores)}

    nodes = [(host, from_zero(children), names) for host, children, names in plain(R).values()]
    assert plain(R.remap()) == dict(enumerate(nodes))


@given(documents(), st.data())
def test_rerank_moves_each_host_with_what_it_has(R, data):
    order = data.draw(st.permutations(list(R.nodelist)))
    waiting = list(plain(R).values())
    wanted = [waiting.pop([node[0] for node in waiting].index(host)) for host in order]
    assert plain(R.rerank(order)) == dict(enumerate(wanted))


@pytest.mark.parametrize(
    ("hosts", "reason"), [("oak1", "leaves out oak2"), ("oak[1-3]", "left for oak3"), ("oak[1,1]", "oak2.*oak1")]
)
def test_rerank_names_the_hosts_that_do_not_pair(hosts, reason):
    with pytest.raises(rspec.Error, match=reason):
        rspec.build("oak[1-2]", "0").rerank(hosts)


def test_one_rank_on_two_hosts_is_an_error_that_names_both():
    oak, elm = rspec.build("oak[1-3]", "0"), rspec.build("oak1,oak2,elm3", "1")
    for operation in (oak.__or__, oak.__and__, oak.__sub__, oak.issubset, oak.isdisjoint):
        with pytest.raises(rspec.Error, match=r"rank 2 is on oak3 .* elm3"):
            operation(elm)


def test_slots_go_when_resources_change():
    R = rspec.build("oak[1-2]", "0-1", nslots=2)
    assert [(R | R).nslots, R.remap().nslots, R.release("7").nslots] == [2, 2, 2]
    assert [R.release("0").nslots, (R - rspec.build("oak1", "0")).nslots] == [None, None]


def test_other_kinds_of_child_take_part():
    value = document()
    value["execution"]["R_lite"][0]["children"]["memory"] = "0-7"
    R = rspec.from_dict(value)
    value["execution"]["R_lite"][0]["children"]["memory"] = "2-3"
    assert (R - rspec.from_dict(value)).to_dict()["execution"]["R_lite"][0]["children"] == {"memory": "0-1,4-7"}


def test_cost_follows_the_text():
    R = rspec.build("oak[0-999999999]", "0-999999999", properties={"ssd": "5-999999999"})
    left = (R - rspec.build("oak7", "3", ranks="7")).select(constraint={"properties": ["ssd"]}).remap()
    assert left.ncores == (10**9 - 5) * 10**9 - 1


@given(st.lists(idsets(min_size=1), min_size=70, max_size=70), idsets())
def test_a_part_of_very_many_properties(sets, ranks):
    R = rspec.build("oak[0-63]", "0", properties={f"p{index}": held for index, held in enumerate(sets)})
    wanted = [(name, held & ranks) for name, held in R.properties.items() if held & ranks]
    assert list(R.select(ranks=ranks).properties.items()) == wanted


class TestConstraints:
    R = rspec.build("oak[0-3]", "0", properties={"ssd": "0-1", "big": "1-2"})

    @pytest.mark.parametrize(
        ("constraint", "ranks"),
        [
            ({}, "0-3"),
            ({"properties": ["ssd", "big"]}, "1"),
            ({"properties": ["^ssd"]}, "2-3"),
            ({"properties": ["unheard"]}, ""),
            ({"hostlist": ["oak[2-9]", "oak0"]}, "0,2-3"),
            ({"ranks": ["0", "3-9"]}, "0,3"),
            ({"or": [{"properties": ["ssd"]}, {"ranks": ["3"]}]}, "0-1,3"),
            ({"not": [{"properties": ["ssd"]}, {"properties": ["big"]}]}, "0,2-3"),
            ({"and": [{"not": [{"ranks": ["1"]}]}, {"properties": ["big"]}]}, "2"),
            ({"or": []}, "0-3"),
            ({"not": []}, ""),
        ],
        ids=str,
    )
    def test_matching(self, constraint, ranks):
        assert str(self.R.select(constraint=constraint).ranks) == ranks

    @pytest.mark.parametrize(
        ("constraint", "reason"),
        [
            ({"xor": []}, "no operator"),
            ({"and": [{"ranks": "0"}]}, "/and/0/ranks: .*array"),
            ({"ranks": ["3-1"]}, "not an idset"),
            ({"properties": [1]}, "/properties/0: .*string"),
            ({"properties": ["a|b"]}, "not a property"),
            ([], "an object"),
        ],
        ids=str,
    )
    def test_refusals(self, constraint, reason):
        with pytest.raises(rspec.Error, match=reason):
            self.R.select(constraint=constraint)


class TestAllocate:
    INVENTORY = rspec.build(
        "oak[0-3]", "0-3", properties={"+a": "0-3", "ssd": "1-2"}, queue="q", starttime=5, expiration=90
    )

    def test_a_job_inherits_properties_and_the_expiration(self):
        job = self.INVENTORY.allocate(rspec.build("oak[0-1]", "1", properties={"own": "0"}, queue="x"))
        assert job == rspec.build("oak[0-1]", "1", properties={"ssd": "1"}, expiration=90)

    def test_its_terms_are_set_and_checked(self):
        part = rspec.build("oak0", "0")
        job = self.INVENTORY.allocate(part, queue="b", starttime=7, expiration=rspec.NO_LIMIT, nslots=1)
        assert (job.queue, job.starttime, job.expiration, job.nslots, rules(job)) == ("b", 7, rspec.NO_LIMIT, 1, [])
        with pytest.raises(rspec.InvalidDocument, match="time-order"):
            self.INVENTORY.allocate(part, starttime=100)

    @pytest.mark.parametrize(
        ("part", "exclusive", "reason"),
        [
            (rspec.build("oak0", "3-4"), False, "lacks rank0/core4 on oak0"),
            (rspec.build("oak9", "0", ranks="9"), False, "lacks rank9"),
            (rspec.build("elm0", "0"), False, "elm0.*oak0"),
            (rspec.build("oak0", "0-1"), True, r"whole nodes.*core\[2-3\]"),
        ],
    )
    def test_refusals(self, part, exclusive, reason):
        with pytest.raises(rspec.Error, match=reason):
            self.INVENTORY.allocate(part, exclusive=exclusive)


@pytest.mark.parametrize(
    "part",
    [
        rspec.build("oak1", "3-4"),
        rspec.build("oak1", "0", "0"),
        rspec.build("oak[2-3]", "0-3", ranks="1-2"),
        rspec.build("oak[3-4]", "0", ranks="2-3"),
    ],
    ids=repr,
)
def test_allocate_grants_nothing_that_the_inventory_lacks(part):
    inventory = rspec.build("oak[1-2]", "0-3") | rspec.build("oak3", "0-1", ranks="2")
    with pytest.raises(rspec.Error, match="cannot allocate: the inventory lacks"):
        inventory.allocate(part)


def test_allocate_takes_attributes_beside_the_queue():
    R = rspec.build("oak1", "0")
    job = R.allocate(R, queue="batch", attributes={"system": {"scheduler": {"name": "mine"}}})
    assert job.attributes == {"system": {"scheduler": {"name": "mine"}, "queue": "batch"}}
    assert R.allocate(R, attributes={"system": {"queue": "debug"}}).queue == "debug"


def test_new_attributes_never_drop_the_queue_unnoticed():
    R = rspec.build("oak1", "0", queue="batch")
    assert R.replace(attributes={"site": 1}).attributes == {"site": 1, "system": {"queue": "batch"}}
    assert R.replace(attributes={"system": {"queue": "debug"}}).queue == "debug"
    assert R.replace(attributes={"site": 1}, queue=None).attributes == {"site": 1}
    with pytest.warns(UserWarning, match='also removes the queue "batch"'):
        assert R.replace(attributes=None).attributes is None


def test_properties_come_and_go_by_rank_or_by_host(cli):
    R = rspec.build("oak[1-4]", "0").generate_graph().with_properties([("ssd", "oak[2-3]"), ("ssd", [3])])
    assert (R.properties, rules(R)) == ({"ssd": rspec.IdSet("1-3")}, [])
    left = rspec.loads(cli("set-property", "--remove", "ssd:oak2", "big:0", stdin=rspec.dumps(R)).out)
    assert {name: str(ranks) for name, ranks in left.properties.items()} == {"ssd": "2-3", "big": "0"}
    assert R.without_properties({"ssd": None}) == rspec.build("oak[1-4]", "0").generate_graph()
    assert cli("decode", "-i", "oak[2-4]", "-x", "oak3", "--ranks", stdin=rspec.dumps(R)).out == "1,3\n"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["ssd:oak[2-9]"], "this R has no host oak[3-9]"),
        (["--remove", "sdd"], 'no rank has the property "sdd"'),
        (["--remove", "ssd:7"], "this R does not have rank 7"),
        ([":0"], "a property has no name"),
    ],
)
def test_a_property_that_cannot_be_set(cli, arguments, reason):
    text = rspec.dumps(rspec.build("oak[1-2]", "0", properties={"ssd": "0"}))
    assert reason in cli("set-property", *arguments, stdin=text, status=1).err


def test_documents_that_differ_in_hosts_or_properties_hash_apart():
    documents = [rspec.build(f"oak{i}", "0") for i in range(50)]
    documents += [rspec.build("oak1", "0", properties={f"p{i}": "0"}) for i in range(50)]
    assert len(set(map(hash, documents))) == 100
    assert hash(rspec.build("n1[0-1]", "0")) == hash(rspec.build(["n10", "n11"], "0"))


def test_verify_tells_what_is_missing_and_what_is_extra():
    outcome = rspec.verify(rspec.build("oak[1-2]", "0-3"), rspec.build("oak2", "1-4", ranks="1"))
    assert (bool(outcome), outcome.missing, outcome.extra) == (
        False,
        rspec.build("oak2", "0", ranks="1"),
        rspec.build("oak2", "4", ranks="1"),
    )
    assert rspec.verify(rspec.build("oak1", "0"), rspec.build("oak1", "0-1"))


def test_rerank_names_both_kinds_of_odd_host():
    with pytest.raises(rspec.Error) as caught:
        rspec.build("oak[1-3]", "0", ranks="4-6").rerank("elm7,oak[2-3]")
    assert str(caught.value).endswith("it leaves out oak1, and R has no rank left for elm7")


def test_one_slot_is_enough():
    assert rspec.build("oak1", "0", nslots=1).nslots == 1
    with pytest.raises(rspec.InvalidDocument, match="above 0"):
        rspec.build("oak1", "0", nslots=0)


def test_two_spellings_of_one_host_agree():
    assert (rspec.build("n[1]0", "0") | rspec.build("n10", "1")).ncores == 2
    with pytest.raises(rspec.Error, match="rank 1 is on n20 in one document and on n11"):
        rspec.build("n[1-2]0", "0") | rspec.build("n[10-11]", "1")


@pytest.mark.parametrize("first", range(4))
def test_hosts_that_agree_only_at_both_ends_conflict(first):
    ranks = range(first, first + 3)
    with pytest.raises(rspec.Error, match=f"rank {first + 1} is on"):
        rspec.build("n[1-3]", "0", ranks=ranks) | rspec.build("n1,m2,n3", "0", ranks=ranks)
