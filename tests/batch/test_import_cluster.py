import json

import pytest

import rspec
from rspec import batch


def test_slurm(recorded_job):
    cluster = recorded_job("slurm/cluster")
    got = cluster.saved("slurm", "--hosts-from", "NodeName")
    # node03 counts cores as CPUs, and node10 keeps a core for the system.
    assert got.inventory.hosts[:6] == ["gpu1 0-7 0-3", "gpu2 0-7 0-3", *(f"node0{n} 0-7" for n in "123"), "node10 0-2"]
    assert got.inventory.scheduler == {"name": "slurm", "core_ids": "exact", "down": "r2n[1-2],real2"}
    assert (got.properties["secret"], got.properties["skylake"]) == ("r1n[1-2],r2n[1-2]", "node[01-03]")
    assert got.config["queues"]["gpu"] == {"requires": ["gpu"]}
    assert list(got.jobs) == [2, 3, 4, 5, 6, 7, 9, 13, 14, 15]
    assert (got.jobs[4], got.jobs[9]) == (["node03 0-1,4"], ["gpu2 4 0"])
    assert [(job.id, job.userid) for job in got.state.queues["secret"]] == [(6, 1001)]
    assert got.state.problems == []
    assert "suspended jobs are left out, since others may have their cores: 12" in got.inventory.err
    assert cluster.calls == ["scontrol -a show nodes", "scontrol -d -a show job %s"]


def test_without_save_the_jobs_are_not_asked_for(recorded_job):
    cluster = recorded_job("slurm/cluster")
    assert cluster.imported("slurm", "--cluster").R.nnodes == 12
    assert cluster.calls == ["scontrol -a show nodes"]


def test_jobs_and_down_nodes_go_by_host_name_too(recorded_job):
    got = recorded_job("slurm/cluster").saved("slurm", "--hosts-from", "NodeHostName")
    assert (got.jobs[6], got.inventory.scheduler["down"]) == (["vm-a1 0", "vm-b7 0"], "vm-c2,vm-d9,real2")
    assert got.state.problems == []


@pytest.mark.parametrize(
    ("state", "is_down"), [("IDLE+CLOUD+POWERED_DOWN", False), ("IDLE*", True), ("MIXED+DRAIN", True)]
)
def test_slurms_states(recorded_job, state, is_down):
    cluster = recorded_job("slurm/cluster")
    cluster.edit("scontrol-a", "State=MIXED", f"State={state}")
    assert ("gpu" in cluster.imported("slurm", "--cluster").scheduler["down"]) == is_down


def test_a_feature_never_adds_nodes_to_a_queue(recorded_job):
    cluster = recorded_job("slurm/cluster")
    cluster.edit("scontrol-a", "ActiveFeatures=broadwell", "ActiveFeatures=gpu,a&b")
    got = cluster.saved("slurm")
    assert [got.properties[name] for name in ("gpu", "feature-gpu", "a_b")] == ["gpu[1-2]", "node10", "node10"]
    assert 'the feature "gpu" becomes the property "feature-gpu"' in got.inventory.err


def test_oar(recorded_job):
    cluster = recorded_job("oar/cluster")
    got = cluster.saved("oar")
    assert got.inventory.hosts == ["node01 0-3", "node02 0-3", "node10 0-1", "gpu1 0-7 0-3", "big-1.example.test 0-3"]
    assert (got.properties["cluster=thin"], got.properties["gpu_model=A100"]) == ("node[01-02,10]", "gpu1")
    assert got.jobs == {6: ["gpu1 0-3 0-1"], 8: ["node01 0", "node02 0"], 10: ["node01 1"], 11: ["node01 2"]}
    assert (set(got.state.queues), got.state.problems, got.inventory.err) == ({"default", "besteffort"}, [], "")
    assert len(cluster.calls) == 2


def test_oar_3_is_asked_for_the_rows_of_all_jobs_at_once(recorded_job):
    cluster = recorded_job("oar/oar3-client")
    assert cluster.saved("oar").jobs == {46: ["node02 0", "gpu1 4-7 2-3"]}
    assert cluster.calls[2:] == ["oarstat -p -J -j 46"]


