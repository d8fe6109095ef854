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
    assert all(
        record["t_submit"] > 1798000000 for record in rspec.read_records(cluster.folder / "saved" / "jobs.jsonl")
    )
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


def test_the_system_is_found_by_its_commands(recorded_job):
    cluster = recorded_job("slurm/cluster")
    cluster.uninstall("oarstat", "qhost", "pbsnodes")
    assert cluster.imported("--cluster").scheduler["name"] == "slurm"
    cluster.uninstall("scontrol")
    assert "PATH has none of them" in cluster.refused("--cluster")


def slurm_cluster(recorded_job, nodes, jobs=()):
    """Nodes are (name, fields), and jobs are (id, state, hosts, CPU ids, GRES)."""
    cluster = recorded_job("slurm/cluster")
    cluster.write("scontrol-a", "".join(f"NodeName={name}\n   {fields}\n\n" for name, fields in nodes))
    record = "JobId={} JobName=x\n   UserId=u(7)\n   JobState={}\n     Nodes={} CPU_IDs={} GRES={}\n\n"
    cluster.write("scontrol-d", "".join(record.format(*job) for job in jobs))
    return batch.import_cluster("slurm", environment={"PATH": str(cluster.folder / "bin")})


FOUR_CORES = "CPUTot=4 ThreadsPerCore=1\n   Gres=gpu:2"


def test_slurms_cores_follow_from_its_cpus_where_sockets_are_not_given(recorded_job):
    nodes = [
        ("a", "CPUTot=8 ThreadsPerCore=2"),
        ("b", "CPUTot=3"),
        ("c", "CPUTot=0"),
        ("d", "CPUTot=8 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2\n   CPUSpecList=2-3"),
        ("e", "CPUTot=4 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2\n   CPUSpecList=2-3"),
        ("a", "CPUTot=99"),
    ]
    got = slurm_cluster(recorded_job, nodes)
    cores = {node.host: str(node.children["core"]) for node in got.inventory.nodes()}
    assert cores == {"a": "0-3", "b": "0-2", "d": "0,2-3", "e": "0-1"}
    assert got.notes == ("R leaves out c, where no core is known",)


def test_a_job_with_a_count_gets_ids_that_no_later_job_is_known_to_have(recorded_job):
    jobs = [(1, "RUNNING", "a", "0", "gpu(CNT:1)"), (2, "RUNNING", "a", "1", "gpu:1(IDX:0)")]
    got = slurm_cluster(recorded_job, [("a", FOUR_CORES)], jobs)
    assert [job["R"]["execution"]["R_lite"][0]["children"]["gpu"] for job in got.jobs] == ["1", "0"]
    assert got.notes[0].startswith("ids are assumed for 1 job: ")


def test_jobs_that_are_completing_or_waiting_hold_nothing(recorded_job):
    jobs = [(number, state, "a", number, "") for number, state in enumerate(["COMPLETING", "RUNNING", "PENDING"])]
    got = slurm_cluster(recorded_job, [("a", FOUR_CORES)], jobs)
    assert [(job["id"], job["userid"], "t_submit" in job) for job in got.jobs] == [(1, 7, False)]


def test_a_job_keeps_those_of_its_hosts_that_are_listed(recorded_job):
    got = slurm_cluster(recorded_job, [("a", FOUR_CORES)], [(1, "RUNNING", "a,gone", "0", "")])
    assert got.jobs[0]["R"]["execution"]["nodelist"] == ["a"]
    assert "job 1: R leaves out gone, which the list of nodes does not have" in got.notes


@pytest.mark.parametrize("hosts", [["a.example.net"], ["a.example.org.uk", "b"]])
def test_a_host_in_another_domain_is_another_host(recorded_job, hosts):
    nodes = [(host, FOUR_CORES) for host in hosts]
    (problem,) = slurm_cluster(recorded_job, nodes, [(1, "RUNNING", "a.example.org", "0", "")]).problems
    assert "it is on a.example.org, which the list of nodes does not have" in problem.message


def test_a_short_name_that_two_hosts_share_is_not_guessed(recorded_job):
    nodes = [("a.example.net", FOUR_CORES), ("a.example.org", FOUR_CORES)]
    assert len(slurm_cluster(recorded_job, nodes, [(1, "RUNNING", "a", "0", "")]).problems) == 1


def test_only_the_first_warnings_about_single_jobs_are_shown(recorded_job):
    got = slurm_cluster(recorded_job, [("a", FOUR_CORES)], [(job, "RUNNING", "a", "0", "") for job in range(1, 13)])
    assert got.notes[-2:] == (
        "job 10: R lacks the job's queue, start time and expiration",
        "not shown: 2 more warnings about single jobs",
    )


def test_records_have_the_times_of_submission(recorded_job):
    environment = {"PATH": str(recorded_job("oar/cluster").folder / "bin")}
    jobs = batch.import_cluster("oar", environment=environment).jobs
    assert [(job["id"], job["t_submit"]) for job in jobs[:2]] == [(6, 1798278378), (8, 1798278389)]
    assert "userid" not in jobs[0]


def test_a_task_of_an_array_gives_way_to_a_job_that_has_its_number(recorded_job):
    cluster = recorded_job("pbs/cluster")
    cluster.edit("qstat-f-F", '"6.head"', '"2000000001.head"')
    jobs = cluster.saved("pbs").state.jobs
    own_ids = {job.id: job.R.attributes["system"]["scheduler"]["job"] for job in jobs if job.id > 1}
    assert own_ids == {2000000001: "2000000001.head", 2000000002: "2[1].head", 2000000003: "2[2].head"}


