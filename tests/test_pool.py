"""rspec.Pool. test_pool_model.py holds its placements to a model, and test_pool_jobspec.py has the jobspecs."""

import copy
import gc
import io
import itertools
import json
import pickle
import subprocess
import sys
import time
import tracemalloc

import pytest
from pool_support import atoms, jobspec, jobspec_of, resource, site, tree_pool, vertices
from support import ROOT

import rspec

QUEUES = {"queues": {"batch": {"requires": ["batch"]}, "debug": {"hosts": "oak3"}, "fast": {"parent": "batch"}}}


def oaks(**options):
    return rspec.build("oak[0-3]", "0-3", "0-1", **{"properties": {"batch": "0-2"}, **options})


def short(R):
    return repr(R).removeprefix("<Document ").partition(" on ")[0]


def refusal(kind, call, *arguments, **options):
    with pytest.raises(rspec.Error) as raised:
        call(*arguments, **options)
    assert type(raised.value) is kind
    return str(raised.value)


@pytest.mark.parametrize(("policy", "rank"), [("first", 0), ("pack", 2), ("spread", 1)])
def test_each_policy_picks_its_node(policy, rank):
    pool = rspec.Pool(oaks(), policy=policy)
    for held, cores in ((0, "0"), (2, "0-1"), (3, "0-2")):
        pool.adopt({"id": held, "R": rspec.build(f"oak{held}", cores, ranks=[held])})
    assert list(pool.allocate(9, jobspec(cores=2)).ranks) == [rank]


def test_ranks_and_ids_may_have_gaps_of_any_size():
    pool = rspec.Pool(rspec.build("oak[0-3]", "2,7-2000000000", ranks="5-6,8,2147483647"), policy="spread")
    assert short(pool.allocate(1, jobspec(4, cores=2))) == "rank[5-6,8,2147483647]/core[2,7]"
    pool.mark_down("6-9,2147483647")
    assert str(pool.down) == "6,8,2147483647"
    assert short(pool.allocate(2, jobspec(cores=10**9))) == "rank5/core[8-1000000007]"


def test_the_inventory_may_be_a_bare_scheduling_file():
    bare = rspec.load_scheduling(io.StringIO(json.dumps(site(racks=2).scheduling)))
    assert vertices(rspec.Pool(bare).allocate(1, jobspec()), "core") == ["/cluster0/rack0/oak0/core0"]


def test_an_empty_inventory_has_room_for_nothing():
    pool = rspec.Pool(oaks().select(ranks=""))
    refusal(rspec.Unsatisfiable, pool.allocate, 1, jobspec())
    assert (pool.free.nnodes, pool.down, pool.jobs) == (0, rspec.IdSet(), {})


def test_it_says_what_is_short():
    pool = rspec.Pool(oaks(), QUEUES)
    pool.allocate(1, jobspec(2, gpus=1, queue="batch"))

    def why(kind, **keys):
        return refusal(kind, pool.allocate, 2, jobspec(queue="batch", **keys)).removeprefix("the job needs ")

    assert why(rspec.Busy, nodes=3, gpus=2) == "3 nodes with 2 free GPUs each, but queue batch has only 1 right now"
    assert why(rspec.Busy, nodes=2, exclusive=True) == "2 whole nodes, but queue batch has only 1 idle right now"
    assert (
        why(rspec.Busy, slots=6, cores=2)
        == "6 slots with 2 free cores each, but queue batch has room for only 4 right now"
    )
    assert why(rspec.Unsatisfiable, nodes=4) == "4 nodes with 1 core each, but queue batch has only 3"
    assert why(rspec.Unsatisfiable, nodes=4, cores=2, exclusive=True) == "4 whole nodes, but queue batch has only 3"
    assert (
        why(rspec.Unsatisfiable, nodes=1, gpus=3, exclusive=True)
        == "1 whole node with 3 GPUs, but queue batch has none"
    )
    assert why(rspec.Unsatisfiable, nodes=1, cores=5, gpus=1) == "1 node with 5 cores, but queue batch has none"
    assert "under its constraints" in why(rspec.Unsatisfiable, constraints={"ranks": ["3"]})
    pool.mark_down("2")
    assert (
        why(rspec.Busy, nodes=3)
        == "3 nodes with 1 free core each, but queue batch has only 2 right now; 1 node is down"
    )


