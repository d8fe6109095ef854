import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, plain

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
        "shares rank0/core2 on oak0 with job 3",
        "shares rank0/core2 on oak0 with job 1",
    ]
    crowd = rspec.recover(record(job) for job in range(300))
    assert len(crowd.problems) == 300
    assert crowd.problems[0].message.endswith("job 1, job 2, job 3 and others")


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


@pytest.mark.parametrize(
    ("queues", "reason"),
    [
        ([], "must be a table"),
        ({"a": {"parent": "b"}}, '"a".*parent'),
        ({"a": {"hosts": "oak[", "x": 1}}, '"a".*not a hostlist'),
        ({"a": {"requires": "a"}}, "array"),
        ({"a": {"require": ["a"]}}, 'slip for "requires"'),
        ({"a": {"hosts": "all", "requires": []}}, "both"),
    ],
)
def test_a_bad_configuration_is_refused(queues, reason):
    with pytest.raises(rspec.Error, match=reason):
        rspec.Recovery(config={"queues": queues})


class TestCommand:
    def test_a_broken_line_costs_one_job(self, cli):
        lines = [json.dumps(record(job, job)) for job in range(4)]
        lines[1] = lines[1][:30]
        lines[2] = lines[2].replace('"version": 1', '"version": 1, "version": 1')
        state = json.loads(cli("recover", "--format", "json", stdin="\r\n".join(lines), status=1).out)
        assert (state["queues"], state["unplaced"]) == ([{"name": None, "jobs": [0, 3]}], [1, 2])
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
            "QUEUE                        JOB  FOUND IN  NODES  CORES  GPUS  HOSTS",
            "(anonymous)                    7  -             1      1     0  oak0",
            "a\\u001b      9223372036854775813  R             1      2     0  oak0",
            "",
            "Placed     2 of 2 jobs",
            "Allocated  1 node, 2 cores on oak0",
            "",
            "2 problems:",
            "job 9223372036854775813: overlap: shares rank0/core1 on oak0 with job 7",
            "job 7: overlap: shares rank0/core1 on oak0 with job 9223372036854775813",
        ]
