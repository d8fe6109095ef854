"""Fluxion's `resource-query` loads the graphs that rspec makes and edits, and finds in them what R_lite says."""

import json
import shutil
import subprocess

import pytest
from cluster import PATIENCE_SECONDS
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
def query(program, tmp_path):
    """Load a graph, run commands on files of JSON, and return the last R that is printed."""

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
        return json.loads([line for line in done.stdout.splitlines() if line.startswith("{")][-1])

    return run


@pytest.mark.parametrize("name", GRAPHS)
def test_it_finds_the_resources_of_R_lite_in_the_graph(query, name):
    R = GRAPHS[name]()
    assert plain(query(R, ["find status=up"])) == plain(R)


@pytest.mark.parametrize("name", GRAPHS)
def test_it_matches_a_job_on_every_node(query, name):
    R = GRAPHS[name]()
    slot = {"type": "slot", "count": 1, "label": "task", "with": [{"type": "core", "count": 1}]}
    jobspec = {
        "version": 1,
        "resources": [{"type": "node", "count": R.nnodes, "with": [slot]}],
        "tasks": [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"duration": 60}},
    }
    matched = rspec.from_dict(query(R, ["match allocate jobspec"], jobspec=jobspec))
    assert (matched.nodelist, matched.ncores, matched.issubset(R)) == (R.nodelist, R.nnodes, True)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("name", GRAPHS)
def test_it_adopts_what_allocate_cuts_and_release_leaves(query, name, exclusive):
    R = GRAPHS[name]()
    job = R.allocate(R, exclusive=exclusive).release([min(R.ranks)])
    adopted = query(R, ["update allocate jgf job 1 0 60"], job=job.scheduling)
    assert plain(adopted) == plain(job)