def test_a_job_is_in_its_own_queue_or_the_default():
    config = {**QUEUES, "policy": {"jobspec": {"defaults": {"system": {"queue": "debug"}}}}}
    pool = rspec.Pool(oaks(), config)
    default, virtual = pool.allocate(1, jobspec()), pool.allocate(2, jobspec(queue="fast"))

    assert (default.queue, str(default.nodelist), virtual.queue) == ("debug", "oak3", "fast")
    assert {name: [job.id for job in jobs] for name, jobs in pool.state().queues.items()} == {
        "batch": [2],
        "debug": [1],
    }
    assert pool.jobs[2] == rspec.Recovery(oaks(), config).add({"id": 2, "R": virtual})
    assert 'did you mean "batch"' in refusal(rspec.Unsatisfiable, pool.check, jobspec(queue="bacth"))
    assert "names no queue" in refusal(rspec.Unsatisfiable, rspec.Pool(oaks(), QUEUES).check, jobspec())
    assert rspec.Pool(oaks()).allocate(1, jobspec(queue="any")).queue == "any"


def test_R_keeps_the_properties_of_its_nodes_but_not_those_of_the_instance():
    pool = rspec.Pool(oaks(properties={"batch": "0-2", "+local": "1"}))
    R = pool.allocate(1, jobspec(constraints={"properties": ["+local"]}))
    assert R.properties == {"batch": rspec.IdSet("1")}


@pytest.mark.parametrize(
    ("duration", "inventory", "expiration"),
    [
        (60, None, 1060),
        (60, 1030, 1030),
        (0, 5000, 5000),
        (0, None, rspec.NO_LIMIT),
        (1e300, None, rspec.NO_LIMIT),
        (10**400, None, rspec.NO_LIMIT),
        (1e-20, None, 1001),
    ],
    ids=lambda value: str(value)[:8],
)
def test_expiration(duration, inventory, expiration):
    R = rspec.Pool(oaks(expiration=inventory)).allocate(1, jobspec(duration=duration), now=1000)
    assert (R.starttime, R.expiration) == (1000, expiration)


def test_an_expired_inventory_starts_no_job_until_it_is_extended():
    pool = rspec.Pool(oaks(expiration=1000))
    assert "expired" in refusal(rspec.Unsatisfiable, pool.allocate, 1, jobspec())
    assert "within a second" in refusal(rspec.Unsatisfiable, pool.allocate, 1, jobspec(), now=999.5)
    pool.expiration = None
    before = time.time()
    assert before <= pool.allocate(1, jobspec()).starttime <= time.time()


def test_a_call_that_raises_changes_nothing():
    pool = rspec.Pool(oaks().generate_graph())
    pool.allocate(1, jobspec(2))
    before = pool.state()
    for words, call in [
        ("already holds", lambda: pool.allocate(1, jobspec())),
        ("already holds", lambda: pool.allocate("f2", jobspec())),
        ("job_id must", lambda: pool.allocate(None, jobspec())),
        ("job_id must", lambda: pool.allocate(-1, jobspec())),
        ("now must", lambda: pool.allocate(2, jobspec(), now=float("nan"))),
        ("now must", lambda: pool.allocate(2, jobspec(), now=1.8e12)),
        ("scheduling must", lambda: pool.allocate(2, jobspec(), scheduling="short")),
        ("holds no resources", lambda: pool.release(2)),
        ("idset", lambda: pool.release(1, "0,oak1")),
        ("idset", lambda: pool.mark_down("all")),
        ("policy must", lambda: rspec.Pool(oaks(), policy="best")),
    ]:
        with pytest.raises(rspec.Error, match=words):
            call()
        assert (pool.state(), pool.down) == (before, rspec.IdSet())


