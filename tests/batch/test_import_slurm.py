import pytest

from rspec import NO_LIMIT, Hostlist, batch
from rspec.batch._slurm.scontrol import expanded


def test_uneven_hosts_have_their_own_cores(recorded_job):
    job = recorded_job("slurm/uneven")
    got = job.imported()
    assert got.hosts == ["node01 2-3,5-7", "node02 2-3,5-7", "node03 0-7", "node10 1-3"]
    assert (got.R.queue, got.R.starttime, got.R.expiration) == ("batch", 1798219588, 1798313428)
    assert got.scheduler["core_ids"] == "exact"
    assert got.err == ""
    assert job.calls == ["scontrol -d show job 16 %s", "scontrol -a show nodes node[01-03,10]"]


def test_cpu_ids_are_threads_and_each_host_has_its_gpus(recorded_job):
    assert recorded_job("slurm/gpu-smt").imported().hosts == ["gpu1 0,5 1-2", "gpu2 0,4 0-1"]


def test_account_qos_and_reservation(recorded_job):
    assert recorded_job("slurm/qos-account-reservation").imported().scheduler == {
        "name": "slurm",
        "job": "50",
        "account": "proj42",
        "qos": "high",
        "reservation": "maint",
        "core_ids": "exact",
        "memory_per_core": 100,
        "other_requests": "--constraint=skylake&ib",
    }


def test_an_unknown_end_is_no_limit(recorded_job):
    got = recorded_job("slurm/exclusive-unlimited").imported()
    assert got.hosts == ["gpu2 0-7 0-3", "node01 0-7", "node10 0-3"]
    assert (got.R.expiration, got.err) == (None, "")


@pytest.mark.parametrize("own_id", ["8", "9"])
def test_a_heterogeneous_job_is_whole_from_inside_any_component(recorded_job, own_id):
    job = recorded_job("slurm/hetjob")
    job.variables["SLURM_JOB_ID"] = own_id
    got = job.imported()
    assert (got.hosts, got.R.queue) == (["node03 0-1,4", "gpu2 4 0"], "batch")


@pytest.mark.parametrize("name", ["9", "8+1"])
def test_one_component_from_outside(recorded_job, name):
    job = recorded_job("slurm/hetjob")
    job.leave()
    got = job.imported("slurm", "--job", name)
    assert (got.hosts, got.R.queue) == (["gpu2 4 0"], "gpu")


def test_components_that_share_a_host_share_a_rank_and_end_with_the_first(recorded_job):
    job = recorded_job("slurm/hetjob")
    job.edit("scontrol-d", " Nodes=gpu2 CPU_IDs=8-9", " Nodes=node03 CPU_IDs=6-7")
    job.write("scontrol-d", job.read("scontrol-d").replace("EndTime=1798220327", "EndTime=1798229999", 1))
    got = job.imported()
    assert (got.hosts, got.R.expiration) == (["node03 0-1,4,6-7 0"], 1798220327)


def test_keys_in_a_name_comment_or_account_are_text(recorded_job):
    got = recorded_job("slurm/look-alike").imported("slurm", "--job", "18")
    assert (got.hosts, got.R.queue) == (["smt1 0-1,4"], "all")
    assert (got.scheduler["account"], got.scheduler.get("qos")) == ("a b qos=c", None)


def test_a_comment_may_be_in_any_encoding(recorded_job):
    job = recorded_job("slurm/gpu-smt")
    job.write("scontrol-d", job.read("scontrol-d").replace("Power=", "Comment=caf\xe9").encode("latin-1"))
    assert job.imported().scheduler["core_ids"] == "exact"


def test_an_array_task_is_read_without_its_siblings(recorded_job):
    job = recorded_job("slurm/two-tasks")
    by_id, by_index, other = (job.imported("slurm", "--job", name).hosts for name in ("21", "21_2", "21_1"))
    assert by_id == by_index == ["node10 3"]
    assert other == ["node10 2"]


