"""Which jobs Fluxion would kill on reload. The verdicts in data/reloads.jsonl are real Fluxion's."""

import json
import re

import pytest
from support import DATA, json_lines

import rspec
from rspec._document.document import parsed_r
from rspec._graph.loaded import BuiltGraph, GivenGraph

TIMES = {"starttime": 1_800_000_000, "expiration": 1_800_003_600}
PLAIN = rspec.build("oak[1-2]", "0-1")
SHORTHAND = "fluxion:jgf_shorthand"
ROOT, OAK1, OAK2 = "/cluster0", "/cluster0/oak1", "/cluster0/oak2"
FLAT = [ROOT, OAK1, f"{OAK1}/core0", f"{OAK1}/core1", OAK2, f"{OAK2}/core0", f"{OAK2}/core1"]
RACKED = [ROOT, f"{ROOT}/rack0", *(path.replace(ROOT, f"{ROOT}/rack0") for path in FLAT[1:])]


def graph(paths, labels=None, changes=None):
    """Vertices as Fluxion builds them, from their paths."""
    label = dict(zip(paths, map(str, labels or range(len(paths)))))
    nodes = []
    for path in paths:
        name = path.rpartition("/")[2]
        kind = name.rstrip("0123456789")
        metadata = {"type": kind, "id": int(name[len(kind) :]), "paths": {"containment": path}}
        if kind == "oak":
            metadata.update(type="node", basename=kind)
        if "oak" in path:
            metadata["rank"] = int(path.partition("oak")[2][0]) - 1
        nodes.append({"id": label[path], "metadata": {**metadata, **(changes or {}).get(path, {})}})
    ends = [(path.rpartition("/")[0], path) for path in paths]
    return {"nodes": nodes, "edges": [{"source": label[up], "target": label[path]} for up, path in ends if up in label]}


def site(paths=FLAT, labels=None, changes=None, **more):
    return PLAIN.replace(scheduling={"graph": graph(paths, labels, changes), **more})


def job(cores="0", hosts="oak1", **times):
    ranks = PLAIN.select(hosts=hosts).ranks
    return rspec.build(hosts, cores, ranks=ranks, **{**TIMES, **times})


def job_with(paths, exclusive, labels=None, changes=None, R=None, **more):
    marked = {path: {"exclusive": True} for path in exclusive}
    changes = {path: {**marked.get(path, {}), **(changes or {}).get(path, {})} for path in paths}
    return (R or job()).replace(scheduling={"graph": graph(paths, labels, changes), **more})


def one_core(changes=None):
    return job_with(FLAT[:3], FLAT[2:3], changes=changes)


def whole_oak2(label=4):
    return job_with([OAK2, ROOT], [OAK2], [label, 0], R=job("0-1", "oak2"), writer=SHORTHAND)


def predicted(records, inventory=None, config=None):
    return rspec.recover(records, inventory, config, scheduler="fluxion")


def verdict(R, inventory=None, config=None, **more):
    state = predicted([{"id": 1, "R": R, **more}], inventory, config)
    assert len(state.unadoptable) <= len(state.problems) <= 1
    return state.problems[0].message.removeprefix("Fluxion would kill it: ") if state.unadoptable else None


def findings(R, inventory=None):
    found = rspec.validate(R, inventory=inventory, role="job").findings
    return [(finding.rule, finding.pointer) for finding in found if finding.rule.startswith("job-")]


