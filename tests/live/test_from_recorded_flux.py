"""`rspec recover --from-flux` with a stand-in for `flux`, which replays a real instance's answer."""

import errno
import json
import pickle
import re
import shlex
import shutil

import pytest
from support import DATA, json_lines, plain

import rspec
import rspec.flux

IN_HOUSEKEEPING, BATCH, DEBUG = 25383927808, 35248930816, 39275462656


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        self.answer = json.loads((DATA / "snapshot" / "answer.json").read_text())
        self._cat = shlex.quote(shutil.which("cat"))

    def job(self, jobid):
        return next(job for job in self.answer["jobs"] if job["id"] == jobid)

    def lose_R(self, jobid):
        del self.job(jobid)["R"]
        self.job(jobid)["errors"] = {"R": "Input/output error"}

    def install(self, prints=None, then=""):
        (self.folder / "answer").write_text(json.dumps(self.answer) if prints is None else prints)
        script = f'#!/bin/sh\ncd {shlex.quote(str(self.folder))}\necho "$1" >> calls\n{self._cat} answer\n{then}\n'
        (self.folder / "flux").write_text(script)
        (self.folder / "flux").chmod(0o755)


@pytest.fixture
def flux(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    stand_in = StandIn(folder)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("FLUX_URI", raising=False)
    return stand_in


@pytest.fixture
def recover(cli, flux):
    def run(*options, status=0):
        flux.install()
        return json.loads(cli("recover", "--from-flux", "--format=json", *options, status=status).out)

    return run


def queues(state):
    return {queue["name"]: queue["jobs"] for queue in state["queues"]}


def problems(state):
    return [(problem["job"], problem["kind"]) for problem in state["problems"]]


def eventlog(*names):
    return "".join(json.dumps({"timestamp": 1.0, "name": name}) + "\n" for name in names)


def test_it_agrees_with_what_flux_had_allocated(recover):
    state = recover()
    assert queues(state) == {"batch": [IN_HOUSEKEEPING, BATCH], "debug": [DEBUG]}
    assert plain(state["allocated"]) == plain(rspec.load(DATA / "snapshot" / "allocated.json"))
    assert str(rspec.from_dict(state["free"]).nodelist) == "oak[4-5]"


def test_flux_is_called_once(recover, flux):
    recover()
    assert (flux.folder / "calls").read_text() == "python\n"


def test_another_configuration_is_tried_against_the_jobs(recover, tmp_path):
    (tmp_path / "new.toml").write_text("[queues.batch]\n")
    state = recover("--config", tmp_path / "new.toml", status=1)
    assert (state["unplaced"], problems(state)) == ([DEBUG], [(DEBUG, "queue-unknown")])


def test_another_inventory_is_tried_against_the_jobs(recover, tmp_path):
    rspec.dump(rspec.build(hosts="oak[0-3]", cores="0-3", gpus="0-1"), tmp_path / "smaller.json")
    assert problems(recover("--inventory", tmp_path / "smaller.json", status=1)) == [(DEBUG, "outside-inventory")]


@pytest.mark.parametrize(
    ("events", "has_R", "is_listed"),
    [
        pytest.param(eventlog("submit", "alloc", "start", "finish"), True, True, id="in its epilog"),
        pytest.param(eventlog("submit", "alloc", "start", "finish", "free"), True, False, id="freed"),
        pytest.param(eventlog("submit", "exception"), False, False, id="cancelled while pending"),
        pytest.param(eventlog("submit"), True, True, id="allocated this instant"),
        pytest.param("{", True, True, id="eventlog unreadable"),
    ],
)
def test_the_eventlog_says_whether_a_job_holds_resources(recover, flux, events, has_R, is_listed):
    flux.job(DEBUG)["eventlog"] = events
    if not has_R:
        flux.lose_R(DEBUG)
    assert queues(recover())["debug"] == [DEBUG] * is_listed


def test_housekeeping_wins_over_the_list_of_running_jobs(recover, flux):
    flux.job(BATCH).update(eventlog=eventlog("alloc", "free"), housekeeping="1")
    assert str(rspec.from_dict(recover()["allocated"]).ranks) == "1-4"


def test_a_job_whose_R_cannot_be_looked_up_costs_no_other(cli, flux):
    flux.lose_R(DEBUG)
    flux.job(IN_HOUSEKEEPING)["R"] = '{"version": 2}'
    flux.install()

    output = cli("recover", "--from-flux", "--format=json", status=1)

    state = json.loads(output.out)
    assert problems(state) == [(IN_HOUSEKEEPING, "unreadable"), (DEBUG, "unreadable")]
    assert queues(state) == {"batch": [BATCH], "debug": []}
    assert output.err == "rspec: Flux did not give the R of job ƒ22qe1iF: Input/output error\n"


@pytest.mark.parametrize("instance", ["as recorded", "idle", "troubled"])
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_saved_snapshot_replays_with_the_same_result(cli, flux, tmp_path, instance, form):
    if instance == "idle":
        flux.answer.update(jobs=[], config={})
    if instance == "troubled":
        flux.answer["config"]["resource"]["exclude"] = "oak5"
        flux.answer["excluded"] = "5"
        flux.job(BATCH)["R"] = '{"version": 1, "version": 1}'
        flux.lose_R(DEBUG)
    flux.install()
    saved = tmp_path / "new" / "snapshot"
    status = int(instance == "troubled")

    live = cli("recover", "--from-flux", "--save", saved, "--format", form, status=status)

    files = [saved / "jobs.jsonl", "--inventory", saved / "inventory.json", "--config", saved / "config.json"]
    assert cli("recover", *files, "--format", form, status=status).out == live.out


def test_a_snapshot_has_the_instances_own_queues_and_no_other_settings(recover, flux, tmp_path):
    flux.answer["config"]["resource"]["exclude"] = flux.answer["excluded"] = "5"
    (tmp_path / "new.toml").write_text("[queues.batch]\n")

    recover("--save", tmp_path, "--config", tmp_path / "new.toml", status=1)

    config = json.loads((tmp_path / "config.json").read_text())
    assert config == {"queues": {"batch": {}, "debug": {}}, "resource": {"exclude": "5"}}
    records = json_lines(tmp_path / "jobs.jsonl")
    assert {record["id"]: record.get("free") for record in records} == {
        IN_HOUSEKEEPING: "0-1",
        BATCH: None,
        DEBUG: None,
    }


def test_the_scheduler_is_inferred_and_saved(recover, cli, flux, tmp_path):
    assert recover()["unadoptable"] is None
    flux.answer["modules"] = ["kvs", "sched-fluxion-resource"]
    flux.answer["config"]["sched-fluxion-resource"] = {"match-policy": "lonodex", "reserve-vtx-vec": 9}
    state = recover("--save", tmp_path)
    files = [tmp_path / "jobs.jsonl", "--inventory", tmp_path / "inventory.json", "--config", tmp_path / "config.json"]
    assert json.loads(cli("recover", *files, "--format=json").out) == state
    assert json.loads((tmp_path / "config.json").read_text())["sched-fluxion-resource"] == {"match-policy": "lonodex"}
    assert state["unadoptable"] == []


def test_a_new_configurations_resources_count(recover, tmp_path):
    resources = '[[resource.config]]\nhosts = "oak[0-3]"\ncores = "0-3"\ngpus = "0-1"\n'
    (tmp_path / "new.toml").write_text(resources)
    assert problems(recover("--config", tmp_path / "new.toml", status=1)) == [(DEBUG, "outside-inventory")]
    (tmp_path / "new.toml").write_text('[resource]\npath = "absent"\n')
    assert recover("--config", tmp_path / "new.toml", status=1)["free"] == recover()["free"]


def test_a_snapshot_has_the_current_expiration_and_the_stored_one(flux):
    updates = [{"name": "resource-update", "context": {"expiration": end}} for end in (4e9, 5e9)]
    flux.job(BATCH)["eventlog"] += "".join(json.dumps(update) + "\n" for update in updates)
    flux.install()
    snapshot = rspec.flux.snapshot()
    (record,) = [record for record in snapshot.records if "stored_expiration" in record]
    assert (record["id"], rspec.loads(record["R"]).expiration) == (BATCH, 5e9)
    assert record["stored_expiration"] == (rspec.loads(flux.job(BATCH)["R"]).expiration or 0)
    assert b"rspec._" not in pickle.dumps(snapshot)
    assert pickle.loads(pickle.dumps(snapshot)) == snapshot


def pend(flux, jobid, nodes, queue="batch"):
    resources = [
        {"type": "node", "count": nodes, "with": [{"type": "slot", "count": 1, "with": [{"type": "core", "count": 1}]}]}
    ]
    jobspec = {"version": 1, "resources": resources, "attributes": {"system": {"duration": 0, "queue": queue}}}
    flux.answer["pending"].append({"id": jobid, "userid": 1000, "queue": queue, "jobspec": jobspec})


def site_like(flux, tmp_path, hosts="oak[0-5]", **changes):
    """Give the instance a configuration that names no file, and write one that differs from it."""
    old = flux.answer["config"]
    old["resource"] = {"config": [{"hosts": "oak[0-5]", "cores": "0-3", "gpus": "0-1"}]}
    new = {**old, "resource": {"config": [{**old["resource"]["config"][0], "hosts": hosts}]}, **changes}
    (tmp_path / "new.json").write_text(json.dumps(new))
    return tmp_path / "new.json"


def test_a_snapshot_keeps_the_whole_instance(recover, cli, flux, tmp_path):
    pend(flux, 7, 6)
    flux.answer.update(drained={"4": {"reason": "fan"}, "5": {"reason": "fan"}}, offline="3", version="0.78.0")
    flux.answer["queues"][1].update(start=False, enable=False, disable_reason="repairs")
    state = recover("--save", tmp_path / "saved")

    live, saved = rspec.flux.snapshot(), rspec.flux.Snapshot.load(tmp_path / "saved")

    assert (saved, vars(saved)) == (live, {key: value for key, value in vars(live).items() if value is not None})
    assert saved.drain_reasons == {"fan": saved.drained}
    assert (str(saved.drained), str(saved.offline), saved.flux_core) == ("4-5", "3", "0.78.0")
    assert (saved.stopped_queues, saved.disabled_queues, saved.settings) == (
        {"debug": ""},
        {"debug": "repairs"},
        flux.answer["config"],
    )
    assert json_lines(tmp_path / "saved" / "pending.jsonl") == [{**flux.answer["pending"][0], "state": "pending"}]
    assert vars(pickle.loads(pickle.dumps(live))) == vars(live._replace(records=[])) == vars(live)
    assert json.loads(cli("recover", tmp_path / "saved", "--format=json").out) == state


def test_a_snapshot_of_three_files_still_opens_and_leaves_nothing_stale(recover, cli, tmp_path):
    state = recover("--save", tmp_path / "saved")
    records, inventory, config, failed_lookups = rspec.flux.snapshot()
    rspec.flux.Snapshot(records, inventory, config, failed_lookups).save(tmp_path / "saved")
    assert len(list((tmp_path / "saved").iterdir())) == 3
    assert json.loads(cli("recover", tmp_path / "saved", "--format=json").out) == state


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("instance.json", "{", "instance.json is not JSON"),
        ("instance.json", '{"drained": 3}', "instance.json: drained: it cannot be 3"),
        ("instance.json", '{"drained": "x"}', "instance.json: drained: "),
        ("config.json", "[]", "config.json must have an object"),
    ],
)
def test_a_damaged_snapshot_is_named(recover, cli, tmp_path, name, text, message):
    recover("--save", tmp_path / "saved")
    (tmp_path / "saved" / name).write_text(text)
    assert message in cli("recover", tmp_path / "saved", status=1).err


