"""`rspec why`. Each verdict here is one that real Flux gave; tests/live/test_why_agrees.py asks it again."""

import json
import pickle

import pytest
from sites_for_why import CASES, SITE, jobspec, nodes, slots

import rspec
from rspec._config.site import site_of
from rspec._plan.admission import Admission
from rspec.flux import Snapshot

INVENTORY = rspec.from_config(SITE)
NOW = 1000


def running(job_id, hosts, expiration=1600, **more):
    R = INVENTORY.select(hosts=hosts).replace(starttime=900, expiration=expiration)
    return {"id": job_id, "R": R.to_dict(), **more}


def pending(job_id, resources, queue="batch", requires=None, **more):
    stored = jobspec(resources, queue, constraints={"properties": [requires or queue]})
    return {"id": job_id, "state": "pending", "queue": queue, "jobspec": stored, **more}


def snapshot(*records, settings=SITE, inventory=INVENTORY, **attributes):
    made = Snapshot([record for record in records if "R" in record], rspec.dumps(inventory), {}, {})
    made.settings, made.pending = settings, [record for record in records if "R" not in record]
    vars(made).update(attributes)
    return made


@pytest.mark.parametrize(("asked", "verdict", "words"), CASES)
def test_the_verdict_on_an_idle_site(asked, verdict, words):
    answer = rspec.why(asked, SITE)
    assert (answer.verdict, answer.start) == (verdict, None)
    assert words in answer.why
    assert (answer.hosts is not None) == (verdict == "fits")


def test_a_virtual_queue_has_its_parents_hosts_and_limits_and_its_own():
    own = {"parent": "debug", "policy": {"limits": {"job-size": {"max": {"nnodes": 1}}}}}
    site = {**SITE, "queues": {**SITE["queues"], "quick": own}}
    assert str(rspec.why(jobspec(nodes(1), "quick"), site).hosts) == "elm14"
    assert "queues.quick.policy.limits.job-size.max.nnodes" in rspec.why(jobspec(nodes(2), "quick"), site).why
    assert "queues.debug.policy.limits.duration" in rspec.why(jobspec(nodes(1), "quick", 1801), site).why


def test_without_a_default_a_job_must_name_a_queue_and_a_duration():
    site = {**SITE, "policy": {"limits": {"duration": "2h"}}}
    assert "names no queue" in rspec.why(jobspec(nodes(1)), site).why
    assert "has no time limit" in rspec.why(jobspec(nodes(1), "batch"), site).why


def test_one_item_may_name_several_plugins():
    site = {**SITE, "ingest": {"frobnicator": {"plugins": ["defaults,constraints"]}}}
    assert rspec.why(jobspec(nodes(3), "debug", 60), site).verdict == "unsatisfiable"


def test_without_the_frobnicator_a_job_is_not_held_to_its_queue():
    site = {**SITE, "ingest": {"frobnicator": {"disable": True}}}
    assert str(rspec.why(jobspec(nodes(3), "debug", 60), site).hosts) == "elm[11-13]"


def test_a_job_may_not_outlast_the_instance():
    inventory = rspec.build("oak1", "0").replace(expiration=NOW + 100)
    verdicts = [rspec.why(jobspec(slots(1), duration=each), inventory, now=NOW).verdict for each in (0, 100, 101)]
    assert verdicts == ["fits", "fits", "rejected"]


def test_a_record_that_cannot_be_read_leaves_a_doubt():
    assert "unless that is held by a job" in rspec.why(jobspec(nodes(1)), SITE, [{"id": 1, "R": "{"}]).why


def test_a_faulty_limit_is_not_passed_over():
    with pytest.raises(rspec.Error, match="duration"):
        rspec.why(jobspec(nodes(1), "batch"), {**SITE, "policy": {"limits": {"duration": "soon"}}})


