"""What `plan` answers. tests/live/test_plans.py holds such answers to real Flux."""

import json
import pickle
import re
import shutil
import subprocess

import pytest

import rspec
from rspec._cli.main import main
from rspec.flux import Snapshot

FLUXION = {"sched-fluxion-resource": {"match-format": "rv1"}}
SIMPLE = {"modules": {"alternatives": {"sched": "sched-simple", "feasibility": "sched-simple"}}}
OURS = {"modules": {**SIMPLE["modules"], "sched-simple": {"args": ["pool-class=rspec.flux"]}}}
QUEUES = {"batch": {"requires": ["batch"]}, "debug": {"requires": ["debug"]}}


def site(tables=FLUXION, *, batch="elm[1-4]", debug="elm[5-6]", cores="0-3", queues=QUEUES, hosts=None, **resource):
    entries = [
        {"hosts": hosts or "elm[1-6]", "cores": cores},
        {"hosts": batch, "properties": ["batch"]},
        {"hosts": debug, "properties": ["debug"]},
    ]
    return {"resource": {"config": entries, **resource}, "queues": queues, **tables}


def with_racks(config, path, size=2):
    rspec.dump(rspec.add_topology(config, groups={"rack": size}), path)
    path.write_text(json.dumps(json.loads(path.read_text())["scheduling"]))
    return {**config, "resource": {**config["resource"], "scheduling": str(path)}}


def running(number, hosts, queue="batch", expiration=5000, config=None):
    inventory = rspec.from_config(config or site())
    R = inventory.allocate(inventory.select(hosts=hosts), starttime=1000, expiration=expiration)
    return {"id": number, "userid": 500 + number, "queue": queue, "R": R.to_dict()}


def pending(number, nodes, queue="batch", cores=1):
    slot = {"type": "slot", "count": 1, "label": "task", "with": [{"type": "core", "count": cores}]}
    system = {"duration": 7200, "queue": queue, "constraints": {"properties": [queue]}}
    resources = [{"type": "node", "count": nodes, "exclusive": True, "with": [slot]}]
    jobspec = {"version": 1, "resources": resources, "attributes": {"system": system}}
    return {"id": number, "queue": queue, "state": "pending", "jobspec": jobspec}


def fates(plan):
    return {harm.id: harm.fate for harm in plan.harmed}


def commands(steps):
    return [line.removesuffix(" &&") for step in steps for line in (step.command or "install").splitlines()]


def snapshot(config, records=(), **attributes):
    made = Snapshot(list(records), rspec.dumps(rspec.from_config(config)), {}, {})
    vars(made).update({"settings": config, "modules": ["sched-fluxion-qmanager"], **attributes})
    return made


@pytest.mark.parametrize(
    ("new", "action", "reasons"),
    [
        (site(), "none", []),
        (site(batch="elm1,elm[2-4]"), "none", []),
        (site({**FLUXION, "policy": {"limits": {"duration": "1h"}}}), "config-reload", ["policy.limits.duration"]),
        (site({**FLUXION, "exec": {"kill-timeout": "9s"}}), "config-reload", ["exec.kill-timeout"]),
        (site({**FLUXION, "tbon": {"torpid_min": "9s"}}), "config-reload", ["tbon.torpid_min"]),
        (site({**FLUXION, "tbon": {"interface_hint": "lo"}}), "config-reload", ["tbon.interface_hint"]),
        (site(exclude="elm6"), "scheduler-reload", ["the exclusions"]),
        (site(cores="0-7"), "scheduler-reload", ["the hosts' cores or GPUs"]),
        (site(queues={**QUEUES, "all": {}}), "scheduler-reload", ["the set of queues"]),
        (site(noverify=True), "scheduler-reload", ["resource.noverify"]),
        (site(SIMPLE), "scheduler-reload", ["modules.alternatives.sched", "modules.alternatives.feasibility"]),
        (site({**FLUXION, "tbon": {"torpid_min": "9s", "topo": "kary:2"}}), "restart", ["tbon.topo"]),
        (site({**FLUXION, "job-manager": {"plugins": [{"load": "a.so"}]}}), "restart", ["job-manager.plugins"]),
        (site(hosts="elm[1-7]", exclude="elm7"), "restart", ["the hosts"]),
        (site(hosts="elm[2-6,1]"), "restart", ["the hosts' ranks"]),
    ],
)
def test_the_least_action(new, action, reasons):
    plan = rspec.plan(site(), new)
    assert (plan.action, plan.reasons, plan.ok) == (action, reasons, True)
    assert bool(plan.steps) == bool(plan.rollback) == (action != "none")