def test_a_save_that_fails_leaves_the_old_snapshot(recover, cli, flux, tmp_path):
    recover("--save", saved := tmp_path / "saved")
    before = {path: path.read_text() for path in saved.iterdir()}
    (saved / "jobs.jsonl").chmod(0o444)
    flux.answer["inventory"]["execution"]["expiration"] = 5e9
    flux.install()
    assert "jobs.jsonl: the file is read-only" in cli("recover", "--from-flux", "--save", saved, status=2).err
    assert {path: path.read_text() for path in saved.iterdir()} == before


def test_pending_jobs_are_passed_over(recover, cli, flux, tmp_path):
    pend(flux, 7, 6)
    state = recover("--save", tmp_path)
    site = ["--inventory", tmp_path / "inventory.json", "--config", tmp_path / "config.json"]
    output = cli("recover", tmp_path / "pending.jsonl", tmp_path / "jobs.jsonl", *site, "--format=json")
    assert (json.loads(output.out), "passed over 1 pending job" in output.err) == (state, True)


def test_the_exclusions_are_those_in_effect(recover, flux):
    flux.answer["config"]["resource"]["exclude"] = "oak5"
    assert str(rspec.from_dict(recover()["free"]).nodelist) == "oak[4-5]"


def test_drained_nodes_are_not_free_and_the_totals_add_up(cli, flux):
    flux.answer["drained"] = {"4": {"reason": ""}}
    flux.answer["config"]["resource"]["exclude"] = flux.answer["excluded"] = "5"
    flux.install()
    text = cli("recover", "--from-flux").out
    rows = dict(re.findall(r"^(Allocated|Free|Excluded|Drained|Total) +(.*)", text, re.M))
    assert (rows["Free"], rows["Excluded"]) == ("nothing", "1 node, 4 cores, 2 GPUs on oak5")
    assert rows["Drained"].endswith("on part of oak4")
    for noun, total in (("node", 6), ("core", 24), ("GPU", 12)):
        amounts = [int(number) for number in re.findall(rf"(\d+) {noun}", " ".join(rows.values()))]
        assert (sum(amounts[:-1]), amounts[-1]) == (total, total)


