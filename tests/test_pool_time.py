"""Steering a job and looking ahead, by example. test_pool_time_model.py holds the same calls to a model."""

import copy
import math
import pickle
from unittest import mock

import pytest
from pool_support import in_racks, jobspec, jobspec_of, marked_down, resource, site, vertices

import rspec
from rspec._pool.order import NodeOrder

RACKED = in_racks([range(4), range(4, 8)], 2)


def whole(nodes, duration=60, **system):
    return jobspec(nodes, exclusive=True, duration=duration, **system)


def refusal(kind, call, *arguments, **options):
    with pytest.raises(kind) as raised:
        call(*arguments, **options)
    assert type(raised.value) is kind
    return raised.value


@pytest.mark.parametrize("order", [[6, 7], (7, 6), "6-7", rspec.IdSet("6-7"), {6, 7}, range(7, 0, -1), [99, 6, 6, 7]])
def test_an_order_is_any_collection_of_ranks(order):
    assert str(rspec.Pool(RACKED).allocate(1, whole(2), order=order).ranks) == "6-7"


def test_ranks_may_come_from_an_iterator_or_from_a_list_that_has_changed_since():
    pool, ranks = rspec.Pool(RACKED), [5]
    assert str(pool.allocate(1, jobspec(), order=ranks, within=ranks).ranks) == "5"
    ranks[:] = [3]
    assert str(pool.allocate(2, jobspec(), order=ranks).ranks) == "3"
    assert str(pool.allocate(3, jobspec(), within=ranks).ranks) == "3"
    assert str(pool.allocate(4, jobspec(), order=reversed(range(8)), within=iter([1, 2])).ranks) == "2"
    assert not pool.fits(jobspec(), within=[])


def test_the_last_slots_go_to_the_best_of_the_ranks_that_are_left():
    pool = rspec.Pool(RACKED)
    pool.allocate(1, jobspec(), within="7")
    assert str(pool.allocate(2, jobspec(slots=3), order=[7, 5, 2]).ranks) == "5,7"


def test_racks_with_too_few_nodes_are_not_looked_at_one_by_one():
    pool = rspec.Pool(in_racks([range(start, start + 3) for start in range(0, 30, 3)], 1))
    with mock.patch.object(NodeOrder, "states", autospec=True, side_effect=NodeOrder.states) as look:
        R = pool.allocate(1, whole(3), together="rack", within=[*range(0, 27, 2), 27, 28, 29])
    assert (str(R.ranks), look.call_count) == ("27-29", 3)


def test_an_order_comes_before_the_sockets_and_the_policy_takes_the_rest():
    pool = rspec.Pool(site(3, sockets=2), policy="spread")
    pool.adopt({"id": 1, "R": rspec.build("oak[0-1]", "1-2")})
    assert str(pool.allocate(2, jobspec(2, cores=2), order=[1]).ranks) == "1-2"


@pytest.mark.parametrize(("policy", "ranks"), [("pack", "4-5"), ("first", "0-1")])
def test_the_policy_picks_the_rack(policy, ranks):
    pool = rspec.Pool(RACKED, policy=policy)
    pool.allocate(1, jobspec(), within="5")
    assert str(pool.allocate(2, jobspec(2), together="rack").ranks) == ranks


def test_a_rack_with_nodes_enough_but_no_ssd_is_passed_over():
    pool = rspec.Pool(marked_down(site(4, racks=2, rack_ssds=[100]), "/rack0/ssd0"))
    assert str(pool.allocate(1, jobspec(2, ssd=50), together="rack").ranks) == "2-3"


def test_what_was_short_is_in_fields_and_in_the_message():
    pool = rspec.Pool(site(4, racks=2), {"queues": {"batch": {}}})
    pool.mark_down("0")
    pool.reserve("repair", "0-2", 10, 20)
    wanted = jobspec(2, gpus=2, queue="batch", constraints={"ranks": ["0-3"]})
    busy = refusal(rspec.Busy, pool.allocate, 1, wanted, now=0, together="rack", within="0-3")

    for error in (pickle.loads(pickle.dumps(busy)), copy.copy(busy), busy):
        assert (error.resource, error.needed, error.found, error.queue) == ("node", 2, 1, "batch")
        assert (type(error), error.each, error.nodes_down, error.nodes_reserved) == (rspec.Busy, {"core": 1}, 1, 2)
        assert str(error) == (
            "the job needs 2 nodes with 1 free core each in one rack, but under its constraints and on the ranks "
            "given the best rack of queue batch has only 1 right now; 1 node is down; "
            "2 nodes are reserved before the job would end"
        )
    never = refusal(rspec.Unsatisfiable, pool.check, jobspec(slots=9, gpus=1, queue="batch"))
    assert (never.resource, never.needed, never.found, never.each) == ("slot", 9, 8, {"gpu": 1})


