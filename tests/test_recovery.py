import json
import pickle
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, ROOT, plain

import rspec
from rspec.testing import documents, parts

INVENTORY = rspec.build("oak[0-3]", "0-3", properties={"a": "0-1", "b": "1-3"})
CONFIG = {"queues": {"a": {"requires": ["a"]}, "b": {"hosts": "oak[1-3]"}, "urgent": {"parent": "a"}}}


def record(job, rank=0, cores="0", named=None, **more):
    return {"id": job, "R": rspec.build(f"oak{rank}", cores, ranks=[rank], queue=named).to_dict(), **more}


def problems(state):
    return [(problem.job, problem.kind) for problem in state.problems]


def members(state):
    return {name: [job.id for job in jobs] for name, jobs in state.queues.items() if jobs}


def items(R):
    return {(rank, child) for rank, (_, children, _) in plain(R).items() for child in children}


@pytest.mark.parametrize("folder", sorted((DATA / "reload").iterdir()), ids=lambda path: path.name)
def test_a_scenario(cli, folder):
    expected = json.loads((folder / "expected.json").read_bytes())
    given_files = {"--inventory": folder / "inventory.json", "--config": folder / "config.toml"}
    options = [word for flag, path in given_files.items() if path.exists() for word in (flag, path)]
    status = int(bool(expected["problems"]))
    state = json.loads(cli("recover", "--format", "json", folder / "jobs.jsonl", *options, status=status).out)
    assert {queue["name"] or "": queue["jobs"] for queue in state["queues"] if queue["jobs"]} == expected["queues"]
    assert sorted(state["unplaced"]) == expected["unplaced"]
    assert sorted([problem["job"], problem["kind"]] for problem in state["problems"]) == sorted(expected["problems"])
    if "free" in expected:
        assert plain(state["free"]) == plain(expected["free"])


@given(documents(), st.data())
def test_holdings_and_overlaps_agree_with_plain_sets(inventory, data):
    jobs = data.draw(st.lists(parts(inventory), max_size=6))
    state = rspec.recover([{"id": index, "R": R} for index, R in enumerate(jobs)], inventory)
    held = [items(R) for R in jobs]
    assert items(state.allocated) == set().union(*held)
    assert items(state.free) == items(inventory) - items(state.allocated)
    clashing = [i for i, own in enumerate(held) if any(own & other for j, other in enumerate(held) if i != j)]
    assert problems(state) == [(i, "overlap") for i in clashing]
    assert (state.free.queue, state.free.starttime, state.allocated.nslots) == (None, None, None)


def test_an_overlap_names_what_is_shared_and_with_whom():
    state = rspec.recover([record(1, cores="0-2"), record(2, cores="3"), record(3, cores="2")])
    assert [problem.message for problem in state.problems] == [
        "shares rank0/core2 on oak0 with job ƒ4",
        "shares rank0/core2 on oak0 with job ƒ2",
    ]
    crowd = rspec.recover(record(job) for job in range(300))
    assert len(crowd.problems) == 300
    assert crowd.problems[0].message.endswith("job ƒ2, job ƒ3, job ƒ4 and others")


def test_the_sources_of_a_queue_in_order():
    jobspec = json.dumps({"attributes": {"system": {"queue": "urgent"}}})
    recovery = rspec.Recovery(INVENTORY, CONFIG)
    records = [
        record(1, 1, "0", named="a", queue="b", jobspec=jobspec),
        record(2, 1, "1", named="b", jobspec=jobspec),
        record(3, 1, "2", jobspec=jobspec),
        record(4, 0),
        record(5, 1, "3"),
    ]
    assert [(job.queue, job.real_queue, job.source) for job in map(recovery.add, records)] == [
        ("b", "b", "record"),
        ("b", "b", "R"),
        ("urgent", "a", "jobspec"),
        ("a", "a", "config"),
        (None, None, None),
    ]
    assert problems(recovery.state()) == [(1, "queue-disagrees"), (5, "queue-ambiguous")]


def test_without_an_inventory_properties_come_from_the_job():
    job = {"id": 1, "R": INVENTORY.select(ranks="0")}
    assert members(rspec.recover([job], config=CONFIG)) == {"a": [1]}
    assert rspec.recover([job]).free is None


