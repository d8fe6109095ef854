"""A job is never imported with less than it holds: cut lists, whole nodes and unknown states."""

import json
import os

import pytest

import rspec
from rspec import batch

NODE = "NodeName={} CoresPerSocket=64\n   CPUTot={}\n   Sockets=2\n   State=MIXED ThreadsPerCore=2\n\n"
JOB = "JobId={} JobName=j\n   UserId=u(7)\n   JobState={}\n   NumNodes={} NumCPUs={} NumTasks=1 \n{}\n"


def cpu_ids(cores):
    return ",".join(f"{2 * core}-{2 * core + 1}" for core in cores)


def slurm(recorded_job, *jobs, cpus=256, state="RUNNING"):
    """Each job is its NumCPUs, and the CPU_IDs of each of its hosts."""
    cluster = recorded_job("slurm/cluster")
    cluster.write("scontrol-a", NODE.format("a", cpus) + NODE.format("b", cpus))
    records = (
        JOB.format(job, state, len(lists), ncpus, "".join(f"     Nodes={h} CPU_IDs={lists[h]} GRES=\n" for h in lists))
        for job, (ncpus, lists) in enumerate(jobs, 1)
    )
    cluster.write("scontrol-d", "".join(records))
    return cluster


def cores(R):
    return [set(node.children["core"]) for node in R.nodes()]


@pytest.mark.parametrize("cpus_per_core", [1, 2])
@pytest.mark.parametrize("first", range(7))
def test_slurms_cut_list_keeps_its_count_and_its_known_ids(recorded_job, first, cpus_per_core):
    own = range(first, 128, 2)
    cluster = slurm(recorded_job, (len(own) * cpus_per_core, {"a": cpu_ids(own)[:127]}), cpus=128 * cpus_per_core)
    got = cluster.imported("slurm", "--job", "1")
    assert (got.R.ncores, got.scheduler["core_ids"]) == (len(own), "assumed")
    assert {core for core in cores(got.R)[0] if core < 40} == {core for core in own if core < 40}
    assert "Slurm cuts CPU_IDs at 127 characters on a" in got.err


