"""A plan's own commands put the new site into effect, and cost exactly the jobs that it names."""

import pytest
from changing import ChangingCluster, Node, design
from support import needs_flux

pytestmark = needs_flux


def nodes(queue, count, host=None):
    request = {"queue": queue, "num_nodes": count, "num_tasks": count, "exclusive": True}
    return {**request, "constraints": host and {"hostlist": [host]}}


# The first two run. Each of the others waits for those, or behind a job that does.
JOBS = [nodes("batch", 1, "elm11"), nodes("debug", 1, "elm14"), nodes("batch", 3), nodes("debug", 2), nodes("debug", 1)]


@pytest.fixture
def instance(tmp_path_factory, flux_environment, request):
    """Start an instance with the jobs above. Returns it, its site and their ids."""
    # A socket's path must be short.
    cluster = ChangingCluster(tmp_path_factory.mktemp("f"), flux_environment)

    def started(scheduler, *, racks):
        if scheduler == "rspec":
            request.getfixturevalue("example_can_run")
        cluster.start_on(site := design(scheduler, racks=racks))
        if scheduler == "fluxion" and "sched-fluxion-qmanager" not in cluster.flux("module", "list"):
            pytest.skip("Fluxion's modules are not installed")
        jobs, have_started = zip(*cluster.inside("submit", JOBS))
        assert have_started == (True, True, False, False, False)
        return cluster, site, list(jobs)

    yield started
    cluster.stop()


def named(plan):
    return {harm["id"]: harm["fate"] for harm in plan["harmed"]}


def changed(site, change):
    new = site.copy()
    change(new)
    new.sync_graph()
    return new


def exclude_a_busy_host(site):
    site.exclude.append("elm14")


def rename_a_queue(site):
    site.queues["quick"] = site.queues.pop("debug")


def add_a_host(site):
    site.nodes["elm16"] = Node(["batch"])


def withhold_a_core(site):
    for host in ("elm11", "elm12", "elm13"):
        site.nodes[host].cores = "1-3"


@pytest.mark.parametrize(
    ("scheduler", "racks", "change", "lost"),
    [
        ("fluxion", False, exclude_a_busy_host, {1: "killed", 3: "failed"}),
        ("fluxion", True, exclude_a_busy_host, {3: "stranded"}),
        ("sched-simple", False, exclude_a_busy_host, {1: "killed", 3: "failed"}),
        ("rspec", True, exclude_a_busy_host, {3: "failed"}),
        ("fluxion", True, rename_a_queue, {1: "killed", 3: "stranded", 4: "stranded"}),
        ("fluxion", True, add_a_host, {0: "killed", 1: "killed"}),
    ],
)
def test_a_change_and_the_way_back(instance, scheduler, racks, change, lost):
    cluster, old, jobs = instance(scheduler, racks=racks)
    plan = cluster.plan(new := changed(old, change))
    cluster.carry_out(plan["steps"], new)
    assert dict(cluster.inside("fates", jobs)) == named(plan) == {jobs[index]: fate for index, fate in lost.items()}
    cluster.check_in_effect(new)
    assert cluster.plan(new)["action"] == "none"
    cluster.carry_out(plan["rollback"], old)
    cluster.check_in_effect(old)


def test_draining_and_waiting_loses_no_job(instance):
    """With three of five nodes drained, Fluxion would deny the job that asks for three."""
    cluster, old, jobs = instance("fluxion", racks=True)
    plan = cluster.plan(new := changed(old, withhold_a_core))
    assert (named(plan), plan["drain"]) == ({jobs[0]: "killed"}, "elm[11-13]")
    cluster.carry_out(plan["preparation"], new)
    cluster.inside("cancel", jobs[:1])
    again = cluster.plan(new)
    assert again["ok"]
    cluster.carry_out(again["steps"], new)
    assert cluster.inside("fates", jobs[1:]) == []
    cluster.check_in_effect(new)


def test_a_host_that_was_drained_before_stays_drained(instance):
    cluster, old, _ = instance("fluxion", racks=False)
    cluster.flux("resource", "drain", "elm13", "bad fan")
    new = changed(old, withhold_a_core)
    plan = cluster.plan(new)
    cluster.carry_out([*plan["preparation"], *plan["steps"]], new)
    assert cluster.flux("resource", "drain", "-no", "{nodelist} {reason}") == "elm13 bad fan\n"
