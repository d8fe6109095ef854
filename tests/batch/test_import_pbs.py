import pytest

pytestmark = pytest.mark.usefixtures("one_hour_east")

START = 1798219600 - 3600


def test_chunks_give_counts_and_the_start_is_local_time(recorded_job):
    got = recorded_job("pbs/chunks").imported()
    assert got.hosts == ["oak2 0-27 0-1", "oak1 0-4 0"]
    assert (got.R.queue, got.R.starttime, got.R.expiration) == ("workq", START, START + 26 * 3600)
    assert (got.scheduler["account"], got.scheduler["core_ids"], got.scheduler["gpu_ids"]) == (
        "proj42",
        "assumed",
        "assumed",
    )


def test_the_server_may_be_left_out_of_the_id(recorded_job):
    job = recorded_job("pbs/chunks")
    job.leave()
    assert job.imported("pbs", "--job", "71").R.ncores == 33


def test_torque_has_no_json_and_gives_ids(recorded_job):
    job = recorded_job("pbs/torque")
    job.fail("qstat-f-F", "qstat: invalid option -- 'F'")
    got = job.imported("pbs", "--job", "72")
    assert got.hosts == ["oak1 0-11 1,3", "oak2 2,4-5", "oak3 7"]
    assert (got.R.expiration, got.scheduler["core_ids"]) == (START + 3600, "os")
    assert "invalid option" not in got.err


def test_a_host_without_cores_is_left_out_and_named(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", "ncpus=14", "ncpus=0")
    got = job.imported()
    assert got.hosts == ["oak1 0-4 0"]
    assert "R leaves out oak2, where the job has no core" in got.err


def test_the_node_file_counts_processes(recorded_job):
    job = recorded_job("pbs/chunks")
    job.uninstall()
    got = job.imported()
    assert (got.hosts, got.R.queue) == (["oak2 0", "oak1 0-2"], "workq")
    assert "counts MPI processes" in got.err


@pytest.mark.parametrize(("state", "words"), [("Q", "has not started"), ("F", "has ended"), ("B", "is an array")])
def test_a_job_that_is_not_running(recorded_job, state, words):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", '"job_state": "R"', f'"job_state": "{state}"')
    assert words in job.refused("--job", "71")


@pytest.mark.parametrize(
    ("complaint", "words"),
    [("qstat: Unknown Job Id 9.head", "job 9 is unknown"), ("qstat: 9.head Job has finished, use -x", "has ended")],
)
def test_a_job_that_the_server_does_not_show(recorded_job, complaint, words):
    job = recorded_job("pbs/chunks")
    job.fail("qstat-f-F", complaint)
    job.fail("qstat-f", complaint)
    assert words in job.refused("--job", "9")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("oak2/1*28", "oak2", "exec_host is"),
        ("ncpus=14", "ncpus=many", "ncpus is"),
        ("Fri Dec", "Fri Dez", "the start time is"),
        ("26:00:00", "1-02:00", "the walltime is"),
    ],
)
def test_bad_output_is_named(recorded_job, old, new, words):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", old, new)
    assert words in job.imported().err


@pytest.mark.parametrize("has_json", [True, False])
def test_a_chunk_counts_all_its_vnodes_where_exec_host_counts_the_first(recorded_job, has_json):
    job = recorded_job("pbs/cluster")
    if not has_json:
        job.fail("qstat-f-F", "no JSON")
    got = job.imported("pbs", "--job", "6")
    assert (got.hosts, got.R.nslots) == (["oak1 0-5", "oak2 0-1 0"], 3)
    assert (got.scheduler["project"], got.scheduler["memory_per_node"]) == ("proj", 1024)
    assert not any(call.startswith("pbsnodes -a") for call in job.calls)


def test_exec_host_may_be_a_service_node(recorded_job):
    job = recorded_job("pbs/cluster")
    job.edit("pbsnodes-av-F", '"host":\t"xc_102"', '"host":\t"nid102"')
    assert job.imported("pbs", "--job", "1").hosts == ["xc_101 0-23", "nid102 0-11"]
    job.uninstall("pbsnodes")
    got = job.imported("pbs", "--job", "1")
    assert got.hosts == ["xc_101 0-23", "xc_102 0-11"]
    assert "R has the vnodes xc_[101-102] as hosts" in got.err