@pytest.mark.parametrize("case", json_lines(DATA / "reloads.jsonl"), ids=lambda case: case["name"])
def test_a_recorded_reload(cli, case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case["files"].items():
        (tmp_path / name).write_text(text)
    arguments = ["recover", "--config", "flux.toml", "--format", "json"]
    state = json.loads(cli(*arguments, stdin=json.dumps(case["jobs"]), status=int(bool(case["killed"]))).out)
    assert state["unadoptable"] == case["killed"] == [problem["job"] for problem in state["problems"]]


@pytest.mark.parametrize("inventory", [None, PLAIN, site()], ids=["no inventory", "plain", "graph"])
@pytest.mark.parametrize("R", [job(), one_core(), whole_oak2()], ids=["plain", "graph", "shorthand"])
def test_a_sound_job_is_adopted(R, inventory):
    assert (verdict(R, inventory), findings(R, inventory)) == (None, [])


NODES, EDGES, R_LITE = "/scheduling/graph/nodes/", "/scheduling/graph/edges/", "/execution/R_lite"
SOCKETS = [ROOT, OAK1, f"{OAK1}/socket0", f"{OAK1}/socket0/core0", f"{OAK1}/socket0/core1", *FLAT[4:]]


def with_edges(R, edges):
    edges = [{"source": str(source), "target": str(target)} for source, target in edges]
    return R.replace(scheduling={"graph": {**R.scheduling["graph"], "edges": edges}})


FAULTS = [
    (job(starttime=None, expiration=None), None, "job-times", "/execution", "it has no expiration"),
    (job(expiration=TIMES["starttime"] + 0.5), None, "job-times", "/execution/expiration", "less than a second"),
    (job(expiration=1e19), None, "job-times", "/execution/expiration", "its expiration overflows"),
    (job().replace(scheduling={"writer": "mine"}), None, "job-scheduling", "/scheduling/writer", 'by "mine"'),
    (job().replace(scheduling={}), None, "job-scheduling", "/scheduling", "with no graph"),
    (one_core({ROOT: {"paths": {}}}), None, "job-scheduling", NODES + "0", "cluster0 has no path"),
    (job_with(FLAT[:3], FLAT[2:3], [0, "a", 2]), None, "job-scheduling", NODES + "1", '"a" has neither'),
    (job_with(FLAT[:3], []), None, "job-holds-nothing", "/scheduling/graph", "holds nothing"),
    (with_edges(one_core(), [(0, 1)]), site(), "job-holds-nothing", "/scheduling/graph", "holds nothing"),
    (with_edges(one_core(), []), None, "job-holds-nothing", "/scheduling/graph", "has no edges"),
    (job() - job(), None, "job-holds-nothing", R_LITE, "no core or GPU;"),
    (job(), site(RACKED), "job-needs-graph", R_LITE, f"for {OAK1}, but the inventory has {ROOT}/rack0/oak1;"),
    (job("1"), site(SOCKETS), "job-needs-graph", R_LITE, f"the inventory has {OAK1}/socket0/core1;"),
    (job("0", "oak[1-2]"), site(FLAT[:4]), "job-vertex-missing", R_LITE, f"graph lacks its {OAK2}; put that back"),
    (job("0-1"), site(FLAT[:3]), "job-vertex-missing", R_LITE, f"lacks its {OAK1}/core1; put that back"),
    (
        job(),
        site(changes={OAK1: {"id": 0, "name": "oak1"}}),
        "job-vertex-differs",
        R_LITE,
        "id 1 where the inventory has 0",
    ),
    (job(), site(changes={FLAT[2]: {"size": 2}}), "job-vertex-differs", R_LITE, "size 1 where the inventory has 2"),
    (job(), site(changes={FLAT[2]: {"rank": -1}}), "job-vertex-differs", R_LITE, "rank 0 where the inventory has -1"),
    (job(), with_edges(site(), [(0, 4), (1, 2)]), "job-vertex-differs", R_LITE, "an edge from its parent"),
    (one_core(), site(RACKED), "job-vertex-missing", NODES + "1", f"and has {ROOT}/rack0/oak1 instead; keep"),
    (one_core(), site(SOCKETS), "job-vertex-missing", NODES + "2", f"and has {OAK1}/socket0/core0 instead"),
    (one_core(), site(["/site0"]), "job-vertex-missing", NODES + "0", "lacks its /cluster0, and has /site0 instead"),
    (job_with(RACKED[:4], RACKED[3:4]), PLAIN, "job-vertex-missing", NODES + "1", "that Fluxion builds from R_lite"),
    (job_with(SOCKETS[:4][::-1], SOCKETS[3:4]), PLAIN, "job-vertex-missing", NODES + "0", f"has {OAK1}/core0 instead"),
    (
        one_core({OAK1: {"basename": "node", "name": "oak1"}}),
        PLAIN,
        "job-vertex-differs",
        NODES + "1",
        'basename "node" where the inventory has "oak"',
    ),
    (
        one_core({FLAT[2]: {"paths": {"containment": FLAT[2], "power": "/a"}}}),
        site(),
        "job-vertex-differs",
        NODES + "2",
        'paths in "containment" and "power" where',
    ),
    (
        with_edges(one_core(), [(0, 1), (1, 2), (1, 0)]),
        PLAIN,
        "job-edge-missing",
        EDGES + "2",
        f"from {OAK1} to {ROOT},",
    ),
    (one_core(), with_edges(site(), [(0, 1)]), "job-edge-missing", EDGES + "1", f"from {OAK1} to {OAK1}/core0,"),
    (job_with(FLAT[:3], FLAT[1:3], writer=SHORTHAND), None, "job-vertex-twice", NODES + "2", "core0 twice"),
    (whole_oak2(5), site(), "job-shorthand-ids", NODES + "0", f'"5" names both {OAK2} and {OAK2}/core0'),
    (whole_oak2(), site(labels=[0, 1, 2, 3, 4, 15, 16]), "job-shorthand-ids", EDGES + "0", f"below {OAK2} are not"),
]


@pytest.mark.parametrize(("R", "inventory", "rule", "pointer", "words"), FAULTS, ids=[fault[4] for fault in FAULTS])
def test_a_fault_has_one_rule_for_both_validation_and_recovery(R, inventory, rule, pointer, words):
    assert findings(R, inventory) == [(rule, pointer)]
    state = predicted([{"id": 1, "R": R}], inventory)
    (problem,) = state.problems
    assert (problem.kind, state.unadoptable, state.queues) == ("unadoptable", state.jobs, {None: state.jobs})
    assert words in problem.message
    assert re.fullmatch("Fluxion would kill it: [^;]+; [a-z].+", problem.message)
    assert rspec.recover([{"id": 1, "R": R}], inventory).problems == []


@pytest.mark.parametrize(("offset", "survives"), [(0, False), (1, False), (511, False), (513, True), (1023, True)])
def test_with_no_expiration_the_start_time_decides(offset, survives):
    assert (verdict(job(starttime=1_757_812 * 1024 + offset, expiration=None)) is None) == survives


def test_times_that_fluxion_takes():
    for times in ({"starttime": None}, {"expiration": rspec.NO_LIMIT}, {"expiration": TIMES["starttime"] + 1}):
        assert verdict(job(**times)) is None


def test_fluxion_meets_the_expiration_that_was_stored():
    assert verdict(job(starttime=1024, expiration=None), stored_expiration=2000) is None
    assert "no expiration" in verdict(job(starttime=1024), stored_expiration=0)


def test_an_expiration_before_the_start_kills_and_other_errors_are_not_judged():
    R = job().to_dict()
    R["execution"]["expiration"] = 5
    assert verdict(R).endswith(
        "Fluxion would kill it: it does not expire after it starts; reload after the job has ended"
    )
    R["execution"]["expiration"] = "soon"
    assert verdict(R) is None


def test_what_may_change_under_a_job():
    changed = site(labels=range(10, 17), changes={OAK1: {"properties": {"new": ""}}, FLAT[2]: {"unit": "x"}})
    assert verdict(one_core(), changed) is None
    assert verdict(whole_oak2(40), site()) is None
    assert verdict(whole_oak2(), rspec.build("oak1", "0-1") | rspec.build("oak2", "0-3", ranks="1")) is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": 16}, "size 8 where the inventory has 16"),
        ({"size": 4}, "size 8 where the inventory has 4"),
        ({"id": 7, "name": "memory0"}, "id 0 where the inventory has 7"),
        ({"name": "ram0"}, 'name "memory0" where the inventory has "ram0"'),
        ({"basename": "ram", "name": "memory0"}, 'basename "memory" where the inventory has "ram"'),
        ({"type": "ssd", "basename": "memory"}, 'type "memory" where the inventory has "ssd"'),
    ],
)
def test_a_job_is_killed_if_one_fact_of_its_memory_changes(change, words):
    memory = f"{OAK1}/memory0"
    R = job_with([*FLAT[:3], memory], [FLAT[2], memory], changes={memory: {"size": 8}})
    assert verdict(R, site([*FLAT, memory], changes={memory: {"size": 8}})) is None
    assert words in verdict(R, site([*FLAT, memory], changes={memory: {"size": 8, **change}}))