def test_resources_that_fit_only_one_at_a_time_count_as_one_slot():
    wanted = {"resources": [resource("slot", 2, resource("socket")), resource("slot", 1, resource("core"))]}
    error = refusal(rspec.Unsatisfiable, rspec.Pool(site(1, sockets=2)).check, wanted)
    assert (error.resource, error.needed, error.found) == ("slot", 1, 0)


def test_the_message_is_built_once_when_it_is_read_and_tells_of_the_time_of_the_refusal(monkeypatch):
    pool, calls = rspec.Pool(RACKED), []
    pool.allocate(1, whole(7))
    monkeypatch.setattr("rspec._pool.errors.counted", lambda count, *nouns: calls.append(count) or "some")
    busy = refusal(rspec.Busy, pool.allocate, 2, whole(2))
    pool.release(1)
    assert not calls
    message = "the job needs some, but the inventory has only 1 idle right now"
    assert (busy.args, str(busy), repr(busy), calls) == ((message,), message, f"Busy({message!r})", [2])


def test_a_refusal_can_be_made_with_a_message_alone():
    error = pickle.loads(pickle.dumps(rspec.Unsatisfiable("no")))
    assert (str(error), error.args, error.needed, str(rspec.Busy())) == ("no", ("no",), None, "")


def test_together_names_a_type_that_holds_nodes():
    pool = rspec.Pool(RACKED)
    error = refusal(rspec.Unsatisfiable, pool.allocate, 1, whole(1), together="rakc")
    assert str(error).endswith('but the inventory has none that holds nodes; did you mean "rack"?')
    assert not rspec.Pool(RACKED.without_graph()).fits(whole(1), together="rack")
    assert pool.fits(whole(8), together="cluster")


def test_together_may_be_a_socket():
    pool = rspec.Pool(site(1, sockets=2, cores=8))
    pool.allocate(1, jobspec(cores=2), now=0)
    R = pool.allocate(2, jobspec(slots=3), now=5, together="socket")
    assert {path.split("/")[3] for path in vertices(R, "core")} == {"socket1"}
    assert (pool.fits(jobspec(slots=3)), pool.earliest_start(jobspec(slots=3), 5, together="socket")) == (True, 60)
    refusal(rspec.Unsatisfiable, pool.check, jobspec(slots=5), together="socket")


def test_a_tree_is_steered_and_waits_like_any_job():
    pool = rspec.Pool(site(6, racks=3, sockets=2))
    sockets = jobspec_of(resource("slot", 3, resource("socket")), duration=100)
    rack = jobspec_of(resource("slot", 1, resource("rack", 1, resource("node"))), duration=300)
    assert str(pool.allocate(1, sockets, now=0, order=[3, 5], together="rack").ranks) == "2-3"
    assert str(pool.allocate(2, rack, now=0, within="2-5").ranks) in ("4", "4-5")
    pool.reserve("repair", "0", 50, 200)
    assert [pool.earliest_start(sockets, 0, within=ranks) for ranks in ("0-5", "0-1", "4-5")] == [0, 200, 300]
    assert [pool.earliest_start(whole(nodes, 10), 0) for nodes in (2, 4, 5)] == [0, 200, 300]


def test_a_job_that_is_never_placed_does_not_fit_but_a_malformed_one_is_an_error():
    pool = rspec.Pool(RACKED, {"queues": {"batch": {}}})
    assert not pool.fits(whole(1, queue="gone"))
    refusal(rspec.Unsatisfiable, pool.earliest_start, whole(1, queue="gone"))
    refusal(rspec.Error, pool.fits, {})