class TestWaiting:
    def test_it_starts_when_enough_jobs_have_expired(self):
        jobs = [running(1, "elm11", 1600), running(2, "elm12", 1300), running(3, "elm14", 1100)]
        starts = [rspec.why(jobspec(nodes(count)), SITE, jobs, now=NOW).start for count in (1, 2, 3)]
        assert starts == [None, 1300, 1600]
        assert "room in 0:05:00, at 1970-01-01 00:21:40 UTC" in rspec.why(jobspec(nodes(2)), SITE, jobs, now=NOW).why

    def test_housekeeping_does_not_last_until_the_job_would_have_expired(self):
        answer = rspec.why(jobspec(nodes(3)), SITE, [running(1, "elm11", state="housekeeping")], now=NOW)
        assert (answer.verdict, answer.start) == ("waits", NOW)

    def test_for_a_job_with_no_time_limit(self):
        answer = rspec.why(jobspec(nodes(3)), SITE, [running(1, "elm11", None)], now=NOW)
        assert (answer.verdict, answer.start, "no time limit" in answer.why) == ("waits", None, True)

    def test_for_the_drained_and_offline_nodes_of_its_own_queue(self):
        answer = rspec.why(jobspec(nodes(2)), jobs=snapshot(drained=rspec.IdSet("1,4"), offline=rspec.IdSet("1-2")))
        assert (answer.verdict, answer.start) == ("waits", None)
        assert "(drained: elm11, offline: elm12); it cannot start until" in answer.why
        assert rspec.why(jobspec(nodes(3)), SITE, drained="1").verdict == "waits"

    @pytest.mark.parametrize(
        ("fields", "attributes", "words"),
        [
            ({"priority": 0}, {}, "the job is held"),
            ({"dependencies": ["after-success=f2"]}, {}, "depends on after-success=f2"),
            ({}, {"stopped_queues": {"batch": "repairs"}}, 'the queue "batch" is stopped (repairs)'),
        ],
    )
    def test_though_there_is_room(self, fields, attributes, words):
        answer = rspec.why(7, jobs=snapshot(pending(7, nodes(1), **fields), **attributes))
        assert (answer.verdict, answer.hosts, words in answer.why) == ("waits", None, True)

    def test_priority_is_left_to_flux(self):
        jobs = snapshot(pending(7, nodes(1)), pending(8, nodes(3)), pending(9, nodes(1), "debug"))
        assert "1 other job is pending in its queue, and Flux decides" in rspec.why(7, jobs=jobs).why
        assert "2 other jobs are pending" in rspec.why(jobspec(nodes(1)), jobs=jobs).why


class TestSubmittedJobs:
    def test_no_limit_is_checked_again(self):
        assert rspec.why("f8", SITE, [pending(7, slots(8), "debug")]).verdict == "fits"

    def test_it_keeps_the_constraint_that_it_got(self):
        assert str(rspec.why(7, SITE, [pending(7, nodes(2), requires="debug")]).hosts) == "elm[14-15]"
        assert rspec.why(7, SITE, [pending(7, nodes(1), requires="old")]).verdict == "unsatisfiable"

    def test_its_queue_is_gone(self):
        answer = rspec.why(7, SITE, [pending(7, nodes(1), "old", requires="batch")])
        assert (answer.verdict, 'there is no queue "old"' in answer.why) == ("unsatisfiable", True)

    def test_a_disabled_queue_rejects_only_new_jobs(self):
        jobs = snapshot(pending(7, nodes(1)), disabled_queues={"batch": ""})
        assert [rspec.why(job, jobs=jobs).verdict for job in (7, jobspec(nodes(1)))] == ["fits", "rejected"]

    def test_one_that_has_started(self):
        assert rspec.why(1, SITE, [running(1, "elm12")]).why == "the job has already started, on elm12"

    @pytest.mark.parametrize(
        ("record", "message"),
        [({"id": 8}, "neither pending nor running"), ({"id": 7, "state": "pending"}, 'no "jobspec"')],
    )
    def test_one_that_is_unknown(self, record, message):
        with pytest.raises(rspec.Error, match=message):
            rspec.why(7, SITE, [record])

    def test_one_that_has_started_is_not_said_to_outlast_a_change(self):
        jobs = snapshot(running(1, "elm12"))
        assert ["rspec plan" in rspec.why(1, site, jobs).why for site in (None, SITE)] == [False, True]

    def test_one_in_housekeeping_has_ended(self):
        with pytest.raises(rspec.Error, match="has ended"):
            rspec.why(1, SITE, [running(1, "elm12", state="housekeeping")])

    def test_one_that_was_moved_waits_in_the_queue_of_its_record(self):
        moved = {**pending(7, nodes(1), "debug"), "queue": "batch"}
        assert "other job" not in rspec.why(7, SITE, [moved]).why
        assert rspec.why(7, jobs=snapshot(moved, stopped_queues={"batch": ""})).verdict == "waits"

    def test_a_jobspec_may_have_a_byte_order_mark(self):
        text = "\ufeff" + json.dumps(jobspec(nodes(1), "batch"))
        for job, jobs in ((text, []), (7, [{"id": 7, "state": "pending", "jobspec": text}])):
            assert rspec.why(job, SITE, jobs).verdict == "fits"

    def test_on_a_new_site_a_drained_node_keeps_its_name_and_no_job_runs(self):
        added = {"hosts": "elm09", "cores": "0-3", "properties": ["batch"]}
        new = {**SITE, "resource": {**SITE["resource"], "config": [added, *SITE["resource"]["config"]]}}
        jobs = snapshot(running(1, "elm12"), pending(7, nodes(3)), drained=rspec.IdSet("1"))
        assert (rspec.why(7, jobs=jobs).verdict, str(rspec.why(7, new, jobs).hosts)) == ("waits", "elm[09,12-13]")

    def test_alike_jobs_are_judged_once(self):
        admission = Admission(site_of(SITE))
        first, second = (admission.of_pending(jobspec(nodes(2), "batch", seconds)) for seconds in (60, 90))
        assert first is second