def test_jobs_come_by_priority_then_submit_time_then_id():
    terms = {4: (16, 2.0), 3: (16, 2.0), 2: (16, 1.0), 1: (3, 0.0), 0: (31, 9.0)}
    records = [record(job, cores=[job], priority=p, t_submit=t) for job, (p, t) in terms.items()]
    assert members(rspec.recover(records)) == {None: [0, 2, 3, 4, 1]}


@pytest.mark.parametrize("exclude", ["2-3", "oak[2-3]"])
def test_excluded_and_released_ranks(exclude):
    job = {"id": 1, "R": rspec.dumps(INVENTORY.select(ranks="0-1")), "free": "1"}
    state = rspec.recover([job], INVENTORY, {"resource": {"exclude": exclude}})
    assert (str(state.jobs[0].R.ranks), str(state.allocated.ranks), str(state.free.ranks)) == ("0", "0", "1")


@pytest.mark.parametrize(
    ("bad", "holds"),
    [
        (None, False),
        ({"id": 2}, False),
        ({"id": 2, "R": "{"}, False),
        ({"id": 2, "R": 7}, False),
        (record(-1, 2), True),
        (record(2**64, 2), True),
        (record(None, 2), True),
        (record(2, 2, priority="high"), True),
        (record(2, 2, t_submit=float("nan")), True),
        (record(2, 2, queue=""), True),
        (record(2, 2, free="3-1"), True),
        (record(2, 2, free=2), True),
        (record(2, 2, jobspec="{"), True),
        (record(2, 2, jobspec={"attributes": []}), True),
    ],
)
def test_one_bad_record_costs_no_other(bad, holds):
    state = rspec.recover([record(1, 0), bad, record(2**64 - 1, 1)], INVENTORY)
    (problem,) = state.problems
    assert (members(state), len(state.unplaced), problem.kind) == ({None: [1, 2**64 - 1]}, 1, "unreadable")
    assert (2 in state.allocated.ranks, "too large" in problem.message) == (holds, not holds)


def test_a_record_that_comes_twice_is_no_overlap():
    state = rspec.recover([record(1), record(1, cores="0-1")], INVENTORY)
    assert (problems(state), state.allocated.ncores) == ([(1, "duplicate-id")], 2)


def test_ranks_decide_what_leaves_the_free_set():
    state = rspec.recover([{"id": 1, "R": rspec.build("elm[0-1]", "0-9", ranks="3-4")}], INVENTORY)
    assert (problems(state), str(state.free.ranks)) == ([(1, "host-mismatch")], "0-2")
    assert list(state.allocated.nodelist) == ["oak3", "elm1"]


def test_jobs_that_disagree_on_a_host_without_an_inventory():
    state = rspec.recover([record(1), {"id": 2, "R": rspec.build("elm0", "1")}])
    assert (problems(state), state.allocated.ncores) == ([(2, "host-mismatch")], 2)
    assert state.problems[0].message == "rank 0 is on elm0, but an earlier job has it on oak0"


@pytest.mark.parametrize(
    ("text", "number"),
    [("17", 17), ("0x1f", 31), ("0000.0000.0001.000a", 65546), ("ƒ21", 58), ("fzzzzzzzzzzz", None), ("9" * 20, None)],
)
def test_the_forms_of_an_id(text, number, tmp_path):
    rspec.dump(INVENTORY, tmp_path / text)
    assert rspec.recover([record(text)]).jobs[0].id == number
    assert rspec.read_records(tmp_path / text)[0]["id"] == (text if number is None else number)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (7, 'a record must be an object with "id" and "R", not 7;'),
        (record(None), 'the record has no "id"'),
        (record(1, userid="me"), 'userid must be an integer, not the string "me"'),
        (record(1, jobspec={"attributes": 7}), 'the jobspec has 7 where an object with "system" belongs'),
        (record(1, free="3-1"), 'free is unreadable, so the job is taken to hold all its ranks: "3-1"'),
    ],
)
def test_a_fault_of_a_record_is_named(bad, message):
    assert rspec.recover([bad]).problems[0].message.startswith(message)


