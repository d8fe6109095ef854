import json

import pytest

PROPERTIES = "OAR_RESOURCE_PROPERTIES_FILE"


def rows(*cpusets, more=""):
    return "".join(f" cpuset = '{cpuset}' , network_address = 'gpu1' , type = 'default' {more}\n" for cpuset in cpusets)


def give_rows(job, text):
    """Replace the job's rows, and the counts that OAR gives for them."""
    job.write(PROPERTIES, text)
    job.write("OAR_NODEFILE", "gpu1\n")
    record = json.loads(job.read("oarstat-f"))
    record["6"]["assigned_resources"] = list(range(len(text.splitlines())))
    job.write("oarstat-f", json.dumps(record))


def test_ids_are_the_hosts_own_and_not_the_clusters(recorded_job):
    got = recorded_job("oar/gpu").imported()
    assert got.hosts == ["gpu1 2-5 1-2"]
    assert (got.R.queue, got.R.starttime, got.R.expiration) == ("default", 1798219460, 1798223060)
    assert (got.scheduler, got.err) == ({"name": "oar", "job": "6", "core_ids": "exact", "gpu_type": "A100"}, "")


def test_the_project_is_the_account(recorded_job):
    assert recorded_job("oar/even-2nodes").imported().scheduler["account"] == "proj42"


def test_ranks_follow_the_node_file_and_not_the_lines(recorded_job):
    job = recorded_job("oar/portable-exact")
    assert job.imported().hosts == ["big-1.example.test 0-2", "node01 1-2"]
    job.write("OAR_NODEFILE", "node01\nbig-1.example.test\n")
    assert job.imported().hosts == ["node01 1-2", "big-1.example.test 0-2"]


def test_from_outside_it_is_the_same(recorded_job):
    job = recorded_job("oar/portable-exact")
    inside = job.imported()
    job.leave()
    assert job.imported("oar", "--job", "42") == inside


def test_from_outside_oarnodes_is_not_needed(recorded_job):
    job = recorded_job("oar/gpu")
    job.leave()
    job.uninstall("oarnodes")
    assert job.imported("oar", "--job", "6").scheduler["core_ids"] == "os"


def test_oar_3(recorded_job):
    got = recorded_job("oar/oar3-client").imported("oar", "--job", "46")
    assert got.hosts == ["gpu1 4-7 2-3", "node02 0"]
    assert (got.R.queue, got.R.starttime, got.R.expiration) == ("default", 1798219961, 1798219961 + 3600)


def test_oar_3_without_a_walltime_in_its_message(recorded_job):
    job = recorded_job("oar/oar3-client")
    job.edit("oarstat-f", "R=5,W=1:0:0,J=B", "")
    outside = job.imported("oar", "--job", "46")
    assert outside.R.expiration is None
    assert "R lacks the job's expiration" in outside.err
    job.variables.update(OAR_JOB_ID="46", OAR_JOB_WALLTIME_SECONDS="60")
    assert job.imported().R.expiration == 1798219961 + 60


def test_rows_of_other_types_are_no_cores(recorded_job):
    job = recorded_job("oar/gpu")
    disk = " type = 'disk' , network_address = 'gpu1' , cpuset = '0' \n"
    licence = " type = 'licence' , network_address = '' , cpuset = '0' \n"
    give_rows(job, disk + rows(3, more=", disk_type = 'ssd' ") + licence)
    assert job.imported().hosts == ["gpu1 3"]


@pytest.mark.parametrize(
    ("cpusets", "cores", "core_ids"),
    [
        (["1,17", "18,2"], "1-2", "os"),
        (["2,3", "4 5"], "2,4", "os"),
        (["0", "0", "0"], "0-2", "assumed"),
        (["", "5"], "0-1", "assumed"),
    ],
)
def test_a_row_is_one_core_whatever_its_cpuset(recorded_job, cpusets, cores, core_ids):
    job = recorded_job("oar/gpu")
    give_rows(job, rows(*cpusets))
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == ([f"gpu1 {cores}"], core_ids)


def test_the_gpu_property_is_the_sites(recorded_job):
    job = recorded_job("oar/gpu")
    job.edit(PROPERTIES, "gpudevice", "card")
    unaware = job.imported()
    assert unaware.hosts == ["gpu1 2-5"]
    assert "--gpu-property" in unaware.err
    assert job.imported("--gpu-property", "card").hosts == ["gpu1 2-5 1-2"]


def test_a_site_without_gpus_gets_no_warning_unless_it_names_the_property(recorded_job):
    job = recorded_job("oar/gpu")
    give_rows(job, rows(0))
    assert "GPU" not in job.imported().err
    assert 'no property "card"' in job.imported("--gpu-property", "card").err


def test_gpus_that_are_named_and_not_numbered_are_counted(recorded_job):
    job = recorded_job("oar/gpu")
    job.edit(PROPERTIES, "gpudevice = '", "gpudevice = '/dev/nvidia")
    got = job.imported()
    assert (got.hosts, got.scheduler["gpu_ids"]) == (["gpu1 2-5 0-1"], "assumed")


def test_without_oarstat_the_queue_and_times_are_missing(recorded_job):
    job = recorded_job("oar/even-2nodes")
    job.uninstall()
    got = job.imported()
    assert got.hosts == ["node01 0-1", "node02 0-1"]
    assert (got.R.queue, got.scheduler["account"], got.scheduler["core_ids"]) == (None, "proj42", "os")
    assert "R lacks the job's queue, start time and expiration" in got.err