def test_oars_states(recorded_job):
    cluster = recorded_job("oar/cluster")
    rows = json.loads(cluster.read("oarnodes-J"))
    for row in rows.values():
        row["state"] = {"node10": "Suspected", "gpu1": "Absent"}.get(row["network_address"], "Alive")
    rows["2"]["state"] = "Dead"
    cluster.write("oarnodes-J", json.dumps(rows))
    got = cluster.imported("oar", "--cluster")
    assert (got.hosts[0], got.scheduler["down"]) == ("node01 0,2-3", "node10")


def test_grid_engine(recorded_job):
    cluster = recorded_job("sge/cluster")
    got = cluster.saved("sge")
    # qhost shows two GPUs left, and job 2 has the other two.
    assert got.inventory.hosts == ["big-1.example.test 0-3", "gpu1 0-7 0-3", "node01 0-7", "node02 0-7"]
    assert got.inventory.scheduler["down"] == "big-1.example.test"
    assert [got.properties[name] for name in ("long.q", "ssd", "model=a100")] == ["node[01-02]", "gpu1", "gpu1"]
    assert got.jobs == {
        1: ["node01 0-3", "node02 0-1"],
        2: ["gpu1 0-1 0-1"],
        4: ["gpu1 2"],
        3_000_000_001: ["node02 2"],
        3_000_000_002: ["node02 3"],
    }
    assert got.state.problems == []
    assert cluster.imported("sge", "--cluster").R == got.inventory.R


def test_grid_engine_is_asked_once_for_the_sizes_that_ranges_leave_open(recorded_job):
    cluster = recorded_job("sge/cluster")
    cluster.edit("qstat-j", "<RN_max>", "<RN_max>9")
    assert cluster.saved("sge").jobs[1] == ["node01 0-3", "node02 0-1"]
    assert cluster.calls.count("qstat -xml -u *") == 1


def test_slots_that_are_threads_share_cores(recorded_job):
    cluster = recorded_job("sge/cluster")
    cluster.edit("qhost-xml", "'m_core'>8", "'m_core'>2")
    cluster.edit("qhost-xml", "'m_thread'>8", "'m_thread'>4")
    got = cluster.saved("sge")
    assert got.jobs[1] == ["node01 0-1", "node02 0"]
    assert "the jobs on gpu1,node02 have more cores than exist there" in got.inventory.err
    assert {problem.kind for problem in got.state.problems} == {"overlap"}


@pytest.mark.parametrize("has_json", [True, False])
def test_pbs(recorded_job, has_json):
    cluster = recorded_job("pbs/cluster")
    for name in () if has_json else ("qstat-f-F", "pbsnodes-av-F"):
        cluster.write(name, '{"broken": "\\d"}')
    got = cluster.saved("pbs")
    assert got.inventory.hosts == ["oak1 0-7", "oak2 0-7 0-1", "oak3 0-3", "xc_101 0-23", "xc_102 0-23"]
    assert (got.properties, got.inventory.scheduler["down"]) == (
        {"workq": "oak[1-2],xc_[101-102]", "gpuq": "oak3"},
        "oak3",
    )
    assert got.jobs == {
        1: ["xc_101 0-23", "xc_102 0-11"],
        6: ["oak1 0-5", "oak2 2-3 0"],
        2_000_000_001: ["oak2 0"],
        2_000_000_002: ["oak2 1"],
    }
    assert got.state.problems == []


def test_torque_with_long_names_for_its_nodes(recorded_job):
    cluster = recorded_job("pbs/torque")
    node = "oak{}.example.test\n     state = free\n     np = 12\n     properties = ib,fat\n     gpus = 4\n\n"
    cluster.write("pbsnodes-a", "".join(map(node.format, "123")))
    got = cluster.saved("pbs")
    assert got.jobs == {72: ["oak1.example.test 0-11 1,3", "oak2.example.test 2,4-5", "oak3.example.test 7"]}
    assert (set(got.properties), got.state.problems) == ({"ib", "fat"}, [])


