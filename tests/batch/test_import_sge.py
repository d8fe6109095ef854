import pytest


def test_slots_are_counts_in_the_order_of_the_host_file(recorded_job):
    got = recorded_job("sge/uneven").imported()
    assert got.hosts == ["node02 0-2", "big-1.example.test 0-3", "node01 0-1"]
    assert (got.R.queue, got.R.starttime, got.R.expiration) == ("all.q", 1798219438, 1798219438 + 5400)
    assert got.scheduler == {
        "name": "sge",
        "job": "9",
        "account": "acct7",
        "core_ids": "assumed",
        "memory_per_core": 1024,
        "parallel_environment": "mpi",
    }
    assert "core ids are assumed on node02,big-1.example.test,node01" in got.err


def test_a_host_in_two_queues_adds_its_slots_and_the_queue_is_the_masters(recorded_job):
    got = recorded_job("sge/two-queues").imported()
    assert (got.hosts, got.R.queue) == (["node02 0-4", "node01 0-5"], "long.q")


def test_a_serial_job_has_no_host_file(recorded_job):
    got = recorded_job("sge/serial").imported()
    assert (got.hosts, got.R.queue, got.R.expiration) == (["node02 0"], "long.q", None)


def test_the_binding_is_true_for_the_master_alone(recorded_job):
    got = recorded_job("sge/binding-pe-explicit").imported()
    assert (got.hosts, got.scheduler["core_ids"]) == (["node02 1,6", "node01 0-1"], "assumed")
    assert "assumed on node01:" in got.err


def test_a_second_socket_cannot_be_numbered_without_the_hosts_layout(recorded_job):
    job = recorded_job("sge/binding-pe-explicit")
    job.uninstall()
    assert "assumed on node[02,01]:" in job.imported().err


def test_sge_binding_gives_cpu_numbers(recorded_job):
    job = recorded_job("sge/binding-env-linear")
    job.variables["SGE_BINDING"] = "4 5 7"
    job.uninstall("qstat")
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == (["node01 4-5,7"], "os")


@pytest.mark.parametrize(
    ("processors", "cores", "core_ids"),
    [("1 9 2 10 4 12", "1-2,4", "os"), ("2 3 4 5 8 9", "2,4,8", "os"), ("1 2 4", "0-2", "assumed")],
)
def test_the_threads_in_sge_binding_are_one_core(recorded_job, processors, cores, core_ids):
    job = recorded_job("sge/binding-env-linear")
    job.variables["SGE_BINDING"] = processors
    job.edit("qhost-xml", "'m_thread'>8", "'m_thread'>16")
    job.edit("qstat-j", "binding_inuse", "cpu")
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == ([f"node01 {cores}"], core_ids)


@pytest.mark.parametrize("layout", ["SCCCCScccC", "SCTTCTTCTTCTTScttcttcttCTT"])
def test_binding_inuse_translates_sge_binding(recorded_job, layout):
    job = recorded_job("sge/binding-env-linear")
    job.variables["SGE_BINDING"] = "1 3 5"
    job.edit("qstat-j", "ScccCSCCCC", layout)
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"], got.err) == (["node01 4-6"], "exact", "")


def test_binding_inuse_may_have_an_equals_sign(recorded_job):
    job = recorded_job("sge/binding-env-linear")
    job.edit("qstat-j", "binding_inuse!ScccCSCCCC", "binding_inuse=SCCCCScccC")
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == (["node01 4-6"], "exact")


def test_sge_binding_to_fewer_cpus_than_slots_needs_no_command(recorded_job):
    job = recorded_job("sge/binding-env-linear")
    job.variables["SGE_BINDING"] = "4"
    job.uninstall()
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == (["node01 4"], "os")


def test_a_binding_to_fewer_cores_than_slots_is_said(recorded_job):
    job = recorded_job("sge/binding-env-linear")
    job.edit("qstat-j", "ScccCSCCCC", "SCCCCScCCC")
    got = job.imported()
    assert (got.hosts, got.R.nslots) == (["node01 4"], 3)
    assert "3 slots on node01, but R has the 1 core" in got.err