def test_a_key_whose_last_value_flux_keeps_takes_a_restart_to_unset():
    with_key = site({**FLUXION, "tbon": {"torpid_min": "9s"}})
    assert rspec.plan(with_key, site()).action == "restart"
    back = commands(rspec.plan(site(), with_key, [pending(1, 3)]).rollback)
    assert back[-3] == "sudo systemctl start flux"
    assert "-ge 3" in back[-2]


def test_only_fluxion_must_be_told_of_a_queue():
    plan = rspec.plan(site(SIMPLE), site(SIMPLE, queues={**QUEUES, "all": {}}))
    assert commands(plan.steps) == ["install", "flux config reload", "flux queue start --queue=all"]


def test_another_projects_table_is_noted():
    plan = rspec.plan(site(), site({**FLUXION, "accounting": {"factor": 2}}))
    assert plan.action == "config-reload"
    assert "[accounting]" in plan.notes[0]


def test_queues_before_and_after():
    plan = rspec.plan(site(), site(exclude="elm1", queues={"batch": QUEUES["batch"], "quick": QUEUES["debug"]}))
    sizes = {
        each["name"]: [each[side] and each[side]["ncores"] for side in ("before", "after")] for each in plan.queues
    }
    assert sizes == {"batch": [16, 12], "debug": [8, None], "quick": [None, 8]}
    assert re.search(r"batch +4 -> 3 +16 -> 12 +0\n", plan.to_text())


@pytest.mark.parametrize(
    ("tables", "change", "killed", "drain"),
    [
        (FLUXION, {"exclude": "elm[2-3]"}, [1], "elm[1-3]"),
        (SIMPLE, {"exclude": "elm[2-3]"}, [1], "elm[1-3]"),
        (OURS, {"exclude": "elm[2-3]"}, [], ""),
        (FLUXION, {"cores": "1-3"}, [1, 2], "elm[1-6]"),
        (SIMPLE, {"cores": "1-3"}, [], ""),
        (FLUXION, {"cores": "0-7"}, [], ""),
        (FLUXION, {"queues": {"batch": QUEUES["batch"]}}, [2], "elm5"),
        (SIMPLE, {"queues": {"batch": QUEUES["batch"]}}, [], ""),
        (OURS, {"hosts": "elm[1-7]"}, [1, 2], "elm[1-6]"),
    ],
)
def test_running_jobs(tables, change, killed, drain):
    jobs = [running(1, "elm[1-2]"), running(2, "elm5", "debug", expiration=9000)]
    plan = rspec.plan(site(tables), site(tables, **change), jobs)
    assert fates(plan) == dict.fromkeys(killed, "killed")
    assert [harm.userid for harm in plan.harmed] == [500 + number for number in killed]
    assert plan.safe_at == (9000 if 2 in killed else 5000 if killed else None)
    assert (str(plan.drain), plan.ok) == (drain, not killed)


def test_without_jobs_it_says_which_hosts_must_be_idle(tmp_path):
    old = with_racks(site(), tmp_path / "old.json")
    assert str(rspec.plan(old, with_racks(site(), tmp_path / "new.json", 4)).drain) == "elm[3-6]"
    assert not rspec.plan(old, with_racks(site(exclude="elm2"), tmp_path / "new.json")).drain
    assert str(rspec.plan(site(), site(exclude="elm2")).drain) == "elm2"
    assert rspec.plan(site(), site(queues={"batch": QUEUES["batch"]})).idle_queues == ["debug"]


def test_any_reload_kills_the_jobs_that_have_no_graph_under_racks(tmp_path):
    old = with_racks(site({"sched-fluxion-resource": {}}), tmp_path / "graph.json")
    assert str(rspec.plan(old, {**old, **FLUXION}).drain) == "elm[1-6]"


def test_a_stale_graph(tmp_path):
    """The first plan reloads a site whose graph lacks a host and some cores, and the second one fixes that."""
    small = with_racks(site(hosts="elm[1-5]", debug="elm5", cores="0-1"), tmp_path / "small.json")
    stale = site(scheduling=small["resource"]["scheduling"])
    plan = rspec.plan(stale, {**stale, "sched-fluxion-qmanager": {"queue-policy": "easy"}})
    assert (plan.action, str(plan.drain)) == ("scheduler-reload", "")
    assert "warning" in plan.to_text().splitlines()[-1]
    assert set(rspec.plan(stale, with_racks(site(), tmp_path / "whole.json")).drain) <= {"elm6"}


