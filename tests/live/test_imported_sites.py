"""Real Flux, on a site that was imported, does with each job what the real batch system did."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from batch_support import install_recording
from cluster import Cluster
from support import DATA, ROOT, json_lines, needs_flux

from rspec import Hostlist, batch

pytestmark = needs_flux

OPTIONS = {
    "queue": "-q{}",
    "nodes": "-N{}",
    "tasks": "-n{}",
    "gpus": "-g{}",
    "minutes": "-t{}m",
    "feature": "--requires={}",
}


@pytest.fixture
def boot(tmp_path, flux_environment):
    cluster = Cluster(tmp_path, flux_environment)

    def booted(system, **options):
        """The brokers meet on local sockets, and nothing else of the site is changed."""
        path = install_recording(f"{system}/site", tmp_path)
        site = batch.import_site(system, environment={"PATH": path}, certificate=f"{tmp_path}/cert", **options)
        site.save(tmp_path / "site")
        config = site.config
        config["bootstrap"].update(dict.fromkeys(("default_bind", "default_connect"), f"ipc://{tmp_path}/%h"))
        config["resource"].update(scheduling=str(tmp_path / "site" / "graph.json"), noverify=True)
        (tmp_path / "config.json").write_text(json.dumps(config))
        cluster.flux("keygen", tmp_path / "cert")
        cluster.boot(site.inventory.nodelist)
        if "sched-fluxion-qmanager" not in cluster.flux("module", "list"):
            pytest.skip("Fluxion is not installed")
        cluster.flux("queue", "start", "--all")
        for command in re.findall("`flux (queue [^`]*)`", "\n".join(site.notes)):
            cluster.flux(*command.split())
        return cluster, site

    yield booted
    cluster.stop()


def outcome(cluster, job, stopped):
    """Its fate, and for a job that runs, its R."""
    options = [OPTIONS[key].format(value) for key, value in job.items()]
    done = cluster.run("submit", "--setattr=system.exec.test.run_duration=1h", *options, "true")
    if done.returncode:
        return "refused", None
    number = done.stdout.strip()
    if job.get("queue") in stopped:
        fate = "waits", None
    elif cluster.run("job", "wait-event", "--timeout=30", number, "alloc").returncode:
        fate = "fails" if "exception" in cluster.events(number) else "waits", None
    else:
        fate = "runs", cluster.R(number)
    cluster.run("cancel", number)
    return fate


@pytest.mark.parametrize("system", ["slurm", "sge"])
def test_each_job_fares_as_it_did(boot, system):
    cluster, site = boot(system, management_host="head")
    stopped = re.findall("^(.*): Scheduling is stopped", cluster.flux("queue", "status"), re.MULTILINE)
    wrong = []
    for record in json_lines(DATA / "batch" / system / "site" / "jobs.jsonl"):
        fate, R = outcome(cluster, record["job"], stopped)
        is_alike = fate == record.get("flux", record["fate"])
        if R and record["fate"] == "runs":
            own = set(site.inventory.select(ranks=site.inventory.properties[record["in"]]).nodelist)
            is_alike &= own >= {*R.nodelist, *Hostlist(record["on"])}
            if record.get("seconds"):
                is_alike &= round(R.expiration - R.starttime) == record["seconds"]
        if not is_alike:
            wrong.append((record, fate, R and str(R.nodelist)))
    assert wrong == []


def test_jobs_take_a_switch_or_share_memory_and_survive_a_reload(boot):
    cluster, _ = boot("oar", memory_per_core_property="memcore", memory_step=4)

    def submit(*resources):
        jobspec = json.loads(cluster.flux("submit", "--dry-run", "--setattr=system.exec.test.run_duration=1h", "true"))
        jobspec["resources"] = resources
        job = cluster.flux("job", "submit", stdin=json.dumps(jobspec)).strip()
        cluster.flux("job", "wait-event", "--timeout=30", job, "start")
        return job

    def slots(count, *more):
        return {"type": "slot", "count": count, "label": "task", "with": [{"type": "core", "count": 1}, *more]}

    near = cluster.submit("-N1", "--requires=switch=sw2")
    assert str(cluster.R(near).nodelist) == "elm3"
    small = [submit(slots(1, {"type": "memory", "count": 4})) for _ in range(4)]
    cluster.load("fluxion")
    assert not any("exception" in cluster.events(job) for job in [near, *small])
    cluster.end(*small)
    nodes = {"type": "node", "count": 2, "with": [slots(2)]}
    assert str(cluster.R(submit({"type": "switch", "count": 1, "with": [nodes]})).nodelist) == "elm[1-2]"


def test_the_page_goes_from_the_import_to_a_first_job(tmp_path, flux_environment):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    page = (ROOT / "docs" / "moving-from-slurm.md").read_text(encoding="utf-8")
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    assert "$ flux start" in blocks
    environment = {**flux_environment, "PYTHON": sys.executable, "FLUX_IPADDR_INTERFACE": "lo"}
    for command, printed in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks, re.MULTILINE):
        script = f'rspec() {{ "$PYTHON" -m rspec "$@"; }}; {command}'
        done = subprocess.run(
            ["sh", "-c", script], capture_output=True, text=True, env=environment, cwd=tmp_path, timeout=300
        )
        assert done.stdout == printed, done.stderr