@pytest.mark.parametrize(
    ("old", "new", "arguments", "host"),
    [
        ("gpu", "gpu", [], "gpu1 0-1 0-1"),
        ("1.000000", "0.500000", [], "gpu1 0-1 0"),
        ("<CE_consumable>1", "<CE_consumable>2", [], "gpu1 0-1 0"),
        (">gpu<", ">ngpus<", ["--gpu-resource", "ngpus"], "gpu1 0-1 0-1"),
    ],
)
def test_gpus_are_counted_per_slot_or_per_job(recorded_job, old, new, arguments, host):
    job = recorded_job("sge/gpu")
    job.edit("qstat-j", old, new)
    got = job.imported(*arguments)
    assert (got.hosts, got.scheduler["gpu_ids"]) == ([host], "assumed")


@pytest.mark.parametrize("name", ["uneven", "two-queues", "serial", "gpu", "binding-pe-busy-host"])
def test_from_outside_it_is_the_same_but_for_the_order_of_slaves(recorded_job, name):
    job = recorded_job(f"sge/{name}")
    inside = job.imported()
    job.leave()
    outside = job.imported("sge", "--job", inside.scheduler["job"])
    assert (outside.hosts[0], sorted(outside.hosts)) == (inside.hosts[0], sorted(inside.hosts))
    assert (outside.R.attributes, outside.R.expiration) == (inside.R.attributes, inside.R.expiration)


def test_whether_the_master_takes_a_slot_is_asked_where_the_size_does_not_tell(recorded_job):
    job = recorded_job("sge/first-task")
    got = job.imported("sge", "--job", "15")
    assert (got.hosts, got.R.expiration) == (["gpu1 0-3"], None)
    job.edit("qconf-sp", "job_is_first_task  TRUE", "job_is_first_task  FALSE")
    assert job.imported("sge", "--job", "15").hosts == ["gpu1 0-2"]


def test_an_array_task(recorded_job):
    job = recorded_job("sge/array")
    assert job.imported("sge", "--job", "14.2").hosts == ["node01 4"]
    assert "name one, as 14.TASK" in job.refused("sge", "--job", "14")
    assert "task 14.7 is not running" in job.refused("sge", "--job", "14.7")
    job.variables.update(JOB_ID="14", SGE_TASK_ID="1", NSLOTS="1", HOSTNAME="node01", QUEUE="all.q")
    assert job.imported().hosts == ["node01 0"]


def test_an_advance_reservation(recorded_job):
    assert recorded_job("sge/reserved").imported("sge", "--job", "16").scheduler["reservation"] == "1"


def test_a_pending_job(recorded_job):
    assert "job 13 has not started" in recorded_job("sge/pending").refused("sge", "--job", "13")


@pytest.mark.parametrize(
    ("printed", "words"),
    [
        ("<?xml version='1.0'?>\n<unknown_jobs >\n<ST_name>99</ST_name>\n</unknown_jobs>", "job 99 is unknown"),
        ("error: commlib", "qstat: its output is not XML"),
    ],
)
def test_an_unknown_job_or_bad_output(recorded_job, printed, words):
    job = recorded_job("sge/uneven")
    job.write("qstat-j", printed)
    assert words in job.refused("--job", "99")


def test_without_qstat_the_times_are_missing(recorded_job):
    job = recorded_job("sge/uneven")
    job.uninstall()
    got = job.imported()
    assert (got.R.ncores, got.R.queue, got.scheduler["account"]) == (9, "all.q", "acct7")
    assert "R lacks the job's start time and expiration" in got.err


def test_a_bad_host_file_is_not_taken_for_a_serial_job(recorded_job):
    job = recorded_job("sge/uneven")
    job.write("PE_HOSTFILE", "node02 three\n")
    got = job.imported()
    assert got.R.nnodes == 3
    assert "the slot count on line 1" in got.err
    job.uninstall()
    assert "no hosts were found for job 9" in job.refused()


def descendant(job, requests=(), granted="", start="1798219101"):
    """The job on three hosts, as Open Cluster Scheduler prints it. A request is (scope, name, amount, consumed)."""
    sets = "".join(
        f"<set><JRS_scope>{scope}</JRS_scope><JRS_hard_resource_list><l><CE_name>{name}</CE_name><CE_doubleval>"
        f"{amount}</CE_doubleval><CE_consumable>{consumed}</CE_consumable></l></JRS_hard_resource_list></set>"
        for scope, name, amount, consumed in requests
    )
    job.write(
        "qstat-j",
        f"<a><djob_info><element><JB_request_set_list>{sets}</JB_request_set_list><JB_ja_tasks><element>"
        f"<JAT_start_time>{start}</JAT_start_time><JAT_granted_resources_list>{granted}</JAT_granted_resources_list>"
        "</element></JB_ja_tasks></element></djob_info></a>",
    )
    return job.imported()