@pytest.mark.parametrize("tables", [FLUXION, SIMPLE])
def test_sites_that_describe_no_resources(tables):
    plan = rspec.plan(tables, {**tables, "resource": {"noverify": True}}, [running(1, "elm1", None), pending(2, 1)])
    assert (plan.action, plan.ok) == ("scheduler-reload", True)
    assert "no job is checked" in plan.notes[0]
    assert "Every host must be idle" in rspec.plan(tables, {**tables, "tbon": {"topo": "kary:2"}}).to_text()
    with pytest.raises(rspec.Error, match="the old site describes no resources"):
        rspec.plan(tables, site(tables))


def test_older_releases():
    assert rspec.plan(site({}), site({"tbon": {"torpid_min": "9s"}}), flux_core="0.78").action == "restart"
    old, new = site({}), site({}, batch="elm[1-3]", debug="elm[4-6]")
    plan = rspec.plan(old, new, flux_core="0.70", fluxion="0.41")
    assert "flux exec -r all flux config reload" in commands(plan.steps)
    assert not [line for line in commands(plan.steps) if re.search("modprobe|load sched-fluxion-feas", line)]
    assert str(rspec.plan(site(), {**new, **FLUXION}, fluxion="0.47").drain) == "elm4"
    assert not rspec.plan(site(), {**new, **FLUXION}).drain


def test_pending_jobs():
    jobs = [pending(2, 3), pending(3, 5), pending(1, 4), pending(4, 1, "debug"), pending(5, 2, cores=4)]
    assert fates(rspec.plan(site(), site(cores="0-2"), jobs)) == {5: "failed"}
    assert fates(rspec.plan(site(), site(batch="elm[1-3]", debug="elm[4-6]"), jobs)) == {1: "failed"}
    assert fates(rspec.plan(site(), site({**FLUXION, "policy": {"limits": {"duration": "1m"}}}), jobs)) == {}
    assert fates(rspec.plan(site(), site(hosts="elm[1-7]"), jobs)) == {}


def test_a_pending_job_whose_queue_goes():
    def fate(tables, stopped=(), **change):
        old = snapshot(site(tables), pending=[pending(1, 2, "debug")], stopped_queues=dict(stopped), modules=[])
        return fates(rspec.plan(old, site(tables, queues={"batch": QUEUES["batch"]}, **change))).get(1)

    assert fate(FLUXION) == fate(SIMPLE, exclude="elm1") == fate(SIMPLE, hosts="elm[1-7]") == "stranded"
    assert (fate(SIMPLE), fate(SIMPLE, {"debug": ""})) == (None, "stranded")


def test_queues_are_stopped_while_killed_jobs_end():
    lines = commands(rspec.plan(site(), site(exclude="elm1"), [running(1, "elm1")]).steps)
    order = [
        "flux module remove",
        "flux queue stop --all",
        "flux modprobe",
        "while flux jobs",
        "flux queue start --all",
    ]
    assert list(dict.fromkeys(start for line in lines for start in order if line.startswith(start))) == order


def test_a_pending_job_is_in_the_queue_of_its_record():
    job = pending(1, 4)
    del job["jobspec"]["attributes"]["system"]["queue"]
    as_text = {**job, "id": 2, "jobspec": json.dumps(job["jobspec"])}
    assert fates(rspec.plan(site(), site(exclude="elm[1-3]"), [job, as_text])) == {1: "failed", 2: "failed"}


def test_a_pending_job_keeps_the_constraint_that_it_has():
    new = site(queues={**QUEUES, "debug": {"requires": ["quick"]}})
    new["resource"]["config"][2]["properties"] = ["quick"]
    assert fates(rspec.plan(site(), new, [pending(1, 1, "debug")])) == {1: "failed"}
    swapped = site(queues={"batch": QUEUES["debug"], "debug": QUEUES["batch"]})
    assert rspec.plan(site(), swapped, [pending(1, 4)]).ok


def test_fluxion_waits_for_an_excluded_host_that_is_in_its_graph(tmp_path):
    old, new = (with_racks(site(exclude=hosts), tmp_path / "graph.json") for hosts in ("", "elm1"))
    assert fates(rspec.plan(old, new, [pending(1, 4)])) == {1: "stranded"}