def test_a_release_that_is_too_old_is_still_read(cli, flux):
    flux.answer["version"] = "0.61.0"
    flux.install()
    assert "taken to run flux-core 0.70" in cli("recover", "--from-flux").err


class TestItPassesNothingThatPlanWouldNot:
    def test_the_same_site(self, recover, flux, tmp_path):
        assert recover("--config", site_like(flux, tmp_path))["objections"] == []

    def test_other_hosts(self, cli, flux, tmp_path):
        new = site_like(flux, tmp_path, "oak[0-7]")
        flux.install()
        text = cli("recover", "--from-flux", "--config", new, "--scheduler=fluxion", status=1).out
        assert "The hosts are oak[0-7], but the instance has oak[0-5]. That takes a restart" in text
        assert ("kill none" in text, "rspec plan" in text) == (False, True)

    def test_other_hosts_than_those_of_a_saved_inventory(self, recover, cli, flux, tmp_path):
        recover("--save", tmp_path)
        files = [tmp_path / "jobs.jsonl", "--inventory", tmp_path / "inventory.json"]
        assert (
            "takes a restart" in cli("recover", *files, "--config", site_like(flux, tmp_path, "oak[0-7]"), status=1).out
        )

    def test_a_pending_job_that_is_lost(self, recover, flux, tmp_path):
        flux.answer["config"]["queues"]["long"] = {}
        flux.answer["queues"].append({"name": "long", "enable": True, "start": False})
        pend(flux, 7, 6, "long")
        state = recover("--config", site_like(flux, tmp_path, queues={"batch": {}, "debug": {}}), status=1)
        assert (state["problems"], "may cost 1 job; `rspec plan`" in state["objections"][0]) == ([], True)

    @pytest.mark.parametrize("is_live", [True, False])
    def test_a_configuration_with_errors(self, cli, flux, tmp_path, is_live):
        new = site_like(flux, tmp_path, policy={"jobspec": {"defaults": {"system": {"queue": "absent"}}}})
        flux.install()
        text = cli("recover", "--from-flux" if is_live else "-", "--config", new, status=1).out
        assert re.search("has 1 error; see `rspec validate`, and then `rspec plan`.*queue-undefined", text)