class TestSchedulers:
    def test_fluxion_waits_for_ever_only_for_excluded_hosts_in_its_graph(self):
        graph = INVENTORY.generate_graph()
        for inventory, resources, is_stranded in (
            (graph, slots(24), True),
            (graph, slots(25), False),
            (graph, nodes(6), False),
            (INVENTORY, slots(24), False),
        ):
            jobs = snapshot(settings={"resource": {"exclude": "elm10"}}, inventory=inventory)
            answer = rspec.why(jobspec(resources), jobs=jobs)
            assert (answer.verdict, "for ever" in answer.why) == ("unsatisfiable", is_stranded)

    @pytest.mark.parametrize(
        ("table", "backfills"),
        [
            ({}, False),
            ({"queue-policy": "easy"}, True),
            ({"queue-policy-per-queue": "debug:easy wide:conservative"}, True),
            ({"queue-policy": "easy", "queue-policy-per-queue": "wide:fcfs"}, False),
            # Fluxion ignores a policy that it does not know.
            ({"queue-policy-per-queue": "wide:eazy"}, False),
        ],
    )
    def test_fluxion_counts_the_nodes_that_are_up(self, table, backfills):
        site = {**SITE, "sched-fluxion-qmanager": table}
        assert rspec.why(jobspec(nodes(5), "wide"), site, drained="5").verdict == (
            "waits" if backfills else "unsatisfiable"
        )
        assert rspec.why(jobspec(nodes(2), "debug"), site, drained="5").verdict == "waits"
        assert ("for ever" in rspec.why(jobspec(nodes(6), "wide"), site).why) == backfills
        for resources in (nodes(2, slots(5)), nodes(6, slots(1, memory=1))):
            assert "for ever" not in rspec.why(jobspec(resources, "wide"), site).why

    def test_sched_simple_passes_over_what_it_does_not_know(self):
        asked = jobspec(slots(1, memory=1))
        verdicts = [rspec.why(asked, jobs=snapshot(modules=[name])).verdict for name in ("sched-simple", "kvs")]
        assert verdicts == ["fits", "unsatisfiable"]

    def test_sched_simple_gives_idle_nodes_whatever_they_have(self):
        def verdict(slot, *records):
            return rspec.why(jobspec(nodes(3, slot)), jobs=snapshot(*records, modules=["sched-simple"])).verdict

        busy = running(1, "elm11")
        assert [verdict(slots(1, core=5)), verdict(slots(1, core=5), busy), verdict(slots(5), busy)] == [
            "fits",
            "unsatisfiable",
            "waits",
        ]

    @pytest.mark.parametrize(
        ("resources", "release", "verdict"),
        [
            (slots(1, gpu=1), "0.78", "unsatisfiable"),
            (slots(1, gpu=1), "0.88", "fits"),
            (nodes(2, slots(6)), "0.78", "fits"),
            (nodes(2, slots(13)), "0.78", "unsatisfiable"),
            (slots({"min": 1, "max": 2, "operator": "+", "operand": 1}), "0.70", "unsatisfiable"),
            (slots({"min": 1, "max": 2, "operator": "+", "operand": 1}), "0.78", "fits"),
            (slots({"min": 1, "max": 2, "operator": "+", "operand": 1}), "0.88", "rejected"),
        ],
    )
    def test_sched_simple_by_release(self, resources, release, verdict):
        jobs = snapshot(settings={}, modules=["sched-simple"], flux_core=release)
        assert rspec.why(jobspec(resources), jobs=jobs).verdict == verdict