def test_a_job_goes_with_its_last_rank():
    pool = rspec.Pool(oaks().generate_graph())
    R = pool.allocate(1, jobspec(3))
    earlier = pool.jobs
    pool.release(1, "0,3")
    assert R.release("0") == pool.jobs[1].R
    assert 1 in pool
    pool.release(1, "1-2")
    assert 1 not in pool
    assert (pool.jobs, atoms(pool.free), earlier[1].R) == ({}, atoms(oaks()), R)


def test_removed_ranks_make_a_job_unsatisfiable_and_down_ones_make_it_wait():
    pool = rspec.Pool(oaks())
    pool.allocate(1, jobspec())
    pool.mark_down("0")
    refusal(rspec.Busy, pool.allocate, 2, jobspec(4))
    pool.remove("0")
    pool.mark_up("0")
    refusal(rspec.Unsatisfiable, pool.allocate, 2, jobspec(4))
    assert short(pool.allocated) == "rank0/core0"
    pool.release(1)
    assert str(pool.free.ranks) == "1-3"


def test_adopting_is_recovering_and_problems_leave_with_their_jobs():
    config = {**QUEUES, "resource": {"exclude": "oak0"}}
    records = [
        {"id": 1, "R": rspec.build("oak[0-1]", "0-1"), "priority": 20},
        {"id": 2, "R": rspec.build("oak[1-2]", "1-9", ranks="1-2", queue="gone"), "free": "2"},
        {"id": 1, "R": rspec.build("oak3", "0", ranks="3")},
        {"id": 3, "R": "{"},
        {"id": 4, "R": rspec.build("elm9", "0", ranks="9", queue="batch")},
        {"R": rspec.build("oak3", "3", ranks="3")},
        None,
    ]
    pool, recovery = rspec.Pool(oaks(), config), rspec.Recovery(oaks(), config)

    assert list(map(pool.adopt, records)) == list(map(recovery.add, records))
    assert pool.state() == recovery.state()
    for job in pool.jobs:
        pool.release(job)
    assert {problem.job for problem in pool.state().problems} == {None}
    assert atoms(oaks().release("0")) - atoms(pool.free) == {(3, "core", 3)}


@pytest.mark.parametrize("duplicate", [rspec.Pool.copy, copy.copy, copy.deepcopy])
def test_a_copy_is_independent(duplicate):
    pool = rspec.Pool(oaks())
    pool.allocate(1, jobspec(4, exclusive=True))
    trial = duplicate(pool)
    trial.release(1)
    trial.allocate(2, jobspec())
    assert (list(pool.jobs), pool.free.nnodes, list(trial.jobs), trial.free.ncores) == ([1], 0, [2], 15)


def test_memory_follows_the_jobs_and_not_the_history():
    pool = rspec.Pool(rspec.build("oak[1-100000]", "0-95"))

    def used_after(jobs):
        for job in jobs:
            pool.allocate(job, jobspec(slots=1 + job % 5, constraints={"ranks": [f"{job}-99999"]}))
            pool.adopt({"id": job + 10**6, "R": rspec.build("elm0", "0")})
            pool.release(job)
            pool.release(job + 10**6)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = used_after(range(150)), used_after(range(150, 450))
    finally:
        tracemalloc.stop()
    assert late - early < 30_000
    assert late < 3_000_000