@pytest.mark.parametrize("path", [OAK1, FLAT[2]])
def test_a_job_with_no_graph_needs_vertices_of_size_one(path):
    assert "size 1 where the inventory has 2" in verdict(job(), site(changes={path: {"size": 2}}))


def test_vertices_need_no_rank_if_job_and_inventory_agree():
    rankless = {FLAT[2]: {"rank": -1}}
    assert verdict(one_core(rankless), site(changes=rankless)) is None


def test_old_graphs_have_mirrored_edges_in_both():
    mirrored = with_edges(site(FLAT[:3]), [(0, 1), (1, 2), (1, 0)])
    assert verdict(with_edges(one_core(), [(0, 1), (1, 2), (1, 0)]), mirrored) is None


def test_an_exclusion_kills_only_where_fluxion_builds_the_graph():
    config = {"resource": {"exclude": "oak1"}}
    for R in (job(), one_core()):
        assert verdict(R, PLAIN, config).startswith("oak1 is excluded")
        assert verdict(R, site(), config) is None
    assert verdict(job("0", "oak2"), PLAIN, config) is None


def test_a_released_rank_must_still_be_in_the_inventory_only_for_a_job_with_a_graph():
    both = job("0", "oak[1-2]")
    with_graph = job_with(FLAT, [FLAT[2], FLAT[5]], R=both)
    assert verdict(both, site(FLAT[:4]), free="1") is None
    assert verdict(with_graph, site(), free="1") is None
    assert f"lacks its {OAK2}" in verdict(with_graph, site(FLAT[:4]), free="1")