@pytest.mark.parametrize(
    ("gres", "host", "gpu_ids"),
    [
        ("GRES=gpu:2(IDX:0,3)", "node03 0,4 0,3", None),
        ("GRES_IDX=gpu(IDX:1-2)", "node03 0,4 1-2", None),
        ("GRES=mps:50(IDX:0),gpu_mem:4(IDX:1),gpu:0(IDX:N/A)", "node03 0,4", None),
        ("GRES=gpu(CNT:2)", "node03 0,4 0-1", "assumed"),
        ("GRES=gpu:2", "node03 0,4 0-1", "assumed"),
        ("GRES=gpu:2(IDX:N/A)", "node03 0,4 0-1", "assumed"),
        ("GRES=gpu:a100:1(IDX:3),gpu:v100(CNT:2)", "node03 0,4 0-2", "assumed"),
        ("GRES_IDX=gpu(IDX:)", "node03 0,4", None),
        ("GRES_IDX=gpu(IDX:N/A)", "node03 0,4", None),
    ],
)
def test_forms_of_gres(recorded_job, gres, host, gpu_ids):
    job = recorded_job("slurm/qos-account-reservation")
    job.edit("scontrol-d", "Mem=200 GRES=", f"Mem=200 {gres}")
    got = job.imported()
    assert (got.hosts, got.scheduler.get("gpu_ids")) == ([host], gpu_ids)


@pytest.mark.parametrize(
    ("name", "number", "words"),
    [
        ("pending", "19", "job 19 has not started (its state is PENDING)"),
        ("waiting-task", "20_4", "job 20_4 has not started"),
        ("completed", "22", "job 22 has ended (its state is COMPLETED)"),
    ],
)
def test_a_job_that_is_not_running(recorded_job, name, number, words):
    assert words in recorded_job(f"slurm/{name}").refused("slurm", "--job", number)


def test_a_waiting_task_that_shares_its_record(recorded_job):
    job = recorded_job("slurm/waiting-task")
    job.edit("scontrol-d", "ArrayTaskId=4", "ArrayTaskId=3-9%2")
    assert "job 20_5 has not started" in job.refused("slurm", "--job", "20_5")


def test_an_unknown_job(recorded_job):
    job = recorded_job("slurm/uneven")
    job.fail("scontrol-d", "slurm_load_jobs error: Invalid job id specified")
    assert "job 999 is unknown" in job.refused("--job", "999")


def test_without_the_nodes_the_ids_are_assumed(recorded_job):
    job = recorded_job("slurm/gpu-smt")
    job.fail("scontrol-a", "Access/permission denied")
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == (["gpu1 0-3 1-2", "gpu2 0-3 0-1"], "assumed")
    assert "permission denied" in got.err
    assert "threads per core are unknown" in got.err


def test_without_scontrol_the_variables_give_counts(recorded_job):
    job = recorded_job("slurm/uneven")
    job.uninstall()
    got = job.imported()
    assert got.hosts == ["node01 0-4", "node02 0-4", "node03 0-7", "node10 0-2"]
    assert (got.R.queue, got.R.starttime, got.scheduler["core_ids"]) == ("batch", None, "assumed")
    for words in ("scontrol is not on PATH", "may count threads", "R lacks the job's start time and expiration"):
        assert words in got.err


def test_the_variables_have_only_the_first_hosts_gpus(recorded_job):
    job = recorded_job("slurm/gpu-smt")
    job.fail("scontrol-d", "Unable to contact slurm controller")
    job.variables.update(SLURM_JOB_START_TIME="100", SLURM_JOB_END_TIME="200")
    got = job.imported()
    assert got.hosts == ["gpu1 0-3 1-2", "gpu2 0-3"]
    assert (got.R.starttime, got.R.expiration, got.scheduler["account"]) == (100, 200, "ml")
    assert 'any GPUs that the job has on hosts other than "gpu1"' in got.err


def test_the_variables_of_a_heterogeneous_job(recorded_job):
    job = recorded_job("slurm/hetjob")
    job.uninstall()
    assert job.imported().hosts == ["node03 0-2", "gpu2 0-1"]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("SLURM_JOB_CPUS_PER_NODE", "5(x2)", "not a count for each host"),
        ("SLURM_JOB_CPUS_PER_NODE", "five", '$SLURM_JOB_CPUS_PER_NODE is "five"'),
        ("SLURM_JOB_NODELIST", "", "$SLURM_JOB_NODELIST is not set; scontrol is not on PATH"),
        ("SLURM_JOB_NODELIST", "n[1-999999999]", "one by one"),
    ],
)
def test_bad_variables(recorded_job, name, value, words):
    job = recorded_job("slurm/uneven")
    job.uninstall()
    job.variables[name] = value
    assert words in job.refused()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("CPU_IDs=0-7", "CPU_IDs=7-0", 'CPU_IDs is "7-0"'),
        ("StartTime=1798219588", "StartTime=noon", 'StartTime is the string "noon"'),
        (" Nodes=node03", " Nodes=n[1-999999999]", "one by one"),
        ("JobState=", "State=", "has no JobState"),
        (" CPU_IDs=", " ", "no line of Nodes and CPU_IDs"),
        ("JobId=16", "JobId=17", "no record of job 16"),
    ],
)
def test_bad_output(recorded_job, old, new, words):
    job = recorded_job("slurm/uneven")
    job.edit("scontrol-d", old, new)
    assert words in job.imported().err
    job.leave()
    assert words in job.refused("slurm", "--job", "16")