NUMA = {"socket": [{"numa": [{"cores": f"{n}-{n + 1}", "gpus": str(n // 2)} for n in (s, s + 2)]} for s in (0, 4)]}


def test_a_slot_keeps_to_the_finest_domain_that_has_room():
    pool = rspec.Pool(tree_pool("oak0", "0-7", "0-3", NUMA))
    asked = [{"cores": 1}, {"cores": 2, "gpus": 1}, {"cores": 3}, {"cores": 2}]
    got = [short(pool.allocate(job, jobspec(**keys))) for job, keys in enumerate(asked)]
    assert got == ["rank0/core0", "rank0/core[2-3],gpu1", "rank0/core[4-6]", "rank0/core[1,7]"]


@pytest.mark.parametrize("nodes", [None, 1])
def test_a_socket_on_another_node_comes_before_the_policy(nodes):
    pool = rspec.Pool(site(2, sockets=2))
    pool.adopt({"id": 1, "R": rspec.build("oak0", "1-2")})
    assert short(pool.allocate(2, jobspec(nodes, cores=2))) == "rank1/core[0-1]"
    assert short(pool.allocate(3, jobspec(nodes))) == "rank0/core0"


@pytest.mark.parametrize(
    "topo",
    [
        {"socket": [{"cores": "0-3"}, {"cores": "4-7"}], "gpus": "0-1"},
        {"numa": [{"cores": "0-3"}, {"cores": "0-3", "gpus": "0"}, {"cores": "4-7", "gpus": "1"}, {"cores": "4-7"}]},
    ],
    ids=["GPUs in no domain", "two domains on the same cores"],
)
def test_odd_topologies(topo):
    inventory = tree_pool("oak0", "0-7", "0-1", topo)
    R = rspec.Pool(inventory).allocate(1, jobspec(slots=2, cores=3, gpus=1))
    assert rspec.validate(R.to_dict(), role="job", inventory=inventory).ok
    assert short(R) == "rank0/core[0-2,4-6],gpu[0-1]"


def test_memory_comes_from_the_slots_socket():
    pool = rspec.Pool(site(1, sockets=2, memory=2))
    first, second = (pool.allocate(job, jobspec(memory=9)) for job in (1, 2))
    for R, socket in ((first, "socket0"), (second, "socket1")):
        assert [path.split("/")[3] for path in vertices(R, "core", "memory")] == [socket] * 3
    assert refusal(rspec.Busy, pool.allocate, 3, jobspec(memory=1)).startswith(
        "the job needs 1 slot with 1 GB of free m"
    )


@pytest.mark.parametrize(
    ("ssd", "numbers"),
    [
        ({"count": 100}, "1"),
        ({"count": 101}, "2"),
        ({"count": 1100}, "01"),
        ({"count": 1200}, "02"),
        ({"count": 1, "unit": "TiB"}, "01"),
    ],
)
def test_the_closest_ssds_are_granted(ssd, numbers):
    wanted = jobspec_of(resource("node", 1, resource("slot", 2, resource("core")), {"type": "ssd", **ssd}))
    R = rspec.Pool(site(1, ssds=[1000, 100, 500])).allocate(1, wanted)
    assert "".join(path[-1] for path in vertices(R, "ssd")) == numbers


def test_a_unit_that_does_not_convert_is_unsatisfiable():
    wanted = jobspec_of(resource("slot", 1, resource("core"), resource("ssd", unit="drives")))
    assert '"drives" does not convert' in refusal(rspec.Unsatisfiable, rspec.Pool(site(ssds=[1])).check, wanted)


def test_a_slot_of_a_node_and_its_racks_storage():
    pool = rspec.Pool(site(6, racks=2, rack_ssds=[100, 100]))
    node = resource("node", 1, resource("slot", 1, resource("core")))
    R = pool.allocate(1, jobspec_of(resource("slot", 3, node, resource("ssd", 100))))
    assert str(R.ranks) == "0-1,3"
    assert vertices(R, "ssd") == ["/cluster0/rack0/ssd0", "/cluster0/rack0/ssd1", "/cluster0/rack1/ssd0"]


@pytest.mark.parametrize("scheduling", [True, False, "shorthand"])
@pytest.mark.parametrize("first", [{"ssd": 100}, {"nodes": 1, "exclusive": True, "ssd": 100}], ids=["shared", "whole"])
@pytest.mark.parametrize("inventory", [site(1, ssds=[100]), site(2, racks=1, rack_ssds=[100])], ids=["node", "rack"])
def test_an_ssd_is_not_granted_again_after_a_reload(inventory, first, scheduling):
    R = rspec.Pool(inventory).allocate(1, jobspec(**first), scheduling=scheduling)
    pool = rspec.Pool(inventory)
    pool.adopt({"id": 1, "R": rspec.dumps(R)})
    refusal(rspec.Busy, pool.allocate, 2, jobspec(ssd=1))
    pool.release(1)
    assert len(vertices(pool.allocate(2, jobspec(ssd=1)), "ssd")) == 1


@pytest.mark.parametrize(("nodes", "writer"), [("0-3", "fluxion:jgf_shorthand"), ("0,2-3", None)])
def test_shorthand_is_written_only_where_fluxion_can_fill_it_in(nodes, writer):
    inventory = site(racks=2).select(ranks=nodes)
    R = rspec.Pool(inventory).allocate(1, jobspec(2, exclusive=True), scheduling="shorthand")
    assert (R.scheduling.get("writer"), len(vertices(R, "core"))) == (writer, 0 if writer else 8)
    assert not rspec.validate(R.to_dict(), role="job", inventory=inventory).findings


@pytest.mark.parametrize(("graph", "ids"), [(False, "0-2"), (True, "0")])
def test_other_children_of_r_lite_count_by_their_size_in_the_graph(graph, ids):
    data = site(1, memory=4).to_dict()
    data["execution"]["R_lite"][0]["children"]["memory"] = "0-3"
    inventory = rspec.from_dict(data)
    R = rspec.Pool(inventory if graph else inventory.without_graph()).allocate(1, jobspec(memory=3))
    assert R.to_dict()["execution"]["R_lite"][0]["children"] == {"core": "0", "memory": ids}


def test_a_pool_goes_on_from_a_pickle_that_names_nothing_private():
    config = {"queues": {"a": {}, "b": {}}, "policy": {"jobspec": {"defaults": {"system": {"queue": "b"}}}}}
    pool = rspec.Pool(site(4, racks=2, sockets=2, ssds=[100]), config, "spread")
    pool.expiration = 2000
    pool.allocate(1, jobspec(ssd=100), now=1000)
    pool.adopt({"id": 2})
    pool.mark_down("1")
    pool.remove("3")
    stored = pickle.dumps(pool)
    opened = pickle.loads(stored)
    assert (opened.state(), str(opened.down), b"rspec._" in stored) == (pool.state(), "1", False)
    wanted = jobspec(ssd=100, duration=0)
    assert opened.allocate(3, wanted, now=1000) == pool.allocate(3, wanted, now=1000)
    with pytest.raises(rspec.Busy):
        opened.allocate(4, wanted, now=1000)


def test_a_site_gives_the_inventory_the_exclusions_and_the_queues():
    config = {**QUEUES, "resource": {"config": [{"hosts": "oak[0-3]", "cores": "0-3"}], "exclude": "oak0"}}
    config["resource"]["config"].append({"hosts": "oak[0-2]", "properties": ["batch"]})
    pool = rspec.Pool(rspec.load_site(config))
    for each in (pickle.loads(pickle.dumps(pool)), pool):
        assert str(each.allocate(1, jobspec("1+", queue="batch")).nodelist) == "oak[1-2]"


@pytest.mark.parametrize(("megabytes", "vertex_count"), [(8000, 1), (8001, 2)])
def test_an_amount_in_another_unit_is_rounded_up(megabytes, vertex_count):
    wanted = jobspec_of(resource("slot", 1, resource("core"), resource("memory", megabytes, unit="MB")))
    assert len(vertices(rspec.Pool(site(1, memory=2)).allocate(1, wanted), "memory")) == vertex_count


def test_a_size_in_another_unit_is_rounded_down():
    data = site(1, ssds=[1, 1]).to_dict()
    data["scheduling"]["graph"]["nodes"][-1]["metadata"].update(size=2047, unit="MiB")
    pool = rspec.Pool(data)
    pool.check(jobspec(ssd=2))
    refusal(rspec.Unsatisfiable, pool.check, jobspec(ssd=3))


def test_a_job_that_has_a_node_or_a_socket_to_itself_holds_all_in_it():
    inventory = site(1, sockets=2)
    for kind, cores_left in (("node", 0), ("socket", 2)):
        R = rspec.Pool(inventory).allocate(1, jobspec()).to_dict()
        for vertex in R["scheduling"]["graph"]["nodes"]:
            if vertex["metadata"]["type"] == kind:
                vertex["metadata"]["exclusive"] = True
        pool = rspec.Pool(inventory)
        pool.adopt({"id": 1, "R": R})
        assert pool.free.ncores == cores_left
        pool.release(1)
        assert pool.free.ncores == 4


def is_interrupted(call, pool, steps):
    """Raise KeyboardInterrupt before the pool's own code runs a line or returns, after so many such steps."""
    countdown = itertools.count(steps, -1)

    def trace(frame, *_):
        if "_pool" not in frame.f_globals["__name__"].split("."):
            return None
        if next(countdown) == 0:
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call(pool)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
    return False


CHANGES = {
    "allocate": lambda pool: pool.allocate(2, jobspec(cores=2, ssd=1), now=1000),
    "adopt": lambda pool: pool.adopt({"id": 2, "R": rspec.build("oak[0-1]", "0-1")}),
    "release": lambda pool: pool.release(1),
    "release a rank": lambda pool: pool.release(1, "0"),
    "remove": lambda pool: pool.remove("1"),
}


# Python only reports an exception that is raised while it closes a generator.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", CHANGES)
def test_an_interrupted_call_takes_effect_wholly_or_not_at_all(name):
    def observed(pool):
        held = {job.id: atoms(job.R) for job in pool.jobs.values()}
        free = atoms(pool.free)
        return held, free, pool.down, vertices(pool.allocate(9, jobspec(ssd="1+")), "ssd")

    start = rspec.Pool(site(2, racks=1, rack_ssds=[1] * 4))
    start.allocate(1, jobspec(2, ssd=1))
    assert list(start.jobs) == [1]
    finished = start.copy()
    CHANGES[name](finished)
    outcomes = [observed(start.copy()), observed(finished)]
    for steps in itertools.count():
        pool = start.copy()
        if not is_interrupted(CHANGES[name], pool, steps):
            break
        assert observed(pool) in outcomes
    assert steps > 3


def test_pool_class_can_be_imported_without_flux_and_says_what_it_lacks():
    script = "import sys; sys.modules['flux'] = None; from rspec.flux import *; pool_class({})"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert "Error: pool_class needs Flux's Python bindings" in done.stderr.splitlines()[-1]


def test_slots_that_fit_no_domain_are_added_to_those_that_do():
    R = rspec.Pool(site(1, sockets=2, cores=6)).allocate(1, jobspec(slots=3, cores=2))
    assert (short(R), R.nslots) == ("rank0/core[0-5]", 3)


def test_a_slot_with_a_gpu_passes_over_a_socket_that_has_none_left():
    pool = rspec.Pool(site(1, sockets=2))
    got = [short(pool.allocate(job, jobspec(gpus=1))) for job in (1, 2)]
    assert got == ["rank0/core0,gpu0", "rank0/core2,gpu1"]


def test_a_rack_supplies_only_as_many_slots_as_its_ssds_cover():
    R = rspec.Pool(site(2, racks=1, rack_ssds=[100, 100])).allocate(1, jobspec(slots="1+", ssd=60))
    assert (R.nslots, len(vertices(R, "ssd"))) == (3, 2)


def test_a_core_that_three_jobs_hold_is_free_when_the_last_has_ended():
    pool = rspec.Pool(rspec.build("oak0", "0-1"))
    for job, cores in enumerate(["0-1", "0-1", "0"]):
        pool.adopt({"id": job, "R": rspec.build("oak0", cores)})
    free = []
    for job in (2, 0, 1):
        pool.release(job)
        free.append(pool.free.ncores)
    assert free == [0, 0, 2]


def test_each_of_several_slots_gets_its_several_nodes():
    pool, wanted = rspec.Pool(site(8)), jobspec_of(resource("slot", 3, resource("node", 2, resource("core"))))
    R = pool.allocate(1, wanted)
    assert (R.nnodes, R.nslots, pool.fits(wanted)) == (6, 3, False)


def test_a_type_is_no_amount_if_some_of_its_vertices_contain_others():
    one_socket_is_empty = site(1, sockets=3, cores=2)
    R = rspec.Pool(one_socket_is_empty).allocate(
        1, jobspec_of(resource("slot", 1, resource("core"), resource("socket")))
    )
    assert (R.ncores, R.ngpus) == (2, 1)