def test_an_answer_pickles_under_its_public_name():
    stored = pickle.dumps(answer := rspec.why(jobspec(nodes(1)), SITE))
    assert (pickle.loads(stored), b"rspec._" in stored) == (answer, False)


class TestCommand:
    @pytest.fixture(autouse=True)
    def _site(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "site.json").write_text(json.dumps(SITE))
        snapshot(running(1, "elm11", 4e9), pending(7, nodes(3)), pending(8, nodes(1))).save("saved")

    @pytest.mark.parametrize(("count", "verdict", "status"), [(2, "fits", 0), (3, "waits", 0), (4, "unsatisfiable", 1)])
    def test_a_jobspec_from_a_pipe(self, cli, count, verdict, status):
        options = ["--config", "site.json", "--jobs", "saved/jobs.jsonl"]
        assert cli("why", *options, stdin=json.dumps(jobspec(nodes(count))), status=status).out.startswith(verdict)

    def test_a_site_on_which_flux_would_not_start(self, cli, tmp_path):
        (tmp_path / "bad.json").write_text(json.dumps({**SITE, "heartbeat": {"period": "5 minutes"}}))
        out, err = cli("why", "--config", "bad.json", stdin=json.dumps(jobspec(nodes(1))), status=1)
        assert (out.startswith("fits"), "/heartbeat/period" in err) == (True, True)

    def test_a_damaged_inventory_is_named(self, cli, tmp_path):
        (tmp_path / "saved" / "inventory.json").write_text("")
        assert "inventory.json" in cli("why", "7", "--jobs", "saved", status=1).err

    def test_recover_points_to_plan_for_a_job_on_an_excluded_host(self, cli, tmp_path):
        for host, is_noted in (("elm10", True), ("elm11", False)):
            record = json.dumps(running(1, host, queue="batch"))
            assert ("which the site excludes" in cli("recover", "--config", "site.json", stdin=record).err) == is_noted

    def test_a_job_of_a_snapshot(self, cli):
        answers = [json.loads(cli("why", job, "--jobs", "saved", "--format=json").out) for job in ("7", "ƒ9")]
        assert [(each["verdict"], each["hosts"], each["start"]) for each in answers] == [
            ("waits", None, 4e9),
            ("fits", "elm12", None),
        ]

    @pytest.mark.parametrize(
        ("arguments", "stdin", "status", "message"),
        [
            (["-"], "{}", 2, "name the site with --config"),
            (["--config", "site.json"], "", 1, "the jobspec is invalid"),
            (["--config", "site.json"], "7", 1, "it must be an object"),
            (["--config", "site.json"], '{"resources": 1}', 1, "at /resources"),
            (["--config", "site.json", "absent.json"], "", 2, "absent.json: No such file"),
            (["--config", "site.json", "7"], "", 2, "a job id needs --from-flux or --jobs"),
            (["--config", "saved/config.json"], json.dumps(jobspec(nodes(1))), 1, "neither [[resource.config]] nor"),
            (["--jobs", "saved", "99"], "", 1, "neither pending nor running"),
            (["--jobs", "saved", "--from-flux", "7"], "", 2, "name no file"),
        ],
    )
    def test_bad_input(self, cli, arguments, stdin, status, message):
        assert message in cli("why", *arguments, stdin=stdin, status=status).err
