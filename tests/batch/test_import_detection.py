import pytest

import rspec
from rspec import batch


def test_outside_a_job(recorded_job):
    job = recorded_job("slurm/uneven")
    assert "not inside a job of OAR" in job.refused("oar")
    job.variables = {"JOB_ID": "5", "SGE_ROOT": "/opt/sge"}
    assert "not inside a job of a known batch system" in job.refused()


def test_from_outside_the_system_is_the_one_that_is_installed(recorded_job):
    job = recorded_job("slurm/uneven")
    job.leave()
    assert "PATH has oar, sge, slurm and pbs" in job.refused("--job", "16")
    job.uninstall("oarstat", "qhost", "pbsnodes")
    assert job.imported("--job", "16").scheduler["name"] == "slurm"


def test_from_outside_a_missing_command_could_not_run(recorded_job):
    job = recorded_job("slurm/uneven")
    job.uninstall()
    assert "scontrol is not on PATH" in job.refused("--job", "17", status=2)


def test_variables_of_two_systems(recorded_job):
    job = recorded_job("slurm/uneven")
    job.variables["PBS_JOBID"] = "16"
    got = job.imported()
    assert got.scheduler["name"] == "slurm"
    assert "jobs of slurm and pbs" in got.err


@pytest.mark.parametrize("system", batch.SYSTEMS)
@pytest.mark.parametrize("name", ["--help", "1 2", "1;true", "", "1\n"])
def test_a_job_id_is_never_an_option(recorded_job, system, name):
    assert "is not a job id" in recorded_job("slurm/uneven").refused(system, f"--job={name}")


@pytest.mark.parametrize("host", ["a,b", "n[1-2]", "caf\xe9", "a\x1b[2J"])
def test_a_host_that_r_would_misread_is_refused(recorded_job, host):
    job = recorded_job("sge/serial")
    job.variables["HOSTNAME"] = host
    err = job.refused()
    assert "is not a host name" in err
    assert err.rstrip("\n").isprintable()


def test_a_limit_of_zero_leaves_a_valid_document(recorded_job):
    job = recorded_job("slurm/uneven")
    job.edit("scontrol-d", "EndTime=1798313428", "EndTime=1798219588")
    got = job.imported()
    assert got.R.expiration is None
    assert "time limit is 0" in got.err


def test_the_library_takes_an_environment(tmp_path):
    environment = {"PATH": str(tmp_path), "JOB_ID": "3", "HOSTNAME": "oak1", "NSLOTS": "2", "QUEUE": "all.q"}
    R, notes = batch.import_job(environment=environment)
    assert (str(R.nodelist), R.ncores, R.queue) == ("oak1", 2, "all.q")
    assert notes[0] == "qstat is not on PATH"


def test_the_library_refuses_what_it_does_not_know():
    with pytest.raises(rspec.Error, match='"lsf" is not a batch system'):
        batch.import_job("lsf")
    with pytest.raises(TypeError, match="where"):
        batch.import_job("oar", where="a=1")
    with pytest.raises(rspec.Error, match=r"`hosts_from` .* must be NodeName or NodeHostName"):
        batch.import_job("slurm", hosts_from="NodeAddr")


def test_the_library_names_arguments_and_the_command_options(recorded_job):
    with pytest.raises(rspec.Error, match="name one with `job`"):
        batch.import_job(environment={})
    job = recorded_job("slurm/uneven")
    job.leave()
    assert "name one with --job" in job.refused()