def test_a_queue_is_stopped_if_the_drain_would_cost_one_of_its_jobs():
    def preparation(*jobs, tables=FLUXION):
        old, new = site(tables), site(tables)
        new["resource"]["config"][0:1] = [{"hosts": "elm[1-3]", "cores": "1-3"}, {"hosts": "elm[4-6]", "cores": "0-3"}]
        return commands(rspec.plan(old, new, jobs).preparation)

    drain, stop = (
        "flux resource drain --update 'elm[1-3]' rspec-plan",
        "flux queue stop --queue=batch --message=rspec-plan",
    )
    assert preparation(pending(1, 3)) == [drain]
    assert preparation(pending(1, 4)) == preparation() == [stop, drain]
    assert preparation(pending(1, 4), tables={**FLUXION, "sched-fluxion-qmanager": {"queue-policy": "easy"}}) == [drain]


def test_after_a_restart_the_queues_wait_for_the_nodes_of_the_largest_job():
    plan = rspec.plan(site(), site(hosts="elm[1-7]"), [pending(1, 3), pending(2, 2)])
    assert commands(plan.preparation) == ["flux queue stop --all --message=rspec-plan"]
    assert commands(plan.steps)[4:] == [
        "flux queue stop --all --message=rspec-plan",
        "flux shutdown",
        "sudo systemctl start flux",
        'until [ "$(flux resource list -s up -no {nnodes})" -ge 3 ]; do sleep 1; done',
        "flux queue start --all",
    ]
    assert plan.steps[4].what.endswith("also start it on elm7")


def test_a_queue_that_is_stopped_for_another_reason_stays_so():
    reasons = {"batch": "rspec-plan", "debug": "for a tutorial"}
    old = snapshot(site(), stopped_queues=reasons)
    plan = rspec.plan(old, site(cores="1-3"))
    lines = commands([*plan.preparation, *plan.steps])
    assert [line for line in lines if "queue" in line] == [
        "flux queue stop --queue=batch --message=rspec-plan",
        "flux queue start --queue=batch",
    ]


def test_a_second_plan_ends_what_the_first_began():
    drained = rspec.IdSet("0-1")
    outages = {"drained": drained, "drain_reasons": {"rspec-plan": drained}, "stopped_queues": {"batch": "rspec-plan"}}
    old = snapshot(site(batch="elm[1-6]"), pending=[pending(1, 4)], **outages)
    plan = rspec.plan(old, site(batch="elm[1-6]", cores="0-7"))
    assert (plan.ok, plan.drain) == (True, rspec.Hostlist())
    assert commands(plan.steps)[-2].endswith("flux resource undrain")
    assert commands(plan.steps)[-1] == "flux queue start --queue=batch"
    assert "earlier plan" in rspec.plan(old, site(batch="elm[1-6]")).notes[0]


def test_nodes_that_are_down_count_against_a_large_job():
    everywhere = site(batch="elm[1-6]")
    old = snapshot(everywhere, pending=[pending(1, 5)], drained=rspec.IdSet("0"))
    assert fates(rspec.plan(old, site(batch="elm[1-6]", exclude="elm6"))) == {1: "failed"}
    assert rspec.plan(old, site(batch="elm[1-6]", exclude="elm1")).ok


def test_a_snapshot_says_which_scheduler_runs():
    old = snapshot(site({}), [running(1, "elm1")], modules=["sched-simple"])
    plan = rspec.plan(old, site({}, cores="1-3"))
    assert plan.ok
    assert "flux modprobe load sched-simple" in commands(plan.steps)


def test_a_job_in_housekeeping_is_no_cost():
    assert rspec.plan(site(), site(hosts="elm[1-7]"), [{**running(1, "elm1"), "state": "housekeeping"}]).ok


@pytest.mark.parametrize(
    "record", [{"id": 1, "R": "{"}, 7, {"id": 1, "state": "pending"}, {**pending(1, 1), "jobspec": {"resources": 3}}]
)
def test_a_job_that_cannot_be_judged_is_no_go_ahead(record):
    plan = rspec.plan(site(), site(cores="0-7"), [record, running(2, "elm1")])
    assert (plan.ok, plan.harmed, len(plan.unjudged)) == (False, [], 1)
    assert plan.unjudged[0] in plan.to_text()


@pytest.mark.parametrize("new", [site(exclude="oak1"), site(cores="3-0"), site(queues={"batch": 1}), site(path=7)])
def test_a_site_with_errors_gets_no_steps(new):
    plan = rspec.plan(site(), new, [running(1, "elm1")])
    assert (plan.valid, plan.ok, plan.steps, plan.rollback) == (False, False, [], [])
    assert plan.to_text().startswith("Valid: no")