def test_hosts_too_many_for_one_argument(recorded_job):
    names = [f"x{number}c0s0b0n0" for number in range(11520)]
    job = recorded_job("slurm/qos-account-reservation")
    job.edit("scontrol-d", " Nodes=node03", f" Nodes={','.join(names)}")
    job.write("scontrol-a", "".join(f"NodeName={name}\n   State=MIXED ThreadsPerCore=2\n\n" for name in names))
    got = job.imported()
    assert (got.R.nodelist, got.hosts[-1]) == (Hostlist(names), "x11519c0s0b0n0 0,2")


def test_slots_are_tasks_and_not_cores(recorded_job):
    job = recorded_job("slurm/cluster")
    got = job.imported("slurm", "--job", "13")
    assert (got.hosts, got.R.nslots, got.scheduler["memory_per_core"]) == (["node02 2-3"], 1, 250)
    job.edit("scontrol-d", "NumTasks=1 CPUs/Task=2", "NumTasks=N/A CPUs/Task=2")
    assert job.imported("slurm", "--job", "13").R.nslots is None


@pytest.mark.parametrize("state", ["CANCELLED", "COMPLETING"])
def test_a_cancelled_component_leaves_the_others(recorded_job, state):
    job = recorded_job("slurm/cluster")
    job.edit("scontrol-d", "JobState=CANCELLED", f"JobState={state}")
    got = job.imported("slurm", "--job", "7")
    assert (got.hosts, got.R.nslots) == (["node01 0", "gpu2 4 0"], 2)
    assert "the component 8, which has ended" in got.err
    assert (got.scheduler["memory_per_node"], got.scheduler["other_requests"]) == (200, "--partition=gpu")


@pytest.mark.parametrize("has_scontrol", [True, False])
def test_the_variables_of_a_heterogeneous_parent_are_not_the_jobs(recorded_job, has_scontrol):
    job = recorded_job("slurm/cluster")
    job.variables.update(SLURM_JOB_ID="13", SLURM_JOB_NODELIST="node02", SLURM_JOB_CPUS_PER_NODE="2")
    job.variables.update(SLURM_HET_SIZE="1", SLURM_JOB_ID_HET_GROUP_0="7", SLURM_JOB_NODELIST_HET_GROUP_0="node01")
    if not has_scontrol:
        job.uninstall()
    got = job.imported()
    assert (str(got.R.nodelist), got.R.ncores, got.scheduler["job"]) == ("node02", 2, "13")


def test_host_names_that_are_not_node_names(recorded_job):
    job = recorded_job("slurm/cluster")
    warned, kept, used = (
        job.imported("slurm", "--job", "6", *option)
        for option in ([], ["--hosts-from", "NodeName"], ["--hosts-from", "NodeHostName"])
    )
    assert "r1n[1-2] has the NodeHostName vm-a1,vm-b7" in warned.err
    assert "--hosts-from" in warned.err
    assert (warned.hosts, kept.hosts, kept.err) == (["r1n1 0", "r1n2 0"], warned.hosts, "")
    assert (used.hosts, used.err) == (["vm-a1 0", "vm-b7 0"], "")


@pytest.mark.parametrize("gres", ["shard:2(IDX:0)", "shard:a100:2(0/4,2/4)", "mps:50(IDX:0)"])
def test_part_of_a_gpu_is_no_gpu(recorded_job, gres):
    job = recorded_job("slurm/cluster")
    job.edit("scontrol-d", "GRES=shard:2(IDX:0)", f"GRES={gres}")
    got = job.imported("slurm", "--job", "2")
    assert got.hosts == ["gpu1 0"]
    assert f"the job's {gres}, since R cannot hold part of a GPU" in got.err


def test_the_ids_of_mig_instances_are_not_to_be_bound_to(recorded_job):
    got = recorded_job("slurm/cluster").imported("slurm", "--job", "3")
    assert (got.hosts, got.scheduler["gpu_ids"], got.scheduler["gpu_type"]) == (["gpu2 0 2"], "assumed", "1g.5gb")
    assert "MIG" in got.err