def test_it_says_when_there_is_no_flux(cli, flux):
    assert "flux is not on PATH; run this where Flux is installed" in cli("recover", "--from-flux", status=2).err


@pytest.mark.parametrize(
    ("step", "number", "message"),
    [
        ("connect", errno.ENOENT, "no Flux instance answers on this host (why)"),
        ("connect", errno.EACCES, "no permission to connect (why)"),
        ("read resource.R", errno.EPERM, "no permission to read resource.R (why); run this as the owner"),
        ("list jobs", errno.ENOSYS, "could not list jobs in the Flux instance on this host: why"),
    ],
)
def test_it_says_why_the_instance_did_not_answer(cli, flux, tmp_path, step, number, message):
    flux.install(json.dumps({"failure": {"step": step, "errno": number, "reason": "why"}}))
    assert message in cli("recover", "--from-flux", "--save", tmp_path / "snapshot", status=2).err
    assert not (tmp_path / "snapshot").exists()


@pytest.mark.parametrize("prints", ["", "usage: flux bootstrap", "[]", "7", '{"jobs": [1]}'])
def test_another_program_called_flux_is_found_out(cli, flux, prints):
    flux.install(prints)
    assert "not a snapshot; is this flux-core's flux?" in cli("recover", "--from-flux", status=2).err


def test_a_failure_of_flux_is_passed_on(cli, flux):
    flux.install("", then="echo \"No module named 'flux'\" >&2; exit 1")
    assert cli("recover", "--from-flux", status=2).err == "rspec: flux failed: No module named 'flux'\n"


def test_a_greeting_from_a_sites_wrapper_is_passed_over(cli, flux):
    flux.install("Welcome\n" + json.dumps(flux.answer))
    assert "3 of 3 jobs" in cli("recover", "--from-flux").out


def test_a_faulty_inventory_is_named(cli, flux):
    flux.answer["inventory"]["version"] = 2
    flux.install()
    assert cli("recover", "--from-flux", status=1).err.startswith("resource.R:1:")


def test_saving_over_a_file_is_refused(cli, flux, tmp_path):
    flux.install()
    (tmp_path / "file").write_text("kept")
    assert (
        "/file: this is a file, not a folder"
        in cli("recover", "--from-flux", "--save", tmp_path / "file", status=2).err
    )
    assert (tmp_path / "file").read_text() == "kept"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from-flux", "jobs.jsonl"], "name no file"),
        (["--from-flux", "--host", ""], "the name of a host"),
        (["--save", "snapshot"], "--save needs --from-flux"),
        (["--from-flux", "--save", ""], "the name of a folder"),
        (["--from-flux", "--config", "absent.toml"], "absent.toml: No such file"),
    ],
)
def test_bad_arguments_are_refused_before_flux_is_asked(cli, flux, arguments, message):
    flux.install()
    assert message in cli("recover", *arguments, status=2).err
    assert not (flux.folder / "calls").exists()
