"""Fluxion's `resource-query` loads the graphs that rspec makes and edits, and finds in them what R_lite says."""

import json
import shutil
import subprocess

import pytest
from cluster import PATIENCE_SECONDS
from machines import four_domains
from pool_support import jobspec, marked_down, site
from support import plain, recorded

import rspec

OAKS = rspec.build(hosts="oak[1-4]", cores="0-3", gpus="0-1", properties={"ssd": "1-2"}).generate_graph()
ELMS = rspec.build(hosts="elm[08-09]", ranks="4-5", cores="0-7").generate_graph()
LOW_CORES = rspec.build(hosts="oak[1-4]", cores="0-1")

GRAPHS = {
    "generated": lambda: OAKS,
    "selected-and-reranked": lambda: OAKS.select(hosts="oak[2-4]").rerank("oak4,oak2,oak3"),
    "remapped": lambda: (OAKS - LOW_CORES).select(ranks="1,3").remap(),
    "union-of-nodes": lambda: OAKS | ELMS,
    "union-of-cores": lambda: (OAKS - LOW_CORES) | LOW_CORES.generate_graph(),
    "union-with-no-graph": lambda: OAKS | ELMS.without_graph(),
    "released": lambda: OAKS.allocate(OAKS, exclusive=True).release("0,2"),
    "fluxions-own-remapped": lambda: recorded("fluxion-rv1-job1").remap(),
}


@pytest.fixture(scope="module")
def program():
    found = shutil.which("resource-query")
    if not found and shutil.which("flux"):
        commands = subprocess.check_output(["flux", "env", "printenv", "FLUX_EXEC_PATH"], text=True).strip()
        found = shutil.which("flux-resource-query", path=commands) or shutil.which("resource-query", path=commands)
    return found or pytest.skip("Fluxion's resource-query is neither on PATH nor among flux's commands")


@pytest.fixture
def output(program, tmp_path):
    """Load a graph, run commands on files of JSON, and return what is printed."""

    def run(R, commands, **files):
        for name, value in {"graph": R.scheduling, **files}.items():
            (tmp_path / name).write_text(json.dumps(value))
        done = subprocess.run(
            [program, "--disable-prompt", "--load-format=jgf", "--load-file=graph", "--match-format=rv1_nosched"],
            input="\n".join([*commands, "quit\n"]),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.fixture
def query(output):
    """As `output`, but return the last R that is printed."""
    return lambda *arguments, **files: documents_in(output(*arguments, **files))[-1]


def documents_in(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("name", GRAPHS)
def test_it_finds_the_resources_of_R_lite_in_the_graph(query, name):
    R = GRAPHS[name]()
    assert plain(query(R, ["find status=up"])) == plain(R)


@pytest.mark.parametrize("name", GRAPHS)
def test_it_matches_a_job_on_every_node(query, name):
    R = GRAPHS[name]()
    matched = rspec.from_dict(query(R, ["match allocate jobspec"], jobspec=jobspec(R.nnodes)))
    assert (matched.nodelist, matched.ncores, matched.issubset(R)) == (R.nodelist, R.nnodes, True)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("name", GRAPHS)
def test_it_adopts_what_allocate_cuts_and_release_leaves(query, name, exclusive):
    R = GRAPHS[name]()
    job = R.allocate(R, exclusive=exclusive).release([min(R.ranks)])
    adopted = query(R, ["update allocate jgf job 1 0 60"], job=job.scheduling)
    assert plain(adopted) == plain(job)


CORE_JOBS = [
    *(jobspec(slots=slots) for slots in (4, 6, 7, 8, 9)),
    *(jobspec(2, slots=slots, exclusive=True) for slots in (1, 3, 4)),
]
OTHER_JOBS = [jobspec(2, gpus=1), jobspec(2, gpus=2), jobspec(2, ssd=100), jobspec(2, ssd=200)]


@pytest.mark.parametrize("racks", [0, 2])
@pytest.mark.parametrize("path", ["/cluster0", "/rack0", "/oak0", "/oak0/socket1", "/core0", "/gpu1", "/oak0/ssd0"])
def test_it_agrees_with_the_pool_on_what_is_down(output, racks, path):
    # With sockets, Fluxion refuses some slots of several kinds even when all is up.
    sockets, jobs = (2, CORE_JOBS) if "socket" in path else (0, CORE_JOBS + OTHER_JOBS)
    inventory = marked_down(site(2, racks=racks, sockets=sockets, ssds=[100, 100]), path)
    for wanted in jobs:
        printed = output(inventory, ["match satisfiability job", "match allocate job"], job=wanted)
        granted = [rspec.from_dict(R).ncores for R in documents_in(printed)]
        theirs = granted or ("Unsatisfiable" if "nsatisfiable" in printed else "Busy")
        try:
            ours = [rspec.Pool(inventory).allocate(1, wanted).ncores]
        except (rspec.Busy, rspec.Unsatisfiable) as refusal:
            ours = type(refusal).__name__
        assert ours == theirs, wanted["resources"]


@pytest.mark.parametrize("groups", [None, {"rack": 1}], ids=["flat", "racks"])
@pytest.mark.parametrize(("step", "jobs"), [(None, 4), (4, 16)])
def test_a_memory_step_lets_small_jobs_share_a_node(output, groups, step, jobs):
    R = rspec.add_topology(rspec.build("elm1", "0-15"), groups=groups, xml=four_domains(), memory_step=step)
    assert output(R, ["match allocate job"] * 17, job=jobspec(memory=8)).count("RESOURCES=ALLOCATED") == jobs