def test_a_step_has_the_jobs_gpus_for_the_first_host_and_its_own_for_this_one(recorded_job):
    job = recorded_job("slurm/gpu-smt")
    job.uninstall()
    job.variables.update(SLURM_STEP_ID="0", SLURM_STEP_GPUS="3", SLURMD_NODENAME="gpu2", SLURM_NTASKS="1")
    got = job.imported()
    assert (got.hosts, got.R.nslots) == (["gpu1 0-3 1-2", "gpu2 0-3 3"], None)
    del job.variables["SLURM_JOB_GPUS"]
    got = job.imported()
    assert got.hosts == ["gpu1 0-3", "gpu2 0-3 3"]
    assert "this step's GPUs" in got.err
    job.variables["SLURM_STEP_GPUS"] = "MIG-5c3f,MIG-77aa"
    got = job.imported()
    assert (got.hosts[1], got.scheduler["gpu_ids"]) == ("gpu2 0-3 0-1", "assumed")


def test_gpus_are_counted_where_no_variable_has_their_ids(recorded_job):
    job = recorded_job("slurm/gpu-smt")
    job.uninstall()
    del job.variables["SLURM_JOB_GPUS"]
    job.variables["SLURM_GPUS_ON_NODE"] = "2"
    got = job.imported()
    assert (got.hosts[0], got.scheduler["gpu_ids"]) == ("gpu1 0-3 0-1", "assumed")


def test_several_pairs_of_brackets_are_in_the_order_that_slurm_gives():
    printed = "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2 x08y1 x08y3 x09y1 x09y3 z"
    assert expanded("a[1-2]b[1-2]c[1-2],x[08-09]y[1,3],z") == printed.split()


@pytest.mark.parametrize(("hosts", "words"), [("r[1-99999]n[1-99999]", "one by one"), ("r[1-2]n[1", "hostlist")])
def test_bad_pairs_of_brackets(recorded_job, hosts, words):
    job = recorded_job("slurm/uneven")
    job.uninstall()
    job.variables["SLURM_JOB_NODELIST"] = hosts
    assert words in job.refused()


def test_the_variables_give_the_tasks_and_no_gpu_for_shards(recorded_job):
    job = recorded_job("slurm/qos-account-reservation")
    job.uninstall()
    job.variables.update(SLURM_NTASKS="2", SLURM_JOB_GPUS="0")
    got = job.imported("--hosts-from", "NodeHostName")
    assert (got.hosts, got.R.nslots, got.scheduler["qos"]) == (["node03 0-1 0"], 2, "high")
    assert "only scontrol gives the NodeHostName" in got.err
    assert "R lacks any GPUs" not in got.err
    job.variables["SLURM_SHARDS_ON_NODE"] = "2"
    got = job.imported()
    assert (got.R.ngpus, "R leaves out the job's 2 shards" in got.err, "NodeHostName" in got.err) == (0, True, False)


def test_nodes_that_share_a_host_name_stay_separate_ranks(recorded_job):
    job = recorded_job("slurm/cluster")
    job.edit("scontrol-a", "NodeHostName=vm-b7", "NodeHostName=vm-a1")
    R, notes = batch.import_job("slurm", 6, hosts_from="NodeHostName", environment={"PATH": str(job.folder / "bin")})
    assert (list(R.nodelist), R.attributes["system"]["scheduler"]["hosts_from"]) == (["vm-a1"] * 2, "NodeHostName")
    assert notes == ("several nodes have the NodeHostName vm-a1, and each is a rank of its own",)


def test_a_comment_that_looks_like_the_jobs_record_does_not_replace_it(recorded_job):
    job = recorded_job("slurm/qos-account-reservation")
    job.edit("scontrol-d", "   Power=", "   Comment=see\nJobId=50 JobName=other\n   Power=")
    assert job.imported().err == ""


def test_licences_and_other_gres_are_kept_as_text(recorded_job):
    job = recorded_job("slurm/qos-account-reservation")
    job.edit("scontrol-d", "Licenses=(null)", "Licenses=matlab:2")
    job.edit("scontrol-d", "Mem=200 GRES=", "GRES=nic,gpu:v100:1(IDX:1),gpu:no_consume:a100:1(IDX:0)")
    scheduler = job.imported().scheduler
    assert scheduler["other_requests"] == "--gres=nic:1 --constraint=skylake&ib --licenses=matlab:2"
    assert (scheduler["gpu_type"], "memory_per_core" in scheduler, "memory_per_node" in scheduler) == (
        "a100,v100",
        False,
        False,
    )


def test_a_start_time_that_r_cannot_hold_is_refused(recorded_job):
    job = recorded_job("slurm/uneven")
    job.edit("scontrol-d", "StartTime=1798219588", f"StartTime={int(NO_LIMIT)}")
    assert "is not in seconds since 1970" in job.refused()