def gpus(got):
    return [host.partition(" ")[2].partition(" ")[2] for host in got.hosts]


def grant(host, *ids):
    values = "".join(f"<e><RESL_value>{value}</RESL_value></e>" for value in ids)
    resource_map = f"<GRU_resource_map_list>{values}</GRU_resource_map_list>"
    return f"<e><GRU_name>gpu</GRU_name><GRU_host>{host}</GRU_host>{resource_map}</e>"


@pytest.mark.parametrize("start", ["1798219101042", "1798219101042317", "2026-12-25T18:18:21.693961"])
def test_the_times_of_univa_and_open_cluster_scheduler(recorded_job, one_hour_east, start):
    got = descendant(recorded_job("sge/uneven"), [(0, "h_rt", 60, 0)], start=start)
    assert (got.R.starttime, got.R.expiration) == (1798219101, 1798219161)


@pytest.mark.parametrize(
    ("requests", "held"),
    [
        pytest.param([(0, "gpu", 1, 1)], ["0-2", "0-3", "0-1"], id="per slot"),
        pytest.param([(0, "gpu", 2, 2)], ["0-1", "", ""], id="per job"),
        pytest.param([(0, "gpu", 2, 3)], ["0-1", "0-1", "0-1"], id="per host"),
        pytest.param([(1, "gpu", 1, 1)], ["0", "", ""], id="for the master"),
        pytest.param([(2, "gpu", 1, 1)], ["0-1", "0-3", "0-1"], id="for the others"),
    ],
)
def test_consumables_and_request_sets(recorded_job, requests, held):
    assert gpus(descendant(recorded_job("sge/uneven"), requests)) == held


@pytest.mark.parametrize(
    ("asked", "words"),
    [((0, "gpu", 1, 0), "is not consumed"), ((0, "nvidia", 2, 2), '"nvidia" counts them, give it as --gpu-resource')],
)
def test_gpus_that_cannot_be_counted_are_said_and_kept(recorded_job, asked, words):
    got = descendant(recorded_job("sge/uneven"), [asked])
    assert (got.R.ngpus, got.scheduler["other_requests"]) == (0, f"{asked[1]}={asked[2]}")
    assert words in got.err


def test_a_resource_map_gives_each_hosts_gpus(recorded_job):
    job = recorded_job("sge/uneven")
    got = descendant(job, [(0, "gpu", 1, 3)], grant("node01", 3) + grant("big-1", "gpu1") + grant("node02", 0, 2))
    assert (gpus(got), got.scheduler.get("gpu_ids")) == (["0,2", "1", "3"], None)
    got = descendant(job, granted=grant("node01", "GPU-5c3f", "GPU-77aa"))
    assert (gpus(got), got.scheduler["gpu_ids"]) == (["", "", "0-1"], "assumed")


@pytest.mark.parametrize(("value", "host"), [("1 3", "gpu1 0-1 1,3"), ("2.000000", "gpu1 0-1 0-1")])
def test_without_qstat_a_variable_has_this_hosts_gpus(recorded_job, value, host):
    job = recorded_job("sge/gpu")
    job.uninstall()
    job.variables["SGE_HGR_gpu"] = value
    assert job.imported().hosts == [host]


def test_a_grant_without_amount_or_ids_does_not_hide_the_request_or_the_variable(recorded_job):
    job = recorded_job("sge/uneven")
    job.variables["SGE_HGR_gpu"] = "1 3"
    granted = "".join(f"<e><GRU_name>gpu</GRU_name><GRU_host>{host}</GRU_host></e>" for host in ("node02", "node01"))
    got = descendant(job, [(0, "gpu", 2, 3)], granted=granted)
    assert [host.split()[2] for host in got.hosts] == ["1,3", "0-1", "0-1"]


def test_granted_bindings_are_true_for_every_host(recorded_job):
    granted = "".join(
        f"<e><GRU_name>slots</GRU_name><GRU_host>{host}</GRU_host>"
        f"<GRU_binding_inuse><e><ST_name>{layout}</ST_name></e></GRU_binding_inuse></e>"
        for host, layout in [("node02", "SCccc"), ("big-1", "SccSee"), ("node01", "(S(C(T))(c(t))(C(t)))")]
    )
    got = descendant(recorded_job("sge/uneven"), granted=granted)
    assert (got.hosts, got.scheduler["core_ids"]) == (["node02 1-3", "big-1.example.test 0-3", "node01 1-2"], "exact")