def test_a_suspended_job_of_pbs_is_left_out(recorded_job):
    cluster = recorded_job("pbs/cluster")
    listing = json.loads(cluster.read("qstat-f-F"))
    listing["Jobs"]["6.head"]["job_state"] = "S"
    cluster.write("qstat-f-F", json.dumps(listing))
    got = cluster.saved("pbs")
    assert (6 in got.jobs, "their cores: 6.head" in got.inventory.err) == (False, True)


def test_the_vnodes_of_pbs_add_up_to_hosts_with_features(recorded_job):
    def vnode(host, state, **resources):
        return {"state": state, "resources_available": {"host": host, "arch": "linux", **resources}}

    cluster = recorded_job("pbs/cluster")
    vnodes = {
        "a[0]": vnode("a", "offline", ncpus=2, ssd=True, ib=False, mem="4gb"),
        "a[1]": vnode("a", "free", ncpus=2, model="x,y", ngpus="@a[0]"),
        "b": vnode("b", "free", ncpus=0),
        "b[0]": vnode("b", "down", ncpus=1),
        "c": 7,
    }
    cluster.write("pbsnodes-av-F", json.dumps({"nodes": vnodes}))
    cluster.fail("qstat-Qf", "no permission")
    got = cluster.imported("pbs", "--cluster")
    assert (got.hosts, got.scheduler["down"]) == (["a 0-3", "b 0"], "b")
    assert set(got.R.properties) == {"ssd", "model=x", "model=y"}
    assert not any(call.startswith("qstat -f") for call in cluster.calls)


def test_oars_features_hold_for_the_whole_host_and_a_sleeping_host_is_not_down(recorded_job):
    cluster = recorded_job("oar/cluster")
    same = {"ib": "YES", "ssd": "NO", "rack": "7"}
    rows = [
        {"network_address": "a", "cpuset": "0", "side": "left", "state": "Absent", "available_upto": 9, **same},
        {"network_address": "a", "cpuset": "1", "side": "right", "state": "Suspected", **same},
        {"network_address": "b", "cpuset": "0", "state": "Absent", "available_upto": 0},
        {"network_address": "c", "cpuset": "0", "state": "Alive", "drain": "YES"},
        {"network_address": "d", "cpuset": "0", "state": "Dead", "available_upto": 9},
    ]
    cluster.write("oarnodes-J", json.dumps(rows))
    got = cluster.imported("oar", "--cluster")
    assert (got.hosts[3], set(got.R.properties), got.scheduler["down"]) == ("d 0", {"ib"}, "b,c,d")
    cluster.write("oarnodes-J", "7")
    assert "its output is 7, not a list of resources" in cluster.refused("oar", "--cluster")


def test_oar_3_may_fail_to_give_a_jobs_rows(recorded_job):
    cluster = recorded_job("oar/oar3-client")
    cluster.fail("oarstat-p-J", "no such option")
    assert "job 46 cannot be read: oarstat does not give its resources" in cluster.saved("oar").inventory.err


def test_grid_engines_gpus_under_another_name_are_pointed_out(recorded_job):
    cluster = recorded_job("sge/cluster")
    assert "R has no GPUs" not in cluster.imported("sge", "--cluster").err
    cluster.edit("qhost-xml", "name='gpu' ", "name='nGPUs' ")
    got = cluster.imported("sge", "--cluster")
    assert (got.R.ngpus, 'if "nGPUs" counts them' in got.err) == (0, True)
    assert "no cores are reported for big-1.example.test," in got.err


def test_grid_engines_jobs_keep_their_slots_if_their_details_are_private(recorded_job):
    cluster = recorded_job("sge/cluster")
    cluster.fail("qstat-j", "denied")
    got = cluster.saved("sge")
    assert (got.jobs[1], got.jobs[2]) == (["node01 0-3", "node02 0-1"], ["gpu1 0-1"])
    assert "job 2: qstat -j does not show it" in got.inventory.err


def test_grid_engines_total_of_gpus_needs_every_job(recorded_job):
    cluster = recorded_job("sge/cluster")
    assert "missing from the inventory" not in cluster.imported("sge", "--cluster").err
    cluster.edit("qstat-j", "<JB_project>proj42", "<JB_project><&")
    assert "missing from the inventory" in cluster.imported("sge", "--cluster").err


def test_grid_engines_hosts_are_in_natural_order_and_down_only_if_all_their_queues_are(recorded_job):
    def host(name, *states):
        queues = (
            f"<queue name='q{index}'><queuevalue name='state_string'>{state}</queuevalue></queue>"
            for index, state in enumerate(states)
        )
        return f"<host name='{name}'><hostvalue name='num_proc'>2</hostvalue>{''.join(queues)}</host>"

    cluster = recorded_job("sge/cluster")
    cluster.write("qhost-xml", f"<qhost>{host('n10', 'd', 'E')}{host('n2', 'd', 'a')}{host('n3')}</qhost>")
    got = cluster.imported("sge", "--cluster")
    assert (got.hosts, got.scheduler["down"]) == (["n2 0-1", "n3 0-1", "n10 0-1"], "n10")
    assert got.scheduler["core_ids"] == "assumed"
    assert cluster.calls == ["qhost -xml -q -F"]