def test_no_host_and_no_queue_is_left_out():
    hosts = rspec.Hostlist([f"elm{number}" for number in range(1, 200, 2)])
    old = site(hosts="elm[1-200]", queues={f"q{number}": {} for number in range(30)})
    new = {**old, "resource": {**old["resource"], "exclude": str(hosts)}, "queues": {"one": {}}}
    changes = rspec.plan(old, new).to_text().partition("Takes")[0]
    assert str(hosts) in changes
    assert all(f"- /queues/q{number}: {{}}" in changes for number in range(30))


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
@pytest.mark.parametrize("name", ["a b", "$(touch x)", "it's; touch x", "-a", "`touch x`\n\x1b[2J", "```\n# @all <b>"])
def test_names_stay_text(name, tmp_path):
    plan = rspec.plan(site(SIMPLE), site(SIMPLE, queues={**QUEUES, name: {}}))
    script = 'flux() { printf "%s\\0" "$@"; }\n' + plan.steps[-1].command
    printed = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert printed.split("\0") == ["queue", "start", f"--queue={name}", ""]
    assert not list(tmp_path.iterdir())
    assert all(line.isprintable() for line in plan.to_text().splitlines())
    prose = re.sub(r"^(```+)\w+\n.*?^\1$", "", plan.to_markdown(), flags=re.MULTILINE | re.DOTALL)
    assert not re.search("[`$@<]|touch", prose)


def test_the_printed_script_stops_at_the_first_failure():
    text = rspec.plan(site(), site(cores="0-7")).to_markdown()
    script = 'flux() { echo "$@"; [ "$1" != module ]; }\n' + re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1]
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "config reload\nmodule remove -f sched-fluxion-qmanager\n")


def test_a_plan_can_be_stored():
    plan = rspec.plan(site(), site(exclude="elm1"), [running(1, "elm1")])
    assert b"_plan" not in (stored := pickle.dumps(plan))
    assert pickle.loads(stored).to_dict() == json.loads(json.dumps(plan.to_dict()))


class TestCommand:
    @pytest.fixture(autouse=True)
    def files(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        for name, config in {"old": site(), "new": site(exclude="elm1")}.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(config))
        (tmp_path / "jobs.jsonl").write_text(json.dumps(running(1, "elm1")))
        (tmp_path / "broken.toml").write_text("[resource\n")
        rspec.dump(rspec.from_config(site()), tmp_path / "R.json")
        snapshot(site(), [running(1, "elm1")]).save(tmp_path / "saved")

    @pytest.mark.parametrize(
        ("arguments", "status", "printed"),
        [
            ("old.json new.json", 0, "1 host must be idle"),
            ("old.json --jobs jobs.jsonl new.json", 1, "ƒ2 (user 501, queue batch)"),
            ("saved new.json", 1, "It costs 1 job"),
            ("saved new.json --format markdown", 1, "### Plan: a reload"),
            ("old.json new.json --jobs saved", 2, "give a snapshot as OLD"),
            ("old.json old.json --jobs jobs.jsonl", 0, "nothing to do"),
            ("old.json broken.toml", 1, "broken.toml:1:"),
            ("old.json broken.toml --format json", 1, '"action": null'),
            ("broken.toml old.json", 1, "broken.toml:1:"),
            ("old.json R.json", 1, "is an R"),
            ("old.json absent.toml", 2, "absent.toml"),
            ("old.json", 2, "name the old and the new"),
            ("--from-flux old.json new.json", 2, "name only the new"),
        ],
    )
    def test_statuses(self, arguments, status, printed, capsys):
        assert main(["plan", *arguments.split()]) == status
        assert printed in "".join(capsys.readouterr())

    def test_each_side_has_its_own_files(self, tmp_path, capsys):
        for name, size in (("old", 2), ("new", 4)):
            (tmp_path / name).mkdir()
            config = with_racks(site(), tmp_path / name / "graph.json", size)
            config["resource"]["scheduling"] = "/etc/flux/graph.json"
            (tmp_path / f"{name}.json").write_text(json.dumps(config))
        main(["plan", "old.json", "new.json", "--path-map=/etc/flux=old", "--path-map=/etc/flux=new"])
        assert "4 hosts must be idle" in capsys.readouterr().out
        assert main(["plan", "old.json", "new.json"]) == 2
        assert "the old site names it" in capsys.readouterr().err
        main(["plan", "old.json", "new.json", "--path-map=/etc/flux=new"])
        assert "give --path-map twice" in capsys.readouterr().out