def test_partly_released_shorthand_survives_only_with_its_root_last():
    def both(paths):
        labels = map(FLAT.index, paths)
        return job_with(paths, [OAK1, OAK2], list(labels), R=job("0-1", "oak[1-2]"), writer=SHORTHAND)

    assert verdict(both([OAK1, OAK2, ROOT]), site(), free="0") is None
    assert f"at {OAK1}, which is released" in verdict(both([ROOT, OAK1, OAK2]), site(), free="0")


def test_a_sub_instance_has_its_parents_graph_under_other_numbers():
    parent = job_with([ROOT, OAK2, FLAT[6]], [FLAT[6]], R=job("1", "oak2")).scheduling
    inside = rspec.build("oak2", "0", **TIMES)
    R = job_with([ROOT, OAK2, FLAT[5]], [FLAT[5]], changes={path: {"rank": 0} for path in FLAT[4:]}, R=inside)
    assert verdict(R, inside.replace(scheduling=parent)) is None
    assert "rank 0 where the inventory has 1" in verdict(R, inside.replace(scheduling=parent, starttime=None))


def fluxion(**settings):
    return {"sched-fluxion-resource": {key.replace("_", "-"): value for key, value in settings.items()}}


def test_fluxions_settings_count():
    assert verdict(job(), site(RACKED), fluxion(load_format="rv1exec_force")) is None
    assert verdict(job(), site(RACKED, writer=SHORTHAND)) is None
    assert verdict(job(), site(RACKED), fluxion(load_file="graph.json")) is None
    assert "no graph" in verdict(job(), site(RACKED), fluxion(load_format="hwloc"))
    for load_format in ("hwloc", "jgf"):
        assert verdict(job(), PLAIN, fluxion(load_format=load_format)).startswith("Fluxion would not start")
    for policy in ("lonodex", "policy=low node_exclusive=true"):
        assert verdict(job_with(FLAT[:3], []), site(), fluxion(match_policy=policy)) is None
    assert verdict(job_with(FLAT[:3], []), site(), fluxion(policy="lonodex")) is None


@pytest.mark.parametrize(
    ("R", "paths", "setting", "note"),
    [
        (job(), RACKED, 'load-format = "rv1exec_force"', ""),
        (job(), RACKED, 'load-file = "other.json"', "from its load-file"),
        (job_with(FLAT[:3], []), FLAT, 'match-policy = "lonodex"', ""),
    ],
)
def test_validating_a_job_heeds_fluxions_settings(cli, tmp_path, monkeypatch, R, paths, setting, note):
    monkeypatch.chdir(tmp_path)
    rspec.dump(R, "job.json")
    rspec.dump(site(paths), "R")
    command, tables = ("validate", "--as", "job", "--inventory", "flux.toml", "job.json"), '[resource]\npath = "R"\n'
    (tmp_path / "flux.toml").write_text(tables)
    assert "Fluxion would kill" in cli(*command, status=1).out
    (tmp_path / "flux.toml").write_text(f"{tables}[sched-fluxion-resource]\n{setting}\n")
    out, err = cli(*command)
    assert "Fluxion would kill" not in out
    assert note in err