def test_a_vnode_that_is_named_after_its_host(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", "oak2[0]", "oak2-numa0")
    assert "R has the vnodes" not in job.imported().err
    assert job.imported().hosts == ["oak2 0-27 0-1", "oak1 0-4 0"]


def test_torques_cpusets_count_and_not_its_slots(recorded_job):
    job = recorded_job("pbs/torque")
    job.edit("qstat-f", "    exec_gpus", "    cpuset_string = oak2:8+oak3+oak2:10-11\n    exec_gpus")
    assert job.imported("pbs", "--job", "72").hosts == ["oak1 0-11 1,3", "oak2 8,10-11", "oak3 7"]


@pytest.mark.parametrize(
    ("lines", "hosts", "nslots"),
    [("a", ["a 0-5"], None), ("a a b b", ["a 0-5", "b 0-5"], 4), ("a a b", ["a 0-5", "b 0"], 3)],
)
def test_without_qstat_ncpus_gives_the_cores(recorded_job, lines, hosts, nslots):
    job = recorded_job("pbs/chunks")
    job.uninstall()
    job.write("PBS_NODEFILE", lines.replace(" ", "\n"))
    job.variables["NCPUS"] = "6"
    got = job.imported()
    assert (got.hosts, got.R.nslots) == (hosts, nslots)


@pytest.mark.parametrize(
    ("size", "mebibytes"),
    [("1b", 1), ("1048577b", 2), ("1024kb", 1), ("1025kb", 2), ("1MB", 1), ("1gb", 1024), ("1tb", 2**20), ("x", None)],
)
def test_memory_is_rounded_up_to_mebibytes(recorded_job, size, mebibytes):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", "4194304kb", size)
    assert job.imported().scheduler.get("memory_per_node") == mebibytes


def test_tasks_and_other_requests_come_from_the_chunks(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", "1:ncpus=28:ngpus=2+1:ncpus=4", "3:ncpus=28:model=x+ncpus=0:mem=1gb+ncpus=4")
    got = job.imported()
    assert (got.R.nslots, got.scheduler["other_requests"]) == (3 + 0 + 2 + 1, "model=x")
    job.edit("qstat-f-F", ":mpiprocs=2", "")
    assert job.imported().R.nslots is None


def test_torques_memory_is_kept_as_text(recorded_job):
    job = recorded_job("pbs/torque")
    job.edit("qstat-f", "    exec_gpus", "    Resource_List.pmem = 2gb\n    exec_gpus")
    assert job.imported("pbs", "--job", "72").scheduler["other_requests"] == "pmem=2gb"


def test_without_exec_vnode_a_slot_is_one_core_unless_it_has_a_count(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", '"exec_vnode"', '"unused"')
    assert job.imported().hosts == ["oak2 0-27", "oak1 0-4"]


def test_a_subjob_runs_and_its_array_does_not(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", '"job_state": "R"', '"job_state": "R", "array": true')
    assert job.imported().R.ncores == 33
    job.edit("qstat-f-F", '"exec_host"', '"unused"')
    assert "is an array" in job.refused()


@pytest.mark.parametrize(("key", "start"), [("walltime", START), ("stime", None)])
def test_an_expiration_needs_a_start_and_a_walltime(recorded_job, key, start):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", f'"{key}"', '"unused"')
    R = job.imported().R
    assert (R.starttime, R.expiration) == (start, None)


@pytest.mark.parametrize(
    ("printed", "words"),
    [('{"Jobs": {"8.head": {}}}', "job 9 is unknown"), ('{"Jobs": []}', '"oops", not a list of attributes')],
)
def test_output_that_lacks_the_job(recorded_job, printed, words):
    job = recorded_job("pbs/chunks")
    job.write("qstat-f-F", printed)
    job.write("qstat-f", "Job Id: 8.head\n    queue = a\n" if "8" in printed else "oops")
    assert words in job.refused("--job", "9")


def test_a_control_character_in_json_is_text(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", "job.sh", "job\t.sh")
    assert job.imported().R.ncores == 33


@pytest.mark.parametrize(("lines", "ncpus", "warns"), [("a b", 2, True), ("a b", 1, False), ("a b b", 2, False)])
def test_ncpus_is_only_assumed_of_other_hosts(recorded_job, lines, ncpus, warns):
    job = recorded_job("pbs/chunks")
    job.uninstall()
    job.write("PBS_NODEFILE", lines.replace(" ", "\n"))
    job.variables["NCPUS"] = str(ncpus)
    assert ("$NCPUS is for the first host" in job.imported().err) == warns


def test_a_walltime_counts_its_minutes_and_seconds(recorded_job):
    job = recorded_job("pbs/chunks")
    job.edit("qstat-f-F", "26:00:00", "1:02:03")
    assert job.imported().R.expiration == START + 3723