@pytest.mark.parametrize(
    ("system", "name", "old", "new", "lost"),
    [
        ("slurm", "scontrol-d", "CPU_IDs=0-3,8-9", "CPU_IDs=9-0", 4),
        ("slurm", "scontrol-d", "Nodes=node10", "Nodes=gone", 5),
        ("oar", "oarstat-f", "[11, 12, 13, 14]", "[99]", 6),
        ("sge", "qstat-j", "<JB_project>proj42", "<JB_project><&", 1),
        ("pbs", "qstat-f-F", "oak2/1*24", "oak2", 1),
    ],
)
def test_a_job_that_cannot_be_read_costs_no_other(recorded_job, cli, system, name, old, new, lost):
    cluster = recorded_job(f"{system}/cluster")
    before = cluster.saved(system)
    cluster.edit(name, old, new)
    got = cluster.saved(system)
    assert set(got.jobs) == set(before.jobs) - {lost}
    assert [(problem.job, problem.kind) for problem in got.state.problems] == [(lost, "unreadable")]
    assert f"warning: job {lost}" in got.inventory.err
    saved = cluster.folder / "saved"
    files = [saved / "inventory.json", "--inventory", saved / "inventory.json", "--jobs", saved / "jobs.jsonl"]
    assert "may count as unused" in cli("vars", *files).err


@pytest.mark.parametrize(
    ("system", "name", "printed"),
    [
        ("slurm", "scontrol-d", "No jobs in the system\n"),
        ("oar", "oarstat-f", ""),
        ("sge", "qstat-g", "<job_info><queue_info/></job_info>"),
        ("pbs", "qstat-f-F", '{"pbs_version": "23.06.06"}'),
    ],
)
def test_an_idle_cluster(recorded_job, system, name, printed):
    cluster = recorded_job(f"{system}/cluster")
    cluster.write(name, printed)
    got = cluster.saved(system)
    assert (got.jobs, got.state.free.ncores) == ({}, got.inventory.R.ncores)


@pytest.mark.parametrize("system", batch.SYSTEMS)
def test_the_saved_files_serve_the_other_commands(recorded_job, cli, system):
    cluster = recorded_job(f"{system}/cluster")
    got = cluster.saved(system)
    inventory, config, jobs = (
        cluster.folder / "saved" / name for name in ("inventory.json", "config.json", "jobs.jsonl")
    )
    assert (
        f"{len(got.jobs)} of {len(got.jobs)} jobs"
        in cli("recover", jobs, "--inventory", inventory, "--config", config).out
    )
    assert "digraph" in cli("graph", "draw", inventory, "--jobs", jobs, "--config", config, "--format", "dot").out
    own = got.state.jobs[0].R
    values = json.loads(
        cli("vars", "--inventory", inventory, "--format", "json", "--jobs", jobs, stdin=rspec.dumps(own)).out
    )
    counts = [int(values[f"{kind}_nodes"]) for kind in ("num", "down", "busy", "unused")]
    assert sum(counts) == got.inventory.R.nnodes
    assert counts[2] == got.state.allocated.nnodes - own.nnodes


def test_what_is_refused(recorded_job):
    cluster = recorded_job("slurm/cluster")
    assert "--save needs --cluster" in cluster.refused("slurm", "--save", "x", status=2)
    assert "not allowed with" in cluster.refused("slurm", "--cluster", "--job", "2", status=2)
    cluster.fail("scontrol-d", "Unable to contact slurm controller")
    assert "Unable to contact" in cluster.refused("slurm", "--cluster", "--save", cluster.folder / "x", status=2)
    assert not (cluster.folder / "x").exists()
    cluster.write("scontrol-a", "No nodes in the system\n")
    assert "Slurm: no node with a core was found" in cluster.refused("slurm", "--cluster")


def test_the_library_returns_problems_and_saves_no_cluster_without_its_jobs(recorded_job, tmp_path):
    cluster = recorded_job("slurm/cluster")
    cluster.edit("scontrol-d", "CPU_IDs=0-3,8-9", "CPU_IDs=9-0")
    environment = {"PATH": str(cluster.folder / "bin")}
    (problem,) = batch.import_cluster("slurm", environment=environment).problems
    assert (problem.job, problem.kind) == (4, "unreadable")
    with pytest.raises(rspec.Error, match="without its `jobs`"):
        batch.import_cluster("slurm", jobs=False, environment=environment).save(tmp_path)