def test_without_the_file_of_properties(recorded_job):
    job = recorded_job("oar/gpu")
    (job.folder / f"{PROPERTIES}.txt").unlink()
    got = job.imported()
    assert got.hosts == ["gpu1 2-5 1-2"]
    assert f"(${PROPERTIES}): No such file" in got.err
    job.uninstall()
    got = job.imported()
    assert (got.hosts, got.scheduler["core_ids"]) == (["gpu1 0-3"], "assumed")


@pytest.mark.parametrize(
    ("name", "number", "words"),
    [("held", "4", "job 4 has not started (its state is Hold)"), ("terminated", "5", "job 5 has ended")],
)
def test_a_job_that_is_not_running(recorded_job, name, number, words):
    assert words in recorded_job(f"oar/{name}").refused("oar", "--job", number)


@pytest.mark.parametrize(
    ("printed", "words"),
    [("", "job 9 is unknown"), ("{}", "job 9 is unknown"), ("[]", "not a JSON object"), ("{", "not JSON")],
)
def test_an_unknown_job_or_bad_output(recorded_job, printed, words):
    job = recorded_job("oar/gpu")
    job.write("oarstat-f", printed)
    assert words in job.refused("--job", "9")


def test_a_line_without_a_host(recorded_job):
    job = recorded_job("oar/gpu")
    job.leave()
    job.write("oarstat-p", rows(0) + "oops\n")
    assert 'oarstat: line 2 has no network_address: "oops"' in job.refused("oar", "--job", "6")


def on_host(job, cpusets, own):
    """A host of two sockets, whose rows are (core, cpuset), and a job that has the rows at these places."""
    table = [
        {"network_address": "gpu1", "cpu": 1 + (index >= len(cpusets) / 2), "core": core, "cpuset": str(cpuset)}
        for index, (core, cpuset) in enumerate(cpusets)
    ]
    job.write("oarnodes-J", json.dumps(dict(enumerate(table))))
    lines = (" , ".join(f"{key} = '{value}'" for key, value in table[index].items()) for index in own)
    give_rows(job, "\n".join(lines))
    return job.imported()


@pytest.mark.parametrize(
    ("cpusets", "own", "cores", "core_ids"),
    [
        pytest.param([(9, 0), (10, 2), (11, 1), (12, 3)], [1, 2], "1-2", "exact", id="sockets in turn"),
        pytest.param([(9, 0), (10, 2), (11, 1), (12, 3)], [2, 3], "2-3", "exact", id="the second socket"),
        pytest.param([(1, "0,1"), (2, "2,3"), (3, "4,5"), (4, "6,7")], [3], "3", "exact", id="threads in a row"),
        pytest.param([(1, 0), (1, 2), (2, 1), (2, 3)], [2, 3], "1", "exact", id="a row for each thread"),
        pytest.param([(1, 0), (2, 0), (3, 0), (4, 0)], [1, 3], "1,3", "exact", id="not confined"),
        pytest.param([(1, 1), (2, 0), (3, 2), (4, 3)], [0], "1", "os", id="not in hwloc's order"),
        pytest.param([(1, 2), (2, 3), (3, 4), (4, 5)], [0], "2", "os", id="cores kept from OAR"),
    ],
)
def test_cpu_numbers_become_logical_cores_where_the_hosts_rows_tell_how(recorded_job, cpusets, own, cores, core_ids):
    got = on_host(recorded_job("oar/gpu"), cpusets, own)
    assert (got.hosts, got.scheduler["core_ids"]) == ([f"gpu1 {cores}"], core_ids)
    assert ("Linux's CPU numbers on gpu1" in got.err) == (core_ids == "os")


def test_one_thread_of_a_core_is_said(recorded_job):
    got = on_host(recorded_job("oar/gpu"), [(1, 0), (1, 2), (2, 1), (2, 3)], [3])
    assert got.hosts == ["gpu1 1"]
    assert "only some threads of a core" in got.err


def test_threads_are_one_core_without_oarnodes_too(recorded_job):
    job = recorded_job("oar/gpu")
    job.uninstall("oarnodes")
    got = on_host(job, [(1, 0), (1, 8), (2, 1), (2, 9)], range(4))
    assert (got.hosts, got.scheduler["core_ids"]) == (["gpu1 0-1"], "os")


def test_a_job_that_has_every_thread_of_its_cores_gets_no_warning(recorded_job):
    assert on_host(recorded_job("oar/gpu"), [(1, 0), (1, 2), (2, 1), (2, 3)], [0, 1]).err == ""


def test_a_gap_among_the_cpu_numbers_leaves_them_untranslated(recorded_job):
    got = on_host(recorded_job("oar/gpu"), [(1, 0), (2, 1), (3, 3), (4, 4)], [2])
    assert (got.hosts, got.scheduler["core_ids"]) == (["gpu1 3"], "os")


def test_oarnodes_is_asked_only_about_the_jobs_hosts(recorded_job):
    job = recorded_job("oar/even-2nodes")
    job.imported()
    assert job.calls[1:] == ["oarnodes -J node01 node02"]
    job.edit(PROPERTIES, "'node02'", "'--node02'")
    job.imported()
    assert job.calls[-1] == "oarnodes -J"