def test_validating_a_job_says_if_fluxion_would_not_start(cli, tmp_path):
    rspec.dump(site(writer="fluxion:jgf"), tmp_path / "R")
    rspec.dump(job(), tmp_path / "job.json")
    command = ("validate", "--as", "job", "--inventory", str(tmp_path / "R"), str(tmp_path / "job.json"))
    assert "Fluxion would not start" in cli(*command).err


@pytest.mark.parametrize("inventory", [site(writer="fluxion:jgf"), PLAIN.replace(scheduling={}), site([OAK1])])
def test_an_inventory_that_fluxion_refuses_is_not_green(inventory):
    assert verdict(job(), inventory).startswith("Fluxion would not start")


def jobspec(queue):
    return {"attributes": {"system": {"queue": queue}}}


@pytest.mark.parametrize(
    ("record", "queues", "words"),
    [
        ({"queue": "a"}, None, None),
        ({"queue": "v"}, {"a": {}, "v": {"parent": "a"}}, None),
        ({"queue": "default"}, {}, None),
        ({"jobspec": {}}, {}, None),
        ({"jobspec": {}}, {"default": {}}, None),
        ({}, {"a": {}}, None),
        ({"queue": "a", "jobspec": "{"}, {"a": {}}, None),
        ({"queue": "a"}, {}, 'its queue "a" is not configured; keep'),
        ({"jobspec": jobspec("a")}, {}, 'its queue "a" is not configured; keep'),
        ({"queue": "a"}, {"b": {}}, 'which has "b", so Fluxion would kill it; keep that queue'),
        ({"jobspec": {}}, {"a": {}}, "it was submitted to no queue"),
        ({"queue": "b", "jobspec": jobspec("a")}, {"b": {}}, 'it was submitted to "a", which is not configured'),
    ],
)
def test_fluxion_goes_by_the_queue_that_a_job_was_submitted_to(record, queues, words):
    found = verdict(job(), PLAIN, None if queues is None else {"queues": queues}, **record)
    assert found is None if words is None else words in found


def test_the_verdict_joins_a_problem_that_the_job_has_anyway():
    outside = job("5")
    assert verdict(outside, PLAIN).startswith("the inventory lacks rank0/core5 on oak1, so Fluxion would kill it; undo")
    assert f"on oak1. Fluxion would kill it: the inventory's graph lacks its {OAK1}/core5" in verdict(outside, site())
    assert findings(outside, PLAIN) == []


def test_jobs_that_hold_the_same_thing():
    memory = f"{OAK1}/memory0"
    inventory = site([*FLAT, memory])

    def with_memory(core):
        return job_with([ROOT, OAK1, FLAT[2 + core], memory], [FLAT[2 + core], memory], R=job([core]))

    def fates(*jobs):
        state = predicted([{"id": index, "R": R} for index, R in enumerate([job("0", "oak2"), *jobs])], inventory)
        assert [one.id for one in state.unadoptable] == [problem.job for problem in state.problems]
        assert all(", so Fluxion may kill it" in problem.message for problem in state.problems)
        return [(problem.job, problem.kind) for problem in state.problems]

    assert fates(with_memory(0), job("1")) == []
    assert fates(with_memory(0), with_memory(0)) == [(1, "overlap"), (2, "overlap")]
    assert fates(with_memory(0), with_memory(1)) == [(1, "overlap"), (2, "overlap")]
    assert fates(job_with(FLAT[:3], FLAT[1:3]), job("1")) == [(1, "overlap"), (2, "overlap")]


def test_a_job_that_is_killed_anyway_contests_nothing():
    doomed = job_with(FLAT[:3], FLAT[1:3], R=job(expiration=1e19))
    state = predicted([{"id": 1, "R": doomed}, {"id": 2, "R": job("1")}], site())
    assert [one.id for one in state.unadoptable] == [1]
    assert state.select(hosts="oak1").unadoptable == state.unadoptable
    assert state.select(hosts="oak2").unadoptable == []