def test_bad_arguments_are_named_and_change_nothing():
    pool = rspec.Pool(RACKED)
    pool.allocate(1, whole(1), now=100)
    before = pickle.dumps(pool)
    for words, call in [
        ("together must", lambda: pool.allocate(2, whole(1), together=True)),
        ("not an idset", lambda: pool.allocate(2, whole(1), within="oak1")),
        ("order has", lambda: pool.allocate(2, whole(1), order=[3, -1])),
        ("now must", lambda: pool.fits(whole(1), now=-1)),
        ("now must", lambda: pool.earliest_start(whole(1), now="soon")),
        ("holds no resources", lambda: pool.set_expiration(2, 500)),
        ("not after starttime", lambda: pool.set_expiration(1, 100)),
        ("seconds must", lambda: pool.set_expiration(1, True)),
        ("not after start", lambda: pool.reserve("a", "0", 5, 5)),
        ("start must", lambda: pool.reserve("a", "0", math.nan, 5)),
        ("end must", lambda: pool.reserve("a", "0", 5, None)),
        ('no reservation named "a"', lambda: pool.unreserve("a")),
        ('as far as "/cluster0/rack1"', lambda: pool.mark_down(path="/cluster0/rack1/oak0")),
        ("no vertex has that path$", lambda: pool.mark_down(path="rack1")),
        ("path must", lambda: pool.mark_down(path=3)),
        ("has no graph", lambda: rspec.Pool(RACKED.without_graph()).mark_up(path="/cluster0")),
    ]:
        with pytest.raises(rspec.Error, match=words):
            call()
    refusal(TypeError, pool.mark_down)
    refusal(TypeError, pool.mark_down, "0", path="/cluster0")
    assert pickle.dumps(pool) == before


def test_a_job_may_start_at_0():
    R = rspec.Pool(RACKED).allocate(1, whole(1), now=0)
    assert (R.starttime, rspec.loads(rspec.dumps(R)).starttime, R.expiration) == (0, 0, 60)
    assert hash(R) == hash(R.replace(starttime=None))
    assert rspec.build("oak0", "0", starttime=0, expiration=60).starttime is None


@pytest.mark.parametrize(("seconds", "expiration"), [(900, 900), (None, rspec.NO_LIMIT), (1e300, rspec.NO_LIMIT)])
def test_a_new_expiration_is_in_the_jobs_R_and_not_in_an_earlier_copy(seconds, expiration):
    pool = rspec.Pool(RACKED)
    R = pool.allocate(1, whole(3), now=0)
    pool.release(1, "0")
    earlier = pool.copy()
    pool.set_expiration("f2", seconds)
    assert R.release("0").replace(expiration=expiration) == pool.jobs[1].R
    assert (earlier.jobs[1].R.expiration, earlier.earliest_start(whole(8), now=0)) == (60, 60)


def test_a_reservation_may_last_for_ever_and_belongs_to_one_pool():
    pool = rspec.Pool(RACKED)
    earlier = pool.copy()
    pool.reserve("kept", "7-99", 100, math.inf)
    assert (pool.reservations, earlier.reservations) == ({"kept": (rspec.IdSet("7"), 100, rspec.NO_LIMIT)}, {})
    assert [pool.earliest_start(whole(8), now=now) for now in (40, 41)] == [40, None]


def test_ssds_come_up_one_by_one_and_stay_so_in_a_pickle():
    pool = rspec.Pool(marked_down(site(4, racks=2, rack_ssds=[100, 100]), "/ssd0", "/ssd1"))
    earlier = pool.copy()
    assert pool.earliest_start(jobspec(ssd=100)) is None
    pool.mark_up(path="/cluster0/rack1/ssd1/")
    for each in (pickle.loads(pickle.dumps(pool)), pool):
        assert vertices(each.allocate(1, jobspec(ssd=100), now=0), "ssd") == ["/cluster0/rack1/ssd1"]
        assert each.earliest_start(jobspec(ssd=100), now=0) == 60
    assert not earlier.fits(jobspec(ssd=100))


def test_a_rack_and_its_nodes_have_marks_of_their_own():
    pool = rspec.Pool(RACKED)
    pool.mark_down(path="/cluster0/rack1")
    pool.mark_down(path="/cluster0/rack1/oak5")
    pool.mark_up("4")
    assert str(pool.down) == "4-7"
    pool.mark_up(path="/cluster0/rack1")
    assert str(pool.down) == "5"
