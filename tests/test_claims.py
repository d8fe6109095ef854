"""The pool, plain recovery and the prediction agree on what jobs hold, and on where they conflict."""

from contextlib import suppress
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pool_support import atoms, jobspec, site, vertices

import rspec

NOW = 1_800_000_000
TIMES = {"starttime": NOW, "expiration": NOW + 60}

machines = st.builds(
    site,
    st.sampled_from([2, 4]),
    racks=st.sampled_from([0, 2]),
    sockets=st.sampled_from([0, 2]),
    memory=st.integers(0, 2),
    ssds=st.sampled_from([(), (10,)]),
    rack_ssds=st.sampled_from([(), (10, 10)]),
)
jobspecs = st.builds(
    jobspec,
    nodes=st.integers(1, 2),
    gpus=st.sampled_from([0, 0, 1]),
    memory=st.sampled_from([0, 8]),
    ssd=st.sampled_from([0, 0, 10]),
    exclusive=st.sampled_from([False, False, False, True]),
)


def path_of(vertex):
    return vertex["metadata"]["paths"]["containment"]


def job_on(inventory, rank, core, *exclusive, graph=True):
    """A job with one core. It also holds the vertices at the paths in `exclusive`, which may be above that core."""
    part = inventory & rspec.build(f"oak{rank}", str(core), ranks=str(rank))
    R = inventory.allocate(part, scheduling=graph, **TIMES)
    if not graph:
        return R
    whole, held = inventory.scheduling["graph"], [*vertices(R, "core"), *exclusive]
    nodes = [
        {**vertex, "metadata": {**vertex["metadata"], "exclusive": path_of(vertex) in held}}
        for vertex in whole["nodes"]
        if any(f"{path}/".startswith(f"{path_of(vertex)}/") for path in held)
    ]
    edges = [edge for edge in whole["edges"] if edge["target"] in {vertex["id"] for vertex in nodes}]
    return R.replace(scheduling={"graph": {"nodes": nodes, "edges": edges}})


@st.composite
def machines_with_jobs(draw):
    """Each job is placed as if it were alone: by a pool of its own, or on one core with something more."""
    inventory, jobs = draw(machines), []
    for _ in range(draw(st.integers(2, 4))):
        rank, core = draw(st.integers(0, inventory.nnodes - 1)), draw(st.integers(0, 3))
        R = job_on(inventory, rank, core)
        (own,) = vertices(R, "core")
        nearby = [
            path
            for path in vertices(inventory, "node", "socket", "memory", "ssd")
            if f"/oak{rank}/" in f"{path}/" or "oak" not in path
            if "socket" not in path.rpartition("/")[2] or own.startswith(path)
        ]
        if draw(st.booleans()):
            R = job_on(inventory, rank, core, *draw(st.lists(st.sampled_from(nearby), max_size=2)))
        else:
            pool = rspec.Pool(inventory)
            pool.mark_down(range(rank))
            with suppress(rspec.Busy, rspec.Unsatisfiable):
                R = pool.allocate(1, draw(jobspecs), now=NOW, scheduling=draw(st.sampled_from([True, "shorthand"])))
        jobs.append(R)
    return inventory, jobs


def in_conflict(one, other):
    """The plain definition: they have a core or GPU in common, or one uses a vertex that the other holds."""

    def used(R):
        return {path_of(vertex): vertex["metadata"].get("exclusive") for vertex in R.scheduling["graph"]["nodes"]}

    ours, theirs = used(one), used(other)
    return bool(atoms(one) & atoms(other)) or any(ours[path] or theirs[path] for path in ours.keys() & theirs.keys())


def records_of(jobs):
    return [{"id": number, "R": R} for number, R in enumerate(jobs)]


def pool_with(inventory, jobs):
    pool = rspec.Pool(inventory)
    for record in records_of(jobs):
        pool.adopt(record)
    return pool


@given(machines_with_jobs())
def test_the_pool_recovery_and_the_prediction_agree_on_every_conflict(machine):
    inventory, jobs = machine
    pairs = [pair for pair in combinations(range(len(jobs)), 2) if in_conflict(jobs[pair[0]], jobs[pair[1]])]
    expected = sorted({number for pair in pairs for number in pair})
    plain = rspec.recover(records_of(jobs), inventory)
    predicted = rspec.recover(records_of(jobs), inventory, scheduler="fluxion")
    pooled = pool_with(inventory, jobs).state()
    for state in (plain, predicted, pooled):
        assert [(problem.job, problem.kind) for problem in state.problems] == [(job, "overlap") for job in expected]
    assert pooled.problems == plain.problems
    assert [job.id for job in predicted.unadoptable] == expected


@given(machines_with_jobs(), jobspecs)
def test_the_pool_grants_nothing_that_an_adopted_job_holds(machine, wanted):
    inventory, jobs = machine
    pool = pool_with(inventory, jobs)
    assert atoms(pool.free) == atoms(rspec.recover(records_of(jobs), inventory).free)
    with suppress(rspec.Busy, rspec.Unsatisfiable):
        for number in range(100, 120):
            R = pool.allocate(number, wanted, now=NOW)
            assert not any(in_conflict(R, job) for job in jobs)