def test_a_record_that_comes_twice_holds_what_both_do():
    scattered = {"id": 1, "R": INVENTORY.select(ranks="0,2")}
    assert str(rspec.recover([scattered, record(1, 3)], INVENTORY).allocated.ranks) == "0,2-3"


@pytest.mark.parametrize(
    ("queues", "reason"),
    [
        ([], "must be a table"),
        ({"a": {"parent": "b"}}, '"a".*parent'),
        ({"a": {"hosts": "oak[", "x": 1}}, "not a hostlist.*/queues/a/hosts"),
        ({"a": {"requires": "a"}}, "array"),
        ({"a": {"require": ["a"]}}, 'did you mean "requires"'),
        ({"a": {"hosts": "all", "requires": []}}, "both"),
    ],
)
def test_a_bad_configuration_is_refused(queues, reason):
    with pytest.raises(rspec.Error, match=reason):
        rspec.Recovery(config={"queues": queues})


def test_a_job_with_no_priority_comes_as_one_of_16():
    records = [record(1, 0, priority=15), record(2, 1, priority=16), record(3, 2), record(4, 3, priority=16)]
    assert members(rspec.recover([*records, record(5, 0, "1", priority=17)])) == {None: [5, 2, 3, 4, 1]}


@pytest.mark.parametrize("inventory", [INVENTORY, None], ids=["inventory", "no inventory"])
def test_a_queue_must_cover_all_of_a_jobs_ranks(inventory):
    jobs = [{"id": 1, "R": INVENTORY.select(ranks="0,2")}, {"id": 2, "R": INVENTORY.select(ranks="1,3")}]
    state = rspec.recover(jobs, inventory, CONFIG)
    assert (members(state), problems(state)) == ({"b": [2]}, [(1, "queue-unknown")])
    assert state.problems[0].message == "nothing names its queue, and no queue covers all of oak[0,2]"


def test_a_generator_may_reuse_one_dict():
    def reused():
        fields = record(0)
        for job in range(3):
            fields["id"] = job
            fields["R"]["execution"].update(record(job, job)["R"]["execution"])
            yield fields

    assert [(job.id, str(job.R.ranks)) for job in rspec.recover(reused()).jobs] == [(0, "0"), (1, "1"), (2, "2")]


@pytest.mark.parametrize("spell", [dict, json.dumps])
@pytest.mark.parametrize(
    ("execution", "top"),
    [
        ({"starttime": 2000, "expiration": 1000}, {}),
        ({"starttime": "soon", "expiration": -1}, {}),
        ({"nslots": 0, "properties": {"a|b": "2"}}, {}),
        ({}, {"scheduling": {"graph": 7}}),
        ({}, {"attributes": []}),
    ],
)
def test_a_fault_beside_the_resources_does_not_free_them(execution, top, spell):
    R = record(1, 2, "0-1")["R"]
    R = {**R, "execution": {**R["execution"], **execution}, **top}
    state = rspec.recover([{"id": 1, "R": spell(R)}], INVENTORY)
    assert (problems(state), state.jobs[0].R.ncores, state.free.ncores) == ([(1, "unreadable")], 2, 14)
    assert "too large" not in state.problems[0].message


@pytest.mark.parametrize("job", ["today-status-tribune--albert-academy-academy", "🏆👿📻🍹"])
def test_ids_in_words_or_emoji_say_how_to_convert_them(job, tmp_path):
    rspec.dump(INVENTORY, tmp_path / f"{job}.json")
    for records in ([record(job)], rspec.read_records(tmp_path / f"{job}.json")):
        assert "`flux job id --to=dec`" in rspec.recover(records).problems[0].message


def test_what_is_free_in_each_queue():
    state = rspec.recover(
        [record(1, 0, "0-3"), record(2, 1, named="b")], INVENTORY, {**CONFIG, "resource": {"exclude": "3"}}
    )
    assert {name: (str(R.ranks), R.ncores) for name, R in state.free_by_queue.items()} == {
        "a": ("1", 3),
        "b": ("1-2", 7),
    }
    assert rspec.recover([], config=CONFIG).free_by_queue is None