@pytest.mark.parametrize(("own", "length"), [(range(0, 128, 2), 455), ([*range(4, 40, 2), 42, 50, 52], 127)])
def test_a_long_list_that_agrees_with_its_count_is_exact(recorded_job, own, length):
    text = cpu_ids(own)
    text = text if length > 127 else f"0-1,{text}"[:127]
    listed = {int(part.split("-")[0]) // 2 for part in text.split(",")}
    got = slurm(recorded_job, (2 * len(listed), {"a": text})).imported("slurm", "--job", "1")
    assert (len(text), cores(got.R), got.scheduler["core_ids"]) == (length, [listed], "exact")


def test_only_the_hosts_whose_lists_are_cut_get_the_rest(recorded_job):
    cluster = slurm(recorded_job, (132, {"a": "0-3", "b": cpu_ids(range(0, 128, 2))[:127]}))
    assert list(map(len, cores(cluster.imported("slurm", "--job", "1").R))) == [2, 64]


def test_jobs_with_cut_lists_fill_a_node_and_do_not_overlap(recorded_job):
    jobs = [(128, {"a": cpu_ids(range(first, 128, 2))[:127]}) for first in (0, 1)]
    state = slurm(recorded_job, *jobs).saved("slurm").state
    assert (state.problems, state.allocated.ncores) == ([], 128)


def test_slurms_hosts_and_gpus_are_checked_against_their_counts(recorded_job):
    job = recorded_job("slurm/exclusive-unlimited")
    job.edit("scontrol-d", "gpu:v100:2(IDX:2-3)", "gpu:v100:2(IDX:2)")
    job.edit("scontrol-d", "NumNodes=3", "NumNodes=4")
    got = job.imported()
    assert (got.R.ngpus, got.scheduler["gpu_ids"], got.scheduler["core_ids"]) == (4, "assumed", "assumed")
    assert "NumNodes gives the job 4 hosts, but R has only the 3 listed" in got.err


def test_oars_short_file_gives_way_to_oarstat_and_a_short_answer_is_said(recorded_job):
    job = recorded_job("oar/gpu")
    job.write("OAR_RESOURCE_PROPERTIES_FILE", job.read("oarstat-p").split("\n", 1)[1])
    assert job.imported().hosts == ["gpu1 2-5 1-2"]
    job.write("oarstat-p", job.read("OAR_RESOURCE_PROPERTIES_FILE"))
    got = job.imported()
    assert (got.scheduler["core_ids"], "4 resources, but R has only the 3" in got.err) == ("assumed", True)


def test_oars_cluster_may_lack_some_of_a_jobs_rows(recorded_job):
    cluster = recorded_job("oar/cluster")
    cluster.edit("oarstat-f", "[11, 12, 13, 14]", "[11, 12, 13, 99]")
    assert "job 6: OAR gives the job 4 resources, but R has only the 3" in cluster.saved("oar").inventory.err


def test_grid_engines_host_file_is_checked_against_its_slots(recorded_job):
    job = recorded_job("sge/uneven")
    job.variables["NSLOTS"] = str(job.imported().R.ncores)
    assert "but R has only" not in job.imported().err
    job.write("PE_HOSTFILE", job.read("PE_HOSTFILE").splitlines()[0])
    assert "$NSLOTS gives the job" in job.imported().err


def pbs(recorded_job, place="free", sharing="default_shared", **fields):
    """A job on one of the two vnodes of a host."""
    cluster = recorded_job("pbs/cluster")
    vnode = {"sharing": sharing, "resources_available": {"host": "a", "ncpus": 32, "ngpus": 1}}
    cluster.write("pbsnodes-av-F", json.dumps({"nodes": {"a[0]": vnode, "a[1]": vnode}}))
    record = {"job_state": "R", "exec_host": "a/0", "exec_vnode": "(a[0]:ncpus=1)", **fields}
    record["Resource_List"] = {"select": "1:ncpus=1", "place": place, **record.get("Resource_List", {})}
    cluster.write("qstat-f-F", json.dumps({"Jobs": {"7.head": record}}))
    return cluster


def test_pbss_chunks_are_checked_against_its_totals(recorded_job):
    err = pbs(recorded_job, Resource_List={"ncpus": 2, "ngpus": 1}).imported("pbs", "--job", "7").err
    assert ("2 cores, but R has only the 1" in err, "1 GPU, but R has only the 0" in err) == (True, True)


@pytest.mark.parametrize(
    ("place", "sharing", "held", "asked"),
    [
        ("scatter:excl", "default_shared", "a 0-31 0", "scatter:excl"),
        ("exclhost", "default_shared", "a 0-63 0-1", "scatter:exclhost"),
        ("free", "default_shared", "a 0", "scatter"),
        ("free", "default_excl", "a 0-31 0", "scatter:excl"),
        ("shared", "default_excl", "a 0", "scatter"),
        ("shared", "force_exclhost", "a 0-63 0-1", "scatter:exclhost"),
        ("excl", "ignore_excl", "a 0", "scatter"),
    ],
)
def test_a_job_of_pbs_has_all_that_it_keeps_from_others(recorded_job, place, sharing, held, asked):
    cluster = pbs(recorded_job, place, sharing)
    got = cluster.imported("pbs", "--job", "7")
    assert got.hosts == cluster.saved("pbs").jobs[7] == [held]
    directives = batch.request("pbs", got.R).directives
    assert (f"#PBS -l place={asked}" in directives, directives[0].endswith("mpiprocs=1")) == (True, True)


def test_without_pbsnodes_an_exclusive_job_gets_a_warning(recorded_job):
    cluster = pbs(recorded_job, "excl")
    cluster.uninstall("pbsnodes")
    assert "exclusive use of a, but R has only what it asked for" in cluster.imported("pbs", "--job", "7").err


def test_an_exclusive_job_of_grid_engine_has_its_whole_host(recorded_job):
    cluster = recorded_job("sge/cluster")
    request = "<CE_name>excl</CE_name><CE_valtype>5</CE_valtype><CE_doubleval>1.0</CE_doubleval>"
    number = "<JB_job_number>1</JB_job_number>"
    cluster.edit("qstat-j", number, f"{number}<JB_hard_resource_list><r>{request}</r></JB_hard_resource_list>")
    got = cluster.imported("sge", "--job", "1")
    assert (got.hosts, got.R.nslots, got.scheduler["exclusive"]) == (["node01 0-7", "node02 0-7"], 6, "node")
    assert cluster.saved("sge").jobs[1] == got.hosts


@pytest.mark.parametrize(
    ("printed", "exclusive"),
    [("NO", "node"), ("OK", None), ("NO Exclusive=NO", None), ("NO Exclusive=NODE", "node"), ("USER", None)],
)
def test_slurms_two_ways_of_showing_an_exclusive_job(recorded_job, printed, exclusive):
    job = recorded_job("slurm/exclusive-unlimited")
    job.edit("scontrol-d", "OverSubscribe=NO", f"OverSubscribe={printed}")
    scheduler = job.imported().scheduler
    assert (scheduler.get("exclusive"), "other_requests" in scheduler) == (exclusive, printed == "USER")


@pytest.mark.parametrize(("levels", "exclusive"), [("/host=1", "node"), ("/host=1/gpu=2", None)])
def test_a_job_of_oar_that_asked_for_hosts_is_exclusive(recorded_job, levels, exclusive):
    job = recorded_job("oar/gpu")
    job.edit("oarstat-f", "/host=1/gpu=2", levels)
    assert job.imported().scheduler.get("exclusive") == exclusive


@pytest.mark.parametrize(
    ("system", "directive"),
    [
        ("slurm", "#SBATCH --exclusive"),
        ("pbs", "#PBS -l place=scatter:excl"),
        ("sge", "#$ -l exclusive=true"),
        ("oar", "#OAR -l /network_address=2"),
    ],
)
def test_every_system_is_asked_for_whole_nodes(system, directive):
    R = rspec.build("oak[1-2]", "0-3").replace(attributes={"system": {"scheduler": {"exclusive": "node"}}})
    assert directive in batch.request(system, R, any_hosts=True).directives


def test_an_expediting_job_is_waiting(recorded_job):
    assert "has not started" in slurm(recorded_job, (2, {"a": "0-1"}), state="EXPEDITING").refused(
        "slurm", "--job", "1"
    )


@pytest.mark.parametrize(
    ("system", "name", "key", "state"),
    [
        ("slurm", "scontrol-d", "JobState=", "RUNNING"),
        ("pbs", "qstat-f-F", '"job_state":"', "R"),
        ("oar", "oarstat-f", '"', "Running"),
    ],
)
def test_a_job_in_an_unknown_state_keeps_its_resources(recorded_job, system, name, key, state):
    cluster = recorded_job(f"{system}/cluster")
    before = cluster.saved(system)
    cluster.write(name, cluster.read(name).replace('"job_state": "', '"job_state":"'))
    cluster.edit(name, key + state, f"{key}NOVEL")
    got = cluster.saved(system)
    assert (got.jobs, 'does not know the state "NOVEL"' in got.inventory.err) == (before.jobs, True)


def test_an_unknown_state_with_no_resources_is_not_called_ended(recorded_job):
    assert 'does not know the state "NOVEL"' in slurm(recorded_job, (2, {}), state="NOVEL").refused(
        "slurm", "--job", "1"
    )


def test_a_save_that_fails_leaves_the_old_snapshot(recorded_job):
    cluster = recorded_job("slurm/cluster")
    cluster.saved("slurm")
    folder = cluster.folder / "saved"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    os.chmod(folder / "jobs.jsonl", 0o444)
    cluster.edit("scontrol-a", "NodeName=node10", "NodeName=node11")
    assert "read-only" in cluster.refused("slurm", "--cluster", "--save", folder, status=2)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
