"""`rspec why` against what real Flux does when the job is submitted."""

import json

import pytest
from cluster import eventually
from sites_for_why import CASES, SITE, jobspec, nodes
from support import needs_flux

import rspec
import rspec.flux

pytestmark = needs_flux

DISABLE = """
import flux
flux.Flux().rpc("job-manager.queue-enable", {"name": "wide", "enable": False, "all": False, "reason": "test"}).get()
"""
# Submits each jobspec of its input in turn, and prints what became of it.
SUBMIT = """
import json, sys, flux, flux.job
handle = flux.Flux()
for line in sys.stdin:
    try:
        job = flux.job.submit(handle, line)
    except OSError:
        print("rejected")
        continue
    names = [event.name for event in flux.job.event_watch(handle, job)]
    print("fits" if "alloc" in names else "unsatisfiable")
"""


@pytest.fixture(params=["sched-simple", "fluxion"])
def cluster(start, request):
    made = start("sched-simple", rspec.from_config(SITE), SITE["queues"])
    made.unload()
    resource = {**made.config["resource"], "exclude": SITE["resource"]["exclude"]}
    made.flux("config", "load", stdin=json.dumps({**SITE, "resource": resource}))
    made.flux("module", "reload", "resource")
    made.load(request.param)
    if request.param == "fluxion":
        # `flux update` asks it. Before Fluxion 0.47, the resource module answered.
        made.run("module", "load", "sched-fluxion-feasibility")
    return made


def test_each_verdict_is_that_of_flux(cluster):
    snapshot = rspec.flux.snapshot()
    brief = {"exec": {"test": {"run_duration": "0.01s"}}}
    asked = [{**each, "attributes": {"system": {**each["attributes"]["system"], **brief}}} for each, _, _ in CASES]
    verdicts = cluster.flux("python", "-c", SUBMIT, stdin="\n".join(map(json.dumps, asked))).split()
    assert [rspec.why(each, jobs=snapshot).verdict for each in asked] == verdicts


def test_why_a_live_job_waits(cluster, cli, monkeypatch):
    def answer(job, stdin="", status=0):
        return json.loads(cli("why", "--from-flux", job, "--format=json", stdin=stdin, status=status).out)

    first = cluster.submit("-N2", "-t20m")
    behind = cluster.submit("-N2", "--env=SECRET=hidden", wait="priority")
    held = cluster.submit("-N2", "-t10m", "--urgency=0", wait="priority")
    cluster.flux("update", held, "queue=debug")
    later = cluster.submit("-qdebug", "-N1", f"--dependency=afterok:{first}", wait="validate")
    cluster.flux("resource", "drain", "elm13")
    eventually(lambda: set(cluster.jobs("pending")), {behind, held, later})

    assert "hidden" not in repr(vars(rspec.flux.snapshot()))
    assert "is held (its priority is 0); otherwise there is room for the job on elm[14-15]" in answer(held)["why"]
    assert "depends on after-success" in answer(later)["why"]
    as_owner = answer(behind)
    assert (as_owner["verdict"], as_owner["start"]) == ("waits", cluster.R(first).expiration)
    assert "drained: elm13" in as_owner["why"]
    cluster.flux("python", "-c", DISABLE)
    assert "is disabled" in answer("-", json.dumps(jobspec(nodes(2), "wide")), status=1)["why"]
    # Flux lets an instance's owner give up that role, for tests such as this.
    monkeypatch.setenv("FLUX_HANDLE_ROLEMASK", "0x2")
    as_guest = answer(behind)
    assert (as_guest["verdict"], as_guest["start"]) == ("waits", as_owner["start"])