def test_the_state_of_some_hosts():
    records = [record(1, 0), record(2, 0), record(3, 2), record(4, 2, "1", named="gone"), {"id": 5}]
    state = rspec.recover(records, INVENTORY, CONFIG).select(hosts="oak[2-3]")
    assert (members(state), [job.id for job in state.unplaced]) == ({"b": [3]}, [4, 5])
    assert problems(state) == [(4, "queue-unknown"), (5, "unreadable")]
    assert (state.allocated.ncores, state.free.ncores) == (2, 6)
    assert {name: R.ncores for name, R in state.free_by_queue.items()} == {"a": 0, "b": 6}


@pytest.mark.parametrize("jobs", ["jobs.jsonl", b"{}", DATA, record(1)])
def test_a_file_or_one_record_is_not_taken_for_jobs(jobs):
    with pytest.raises(TypeError, match="read_records"):
        rspec.recover(jobs)


def test_results_pickle_under_public_names():
    state = rspec.recover([record(1), record(2)], INVENTORY, CONFIG)
    assert b"_recovery" not in pickle.dumps(state)
    assert pickle.loads(pickle.dumps(state)) == state


@pytest.mark.parametrize("scheduler", [None, "fluxion"])
@pytest.mark.parametrize("config", [None, {**CONFIG, "resource": {"exclude": "oak3"}}])
def test_a_recovery_goes_on_from_a_pickle(config, scheduler):
    recovery = rspec.Recovery(INVENTORY, config, scheduler=scheduler)
    for job in (record(1), record(2, 1, named="gone"), record(3, 2, "9", named="urgent"), {"id": 4}):
        recovery.add(job)
    stored = pickle.dumps(recovery)
    opened = pickle.loads(stored)
    for job in (record(1), record(5, 3, named="gone"), record(6, 3, "1")):
        assert opened.add(job) == recovery.add(job)
    assert (opened.state(), b"rspec._" in stored) == (recovery.state(), False)


def test_a_recovery_that_the_first_release_pickled_goes_on():
    with_inventory, without = pickle.loads((DATA / "recovery.pickle").read_bytes())
    for recovery in (with_inventory, without):
        recovery.add(record(1, 1))
        assert members(recovery.state()) == {"a": [1]}
        assert problems(recovery.state()) == [(2, "unreadable"), (1, "duplicate-id")]
    free = with_inventory.state().free
    assert (str(free.nodelist), free.ncores, len(free.properties)) == ("oak[0-2]", 10, 30)
    assert without.state().free is None