MACHINE = site(2, racks=1, memory=2, rack_ssds=(10,))
OAK0, SSD = "/cluster0/rack0/oak0", "/cluster0/rack0/ssd0"
MEMORY = [f"{OAK0}/memory0", f"{OAK0}/memory1"]


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ((0, 0, MEMORY[0]), (0, 1, *MEMORY), MEMORY[0]),
        ((0, 0, *MEMORY), (0, 1, *MEMORY), f"{MEMORY[0]} (and 1 more)"),
        ((0, 0, SSD), (1, 0, SSD), SSD),
        ((0, 0, OAK0), (0, 1), "the exclusively held node oak0"),
        ((0, 0, "/cluster0/rack0"), (1, 0), "/cluster0/rack0"),
        ((0, 0, SSD), (0, 0, SSD), f"rank0/core0 on oak0 and {SSD}"),
    ],
)
def test_an_overlap_names_what_is_shared(one, other, shared):
    state = rspec.recover(records_of([job_on(MACHINE, *one), job_on(MACHINE, *other)]))
    assert [problem.message.partition(" with job")[0] for problem in state.problems] == [f"shares {shared}"] * 2


def test_jobs_beside_an_exclusive_one_conflict_with_it_and_not_with_each_other():
    jobs = [job_on(MACHINE, 0, 0, OAK0), job_on(MACHINE, 0, 1, graph=False), job_on(MACHINE, 0, 2, graph=False)]
    problems = rspec.recover(records_of(jobs)).problems
    assert [problem.message.count("job ") for problem in problems] == [2, 1, 1]


def test_nothing_is_free_on_a_node_that_a_job_holds_exclusively():
    assert str(rspec.recover(records_of([job_on(MACHINE, 0, 0, OAK0)]), MACHINE).free.ranks) == "1"


@pytest.mark.parametrize(
    ("held", "free_cores"),
    [("/cluster0/rack0/oak0/socket0", 14), ("/cluster0/rack0/oak0", 12), ("/cluster0/rack0", 8)],
)
def test_nothing_is_free_in_a_socket_or_rack_that_a_job_holds_exclusively(held, free_cores):
    inventory = site(4, racks=2, sockets=2)
    jobs = [job_on(inventory, 0, 0, held)]
    free = rspec.recover(records_of(jobs), inventory).free
    assert (free.ncores, free.ngpus) == (free_cores, free_cores // 2)
    assert atoms(free) == atoms(pool_with(inventory, jobs).free)


def test_the_rest_of_a_held_rack_is_shown_as_unused(tmp_path, cli):
    inventory = site(4, racks=2)
    (tmp_path / "R.json").write_text(rspec.dumps(inventory))
    (tmp_path / "1.json").write_text(rspec.dumps(job_on(inventory, 0, 0, "/cluster0/rack0")))
    rows = cli("recover", tmp_path / "1.json", "--inventory", tmp_path / "R.json").out.splitlines()
    (unused,) = [row for row in rows if row.startswith("Unused")]
    assert "1 node, 7 cores, 4 GPUs" in unused


def test_the_rest_of_a_held_rack_is_drawn_as_in_use():
    inventory = site(4, racks=2)
    state = rspec.recover(records_of([job_on(inventory, 0, 0, "/cluster0/rack0")]), inventory)
    picture = rspec.draw(inventory, "dot", state=state).decode()
    assert "oak[0-1]" in picture
    assert "excluded" not in picture


def test_a_released_rank_takes_its_node_and_memory_out_of_the_claim():
    first = {"id": 1, "R": rspec.Pool(MACHINE).allocate(1, jobspec(2, memory=8, exclusive=True), now=NOW)}
    second = {"id": 2, "R": job_on(MACHINE, 0, 0, MEMORY[0])}
    assert rspec.recover([{**first, "free": "0"}, second], MACHINE).problems == []
    assert len(rspec.recover([{**first, "free": "1"}, second], MACHINE).problems) == 2


def test_a_record_that_comes_twice_does_not_conflict_with_itself():
    record = {"id": 1, "R": job_on(MACHINE, 0, 0, OAK0, SSD)}
    assert [problem.kind for problem in rspec.recover([record, record]).problems] == ["duplicate-id"]


def test_a_site_gives_recovery_its_inventory_queues_and_exclusions():
    entries = [{"hosts": "oak[0-2]", "cores": "0-3"}]
    config = {"resource": {"config": entries, "exclude": "oak2"}, "queues": {"batch": {}}}
    loaded, records = rspec.load_site(config), records_of([job_on(MACHINE, 0, 0, graph=False)])
    for state in (rspec.recover(records, loaded), rspec.recover(records, config=loaded)):
        assert (list(state.queues), state.free.ncores) == (["batch"], 7)
    assert rspec.recover(records, config=config).free is None