def test_a_job_of_treepools_dies_under_fluxion():
    R = job().replace(scheduling={"writer": "TreePool", "children": [{"ranks": "0", "topo": {"cores": "0"}}]})
    assert verdict(R).startswith('its scheduling is by "TreePool"')


def test_the_graph_that_fluxion_builds_is_numbered_by_entry_of_r_lite():
    R = rspec.build("oak[1,3]", "0-1", ranks="0,2") | rspec.build("oak2", "4", "0", ranks="1")
    oak3 = f"{ROOT}/oak3"
    paths = [*FLAT[:4], oak3, f"{oak3}/core0", f"{oak3}/core1", OAK2, f"{OAK2}/core4", f"{OAK2}/gpu0"]
    given = GivenGraph(parsed_r(R.replace(scheduling={"graph": graph(paths)})).graph)
    built = BuiltGraph(parsed_r(R).resources)

    def facts(loaded, vertex):
        own = loaded.identity(vertex)
        edges = [loaded.has_edge(vertex, other) for other in range(len(paths))]
        numbers = (
            loaded.rank(vertex),
            loaded.unique_id(vertex),
            loaded.position(vertex),
            loaded.find(own.path, own.rank),
        )
        return own, numbers, edges, list(loaded.children(vertex))

    for vertex in range(len(paths)):
        assert facts(built, vertex) == facts(given, vertex)


def test_shorthand_goes_by_positions_in_an_inventory_that_was_cut():
    cut = site(labels=[0, 11, 12, 13, 1, 2, 3]).select(hosts="oak2")
    assert verdict(whole_oak2(1), cut) is None
    assert "cannot be filled in" in verdict(whole_oak2(), site().select(hosts="oak2"))


def test_an_unknown_scheduler_is_refused():
    assert rspec.recover([]).unadoptable is None
    with pytest.raises(rspec.Error, match='scheduler must be "fluxion" or None, not the string "slurm"'):
        rspec.recover([], scheduler="slurm")


class TestCommand:
    @pytest.fixture
    def recover(self, cli, tmp_path):
        rspec.dump(site(RACKED), tmp_path / "R")

        def run(tables, *options, status):
            (tmp_path / "flux.toml").write_text(f'[resource]\npath = "{tmp_path}/R"\n{tables}')
            records = json.dumps({"id": 1, "R": job().to_dict()})
            return cli("recover", "--config", tmp_path / "flux.toml", *options, stdin=records, status=status)

        return run

    def test_the_scheduler_is_named_or_inferred(self, recover):
        assert "Fluxion" not in recover("", status=0).out
        assert "Fluxion would kill 1 of 1 job" in recover("", "--scheduler=fluxion", status=1).out
        assert "job ƒ2: unadoptable: " in recover("[sched-fluxion-qmanager]\n", status=1).out
        recover("[sched-fluxion-qmanager]\n", "--scheduler=none", status=0)
        recover("[sched-fluxion-qmanager]\n", "--host=oak2", status=0)

    def test_it_says_what_it_could_not_check(self, recover, cli, tmp_path):
        assert "load-file, so whether" in recover('[sched-fluxion-resource]\nload-file = "x"\n', status=0).err
        rspec.dump(PLAIN, tmp_path / "plain")
        options = ["--scheduler=fluxion", "--inventory", tmp_path / "plain"]
        assert "--inventory has no graph" in recover('scheduling = "x"\n', *options, status=0).err
        notes = cli("recover", "--scheduler=fluxion", stdin=json.dumps({"id": 1, "R": job().to_dict()}))
        assert "there is no --config" in notes.err
        assert "there is no inventory" in notes.err
        assert "none of 1 job, as far as can be told" in notes.out

    @pytest.mark.parametrize(("named", "is_noted"), [({}, True), ({"queue": "a"}, False), ({"jobspec": {}}, False)])
    def test_a_queue_that_is_only_found_by_its_nodes_draws_a_note(self, cli, tmp_path, named, is_noted):
        (tmp_path / "flux.toml").write_text("[queues.a]\n[sched-fluxion-qmanager]\n")
        record = json.dumps({"id": 1, "R": job().replace(queue=None).to_dict(), **named})
        done = cli("recover", "--config", tmp_path / "flux.toml", stdin=record, status=int("jobspec" in named))
        assert ("nothing names the queue of 1 job" in done.err) == is_noted