@pytest.mark.parametrize(("size", "mebibytes"), [(1, 1), (2**20, 1), (2**20 + 1, 2), (2**40, 2**20)])
def test_memory_is_rounded_up_to_mebibytes(recorded_job, size, mebibytes):
    got = descendant(recorded_job("sge/uneven"), [(0, "h_vmem", size, 1)])
    assert (got.scheduler["memory_per_core"], got.scheduler.get("other_requests")) == (mebibytes, None)


@pytest.mark.parametrize("memory", [(0, "h_vmem", 1024, 2), (1, "h_vmem", 1024, 1)])
def test_memory_that_is_not_for_every_slot_is_kept_as_text(recorded_job, memory):
    got = descendant(recorded_job("sge/uneven"), [memory])
    assert (got.scheduler.get("memory_per_core"), got.scheduler["other_requests"]) == (None, "h_vmem=1024")


def test_the_shortest_time_limit_holds(recorded_job):
    got = descendant(recorded_job("sge/uneven"), [(1, "h_rt", 90, 0), (2, "h_rt", 59.5, 0), (0, "h_rt", "inf", 0)])
    assert got.R.expiration - got.R.starttime == 60


def test_other_resources_are_not_taken_for_gpus(recorded_job):
    got = descendant(recorded_job("sge/uneven"), [(0, "scratch", 5, 1), (0, "cuda", 0, 1), (0, "gpu", 0, 1)])
    assert "GPU" not in got.err


def test_granted_slots_need_no_list_of_tasks(recorded_job):
    job = recorded_job("sge/uneven")
    job.leave()
    entries = "".join(
        f"<e><JG_qname>{name}</JG_qname><JG_slots>{slots}</JG_slots></e>"
        for name, slots in [("long.q@b", 2), ("long.q", 9), ("all.q@a", 1)]
    )
    granted = f"<JAT_granted_destin_identifier_list>{entries}</JAT_granted_destin_identifier_list>"
    job.write("qstat-j", f"<a><djob_info><e><JB_ja_tasks><e>{granted}</e></JB_ja_tasks></e></djob_info></a>")
    got = job.imported("sge", "--job", "9")
    assert (got.hosts, got.R.queue, got.R.starttime) == (["b 0-1", "a 0"], "long.q", None)
    assert job.calls == ["qstat -j 9 -xml"]


def test_without_qstat_the_warning_says_which_gpus_may_be_missing(recorded_job):
    job = recorded_job("sge/uneven")
    job.uninstall()
    assert "R lacks any GPUs that the job has\n" in job.imported().err
    job.variables["SGE_HGR_gpu"] = "gpu1"
    job.write("PE_HOSTFILE", "node02 1\nnode01 1\n")
    err = job.imported().err
    assert 'on hosts other than "node02"' in err
    assert 'names for them, such as "gpu1"' in err
    job.write("PE_HOSTFILE", "node02 1\n")
    assert "R lacks any GPUs" not in job.imported().err


def test_the_first_sockets_cores_need_no_layout(recorded_job):
    job = recorded_job("sge/binding-pe-explicit")
    job.uninstall()
    job.edit("PE_HOSTFILE", "0,1:1,2", "0,1:0,3")
    assert job.imported().hosts[0] == "node02 1,3"


def test_a_second_sockets_cores_are_numbered_only_if_qhost_gives_the_sockets(recorded_job):
    job = recorded_job("sge/binding-pe-explicit")
    job.uninstall("qstat")
    assert job.imported().hosts[0] == "node02 1,6"
    job.edit("qhost-xml", "'m_socket'>2", "'m_socket'>-")
    got = job.imported()
    assert (got.hosts[0], 'does not give the sockets and cores of "node02"' in got.err) == ("node02 0-1", True)


def test_sge_binding_is_taken_as_it_is_on_a_host_without_threads(recorded_job):
    job = recorded_job("sge/binding-env-linear")
    job.variables["SGE_BINDING"] = "1 2 4"
    job.edit("qstat-j", "binding_inuse", "cpu")
    assert job.imported().hosts == ["node01 1-2,4"]
    job.variables["HOSTNAME"] = "elsewhere"
    assert job.imported().scheduler["core_ids"] == "assumed"