class TestCommand:
    def test_an_empty_file_draws_a_note(self, cli):
        assert cli("recover", stdin="\n").err == "rspec: <stdin> has no job records\n"

    def test_the_jobs_on_a_host(self, cli, tmp_path):
        rspec.dump(INVENTORY, tmp_path / "R")
        arguments = ["recover", "--format=json", "--inventory", tmp_path / "R", "--host", "oak1", "--host", "oak2"]
        output = cli(*arguments, stdin=json.dumps([record(1, 0), record(2, 0), record(3, 1)]))
        assert json.loads(output.out)["jobs"] == [{"id": 3, "queue": None, "source": None, "hosts": "oak1"}]
        assert cli(*arguments, "--host=oak9", stdin="[]", status=1).err.endswith('the inventory has no host "oak9"\n')
        assert "ƒ2" in cli("recover", *arguments[2:4], "--host=oak9", stdin=json.dumps(record(1, 9)), status=1).out

    def test_a_configuration_as_the_inventory_draws_a_note(self, cli):
        arguments = [ROOT / "examples" / "jobs.jsonl", "--inventory", ROOT / "examples" / "config.toml"]
        assert "use --config" in cli("recover", *arguments).err

    def test_the_configurations_resources_are_the_inventory(self, cli, tmp_path):
        rspec.dump(INVENTORY, tmp_path / "R")
        (tmp_path / "flux.toml").write_text('[resource]\npath = "/absent/R"\n')
        arguments = ["recover", "--format=json", "--config", tmp_path / "flux.toml"]
        found = cli(*arguments, "--path-map", f"/absent={tmp_path}", stdin=json.dumps(record(1)))
        assert (rspec.from_dict(json.loads(found.out)["free"]).ncores, found.err) == (15, "")
        lost = cli(*arguments, stdin=json.dumps(record(1)), status=1)
        assert json.loads(lost.out)["free"] is None
        assert lost.err.startswith("rspec: /absent/R: No such file")

    def test_a_job_from_another_batch_system_keeps_its_number(self, cli):
        R = INVENTORY.replace(attributes={"system": {"scheduler": {"name": "slurm", "job": "4711"}}})
        assert " 4711 " in cli("recover", stdin=json.dumps({"id": 4711, "R": R.to_dict()})).out

    def test_a_broken_line_costs_one_job(self, cli):
        lines = [json.dumps(record(job, job)) for job in range(4)]
        lines[1] = lines[1][:30]
        lines[2] = lines[2].replace('"version": 1', '"version": 1, "version": 1')
        state = json.loads(cli("recover", "--format", "json", stdin="\r\n".join(lines), status=1).out)
        assert (state["queues"], state["unplaced"]) == ([{"name": None, "jobs": [0, 3], "free": None}], [1, 2])
        assert "<stdin>:2" in state["problems"][0]["message"]

    @pytest.mark.parametrize("indent", [None, 2])
    def test_a_broken_record_of_an_array_costs_one_job(self, cli, indent):
        text = json.dumps([record(job, job) for job in range(3)], indent=indent).replace('"id": 1,', '"id": 1 ')
        state = json.loads(cli("recover", "--format", "json", stdin=text, status=1).out)
        assert (state["queues"][0]["jobs"], state["unplaced"]) == ([0, 2], [1])
        assert state["problems"][0]["message"].startswith(f"<stdin>:{23 if indent else 1}: ")

    def test_an_array_that_was_cut_between_records_is_noticed(self, cli):
        assert "cut short" in cli("recover", stdin=json.dumps([record(1)])[:-1], status=1).out

    def test_files_joined_with_their_byte_order_marks(self, cli):
        joined = b"".join(json.dumps(record(job, job)).encode("utf-8-sig") for job in range(3))
        assert "3 of 3 jobs" in cli("recover", stdin=joined).out

    def test_every_broken_line_is_named(self, cli):
        good = json.dumps(record(9))
        text = "\n".join([str(record(1)), "", good[:20] + "[" * 200, "\ufeff" + good, str(record(2))])
        state = json.loads(cli("recover", "--format", "json", stdin=text, status=1).out)
        assert [problem["message"][:10] for problem in state["problems"][:2]] == ["<stdin>:1:", "<stdin>:3:"]
        assert state["problems"][-1]["message"].startswith("<stdin>:5: JSON has straight double quotes")

    def test_plain_documents_are_named_by_job_id(self, cli, tmp_path):
        for rank, name in enumerate(["77.json", "f2A.R", "cluster.json"]):
            rspec.dump(INVENTORY.select(ranks=[rank]), tmp_path / name, indent=2)
        state = json.loads(cli("recover", "--format", "json", *sorted(tmp_path.iterdir()), status=1).out)
        assert (state["queues"][0]["jobs"], state["unplaced"]) == ([67, 77], [None])
        assert "cluster.json" in state["problems"][0]["message"]

    def test_the_table(self, cli):
        records = [record(2**63 + 5, 0, "0-1", named="a\x1b"), record(7, 0, "1")]
        assert cli("recover", stdin=json.dumps(records, indent=1), status=1).out.splitlines() == [
            "QUEUE                 JOB  FOUND IN  NODES  CORES  GPUS  HOSTS",
            "(anonymous)            ƒ8  -             1      1     0  oak0",
            "a\\u001b      ƒNQm6nKp8qFJ  R             1      2     0  oak0",
            "",
            "Placed     2 of 2 jobs",
            "Allocated  1 node, 2 cores on oak0",
            "",
            "2 problems:",
            "job ƒNQm6nKp8qFJ: overlap: shares rank0/core1 on oak0 with job ƒ8",
            "job ƒ8: overlap: shares rank0/core1 on oak0 with job ƒNQm6nKp8qFJ",
        ]


def test_many_jobs_on_one_node_take_a_few_kilobytes_each():
    records = [{"id": job, "R": rspec.build("oak1", [2 * job])} for job in range(1000)]
    tracemalloc.start()
    state = rspec.recover(records)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (state.allocated.ncores, peak < 8000 * len(records)) == (1000, True), peak
