"""`rspec validate` on a site, and on an R in a role."""

import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, ROOT, json_lines, plain

import rspec

SITES = json_lines(DATA / "sites.jsonl") + json_lines(DATA / "tables.jsonl")
MAP = ("--path-map", "/etc/flux/system=.")
ENTRIES = [{"hosts": "oak[1-4]", "cores": "0-3"}]
BOOTSTRAP = {"curve_cert": "c", "default_bind": "tcp://eth0:1", "default_connect": "tcp://%h:1"}


def faults(config):
    return [(finding.rule, finding.pointer) for finding in rspec.validate_config(config)[""].findings]


@pytest.fixture
def site(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "site", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("case", SITES, ids=lambda case: case["name"])
def test_a_site_that_real_flux_has_judged(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case["files"].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    reports = rspec.validate_config(case["config"])
    found = [finding for report in reports.values() for finding in report.findings]
    is_ok = all(reports.values())
    holds = {"error": not is_ok, "finding": found, "clean": not found, "loads": is_ok, "either": True}
    assert holds[case["verdict"]], found
    assert set(reports) <= set(case["files"])
    assert all(finding.line and finding.column for finding in found)
    if is_ok and case.get("inventory"):
        assert plain(rspec.from_config(case["config"]).to_dict()) == plain({"execution": case["inventory"]})


class TestCommand:
    def test_each_fault_is_in_the_file_to_edit(self, cli, site):
        assert cli("validate", "--strict", "conf.d", *MAP).err == "rspec: 4 files checked: valid\n"
        edit(site / "conf.d" / "queues.toml", '"8h"', '"8 hours"')
        edit(site / "graph.json", '"debug"', '"dbg"')
        (site / "conf.d" / "z.toml").write_text('\n[resource]\nexclude = "admin1"\n')
        out = cli("validate", "conf.d", *MAP, status=1).out
        assert re.findall(r"^(\S+): \w+ ([\w-]+)", out, re.MULTILINE) == [
            ("conf.d/queues.toml:3:26", "value-invalid"),
            ("conf.d/z.toml:3:11", "exclude-unknown"),
        ]
        assert '  | exclude = "admin1"\n' in out
        (site / "conf.d" / "z.toml").unlink()
        files = json.loads(cli("validate", "--format", "json", "conf.d", *MAP, status=1).out)["files"]
        assert [finding["rule"] for finding in files[-1]["findings"]] == [
            "graph-lacks-property",
            "graph-extra-property",
        ]
        assert files[-1]["path"] == "graph.json"

    @pytest.mark.parametrize(("hosts", "is_lost"), [("oak[1-4]", False), ("oak[3-4]", True)])
    def test_entries_of_two_files_do_not_add_up(self, cli, tmp_path, hosts, is_lost):
        for name, text in {"a.toml": "oak[1-2]", "b.toml": hosts}.items():
            (tmp_path / name).write_text(f'[[resource.config]]\nhosts = "{text}"\ncores = "0"\n')
        assert ("b.toml:1:12: warning setting-ignored" in cli("validate", tmp_path).out) == is_lost

    def test_one_edit_has_one_finding_however_many_hosts_it_moves(self, cli, site):
        edit(site / "conf.d" / "bootstrap.toml", "elm[1-4]", "elm[0-4]")
        edit(site / "conf.d" / "resource.toml", "elm[1-", "elm[0-")
        edit(site / "conf.d" / "resource.toml", '"0-1"', '"0-2"')
        assert re.findall(r"warning \S+ ([^;]*)", cli("validate", "conf.d", *MAP).out) == [
            "the graph has no node vertex for elm0",
            "the graph lacks core2 of elm[1-4]",
            "elm[1-4] have ranks 1-4 in the graph, but ranks 2-5 in Flux",
        ]

    def test_a_file_may_stand_for_its_folder(self, cli, site):
        changed = ("conf.d/queues.toml", "conf.d/resource.toml")
        assert "4 files checked: valid" in cli("validate", "--conf-d", *changed, *MAP).err
        assert "without the files beside it" in cli("validate", *changed, *MAP).err

    def test_what_cannot_be_checked(self, cli, site):
        assert "No such file" in cli("validate", "absent.toml", status=2).err
        assert "OLD=NEW" in cli("validate", "conf.d", "--path-map", ".", status=2).err
        assert "are for R" in cli("validate", "--as", "job", "conf.d", status=2).err
        assert "whole R" in cli("validate", "--as", "job", "--scheduling", "graph.json", status=2).err

    def test_a_graph_against_a_configuration_or_an_r(self, cli, site):
        cli("validate", "--strict", "--scheduling", "graph.json", "--inventory", "conf.d", *MAP)
        cli("validate", "--strict", "--as", "inventory", "graph.json")
        rspec.dump(rspec.from_config("conf.d", {"/etc/flux/system": "."}).without_graph(), "R")
        assert "no node vertex for admin" in cli("validate", "--scheduling", "graph.json", "--inventory", "R").out

    @pytest.mark.parametrize("inventory", ["graph.json", "conf.d"])
    def test_a_job_against_a_graph_or_a_configuration(self, cli, site, inventory):
        job = rspec.build("elm1", "0", ranks="1", starttime=1, expiration=100)
        arguments = ("validate", "--inventory", inventory, *MAP)
        cli(*arguments, "--strict", stdin=rspec.dumps(job))
        assert "job-needs-graph" in cli(*arguments, "--as", "job", stdin=rspec.dumps(job), status=1).out

    def test_what_flux_cannot_load_is_an_error_in_a_site(self, cli, site):
        (site / "graph.json").write_text((site / "graph.json").read_text(), encoding="utf-8-sig")
        assert "warning byte-order-mark" in cli("validate", "--scheduling", "graph.json").out
        assert "error byte-order-mark" in cli("validate", "conf.d", *MAP, status=1).out

    def test_the_hooks_take_a_sites_files(self):
        hooks = re.findall(r"id: (\S+).*?files: (\S+)", (ROOT / ".pre-commit-hooks.yaml").read_text(), re.DOTALL)
        names = ["R", "a/R", "a.R.json", "plot.R", "a/graph.json", "a/conf.d/b.toml", "flux.toml", "pyproject.toml"]
        taken = {hook: [name for name in names if re.search(pattern, name)] for hook, pattern in hooks}
        assert taken == {
            "rspec-validate": ["R", "a/R", "a.R.json"],
            "rspec-validate-graph": ["a/graph.json"],
            "rspec-validate-site": ["a/conf.d/b.toml", "flux.toml"],
            "rspec-fmt": ["R", "a/R", "a.R.json"],
        }


def test_a_bare_value_in_the_library():
    graph = rspec.load_scheduling(ROOT / "examples" / "site" / "graph.json")
    assert rspec.validate(graph, role="inventory").findings == ()
    assert [finding.rule for finding in rspec.validate(graph.to_dict()).findings] == ["not-r"]
    smaller = rspec.from_scheduling(graph).select(ranks="1-3")
    (extra,) = rspec.validate(graph.to_dict(), scheduling=True, inventory=smaller).findings
    assert (extra.rule, extra.pointer) == ("graph-extra-host", "/graph/nodes/12")
    assert rspec.validate(rspec.build("elm9", "0"), inventory=graph).findings[0].rule == "outside-inventory"
    with pytest.raises(rspec.Error, match="role must be"):
        rspec.validate(graph, role="cluster")


@pytest.mark.parametrize(
    ("match_format", "offset", "node_id", "loses_jobs"),
    [
        ("rv1_nosched", 9, 1, False),
        ("rv1_nosched", 0, 0, True),
        ("rv1_shorthand", 0, 0, False),
        ("rv1_shorthand", 9, 1, True),
        ("rv1", 9, 0, False),
    ],
)
def test_a_flat_graph_can_lose_jobs_too(tmp_path, match_format, offset, node_id, loses_jobs):
    vertices = [("cluster", "/c0", {}), ("node", "/c0/oak1", {"name": "oak1", "id": node_id, "rank": 0})]
    vertices.append(("core", "/c0/oak1/core0", {"id": 0, "rank": 0}))
    nodes = [
        {"id": str(offset + index), "metadata": {"type": kind, "paths": {"containment": path}, **more}}
        for index, (kind, path, more) in enumerate(vertices)
    ]
    edges = [{"source": str(offset + index), "target": str(offset + index + 1)} for index in range(2)]
    (tmp_path / "graph").write_text(json.dumps({"graph": {"nodes": nodes, "edges": edges}}))
    resource = {"config": [{"hosts": "oak1", "cores": "0"}], "scheduling": str(tmp_path / "graph")}
    found = faults({"resource": resource, "sched-fluxion-resource": {"match-format": match_format}})
    assert [rule for rule, _ in found] == ["match-format-loses-jobs"] * loses_jobs


@pytest.mark.parametrize(("kind", "rules"), [("ssd", []), ("memory", ["graph-down"])])
def test_only_storage_may_wait_to_be_brought_up(kind, rules):
    R = rspec.add_topology(rspec.build("oak1", "0")).to_dict()
    graph, metadata = R["scheduling"]["graph"], {"type": kind, "id": 0, "size": 8, "status": 1}
    graph["nodes"].append({"id": "3", "metadata": {**metadata, "paths": {"containment": f"/cluster0/{kind}0"}}})
    graph["edges"].append({"source": "0", "target": "3"})
    assert [finding.rule for finding in rspec.validate(R, role="inventory").findings] == rules


@pytest.mark.parametrize(("children", "starts"), [({}, False), ({"core": ""}, False), ({"gpu": "0"}, True)])
def test_a_rank_of_an_inventory_must_have_something(tmp_path, children, starts):
    entries = [{"rank": "0", "children": children}, {"rank": "1", "children": {"core": "0"}}]
    R = {"version": 1, "execution": {"R_lite": entries, "nodelist": ["oak[1-2]"]}}
    (tmp_path / "R").write_text(json.dumps(R))
    reports = rspec.validate_config({"resource": {"path": str(tmp_path / "R"), "exclude": "0"}})
    assert rspec.validate(R).ok
    assert rspec.validate(R, role="inventory").ok == all(reports.values()) == starts


def test_treepool_blames_the_exclusion(tmp_path):
    (tmp_path / "tree").write_text('{"writer": "TreePool", "children": [{"ranks": "1-3", "topo": {"cores": "0-3"}}]}')
    resource = {"config": ENTRIES, "scheduling": str(tmp_path / "tree")}
    config = {"modules": {"alternatives": {"sched": "sched-simple"}}}
    assert faults({**config, "resource": {**resource, "exclude": "oak1"}}) == [
        ("topology-rank-gap", "/resource/exclude")
    ]
    assert all(
        not report.findings
        for report in rspec.validate_config({**config, "resource": {**resource, "exclude": "oak4"}}).values()
    )


@pytest.mark.parametrize(
    ("hosts", "more", "pointer"),
    [
        ([{"host": "oak[1-4]"}, {"host": "oak[3-4]", "parent": "oak2"}], {}, None),
        ([{"host": "oak[1-4]", "parent": "oak1"}], {}, "/hosts/0/parent"),
        ([{"host": "oak1", "parent": "oak2"}, {"host": "oak[2-4]"}], {}, "/hosts/0/parent"),
        ([{"host": "oak[1-4]"}, {"host": "oak2", "bind": "eth0"}], {}, "/hosts/1/bind"),
        ([{"host": "oak[1-4]"}], {"default_connect": "tcp://%h:*"}, "/default_connect"),
        ([{"host": "oak1", "bind": "ipc://a"}, {"host": "oak[2-4]"}], {"default_bind": None}, None),
        (
            [{"host": "oak1", "bind": "ipc://a"}, {"host": "oak[2-4]"}, {"host": "oak3", "parent": "oak2"}],
            {"default_bind": None},
            "/hosts",
        ),
        ([{"host": "oak[1-4]"}], {"curve_cert": None}, ""),
        ([], {}, "/hosts"),
    ],
)
def test_bootstrap(hosts, more, pointer):
    table = {key: value for key, value in {**BOOTSTRAP, "hosts": hosts, **more}.items() if value is not None}
    found = faults({"resource": {"config": ENTRIES}, "bootstrap": table})
    assert [place for _, place in found] == ([] if pointer is None else [f"/bootstrap{pointer}"])


def test_brokers_in_a_circle():
    hosts = [{"host": "oak1"}, {"host": "oak2", "parent": "oak3"}, {"host": "oak3", "parent": "oak2"}]
    hosts.append({"host": "oak4", "parent": "oak2"})
    found = faults({"bootstrap": {**BOOTSTRAP, "hosts": hosts}})
    assert [place for _, place in found] == ["/bootstrap/hosts/1/parent", "/bootstrap/hosts/2/parent"]


@pytest.mark.parametrize(
    ("table", "settings", "rule"),
    [
        ("resource", {"match-policy": "policy=low stop_on_1_matches=true"}, None),
        ("resource", {"match-policy": "policy=low set_stop_on_1_matches=true"}, "value-invalid"),
        ("resource", {"match-policy": "node_exclusive=true"}, "value-invalid"),
        ("resource", {"match-format": "rv2"}, "setting-ignored"),
        ("resource", {"match-format": "rlite"}, "value-invalid"),
        ("resource", {"load-format": "jgf"}, "value-invalid"),
        ("resource", {"load-format": "hwloc"}, "value-invalid"),
        ("resource", {"prune-filters": "ALL:core, rack:node"}, None),
        ("resource", {"prune-filters": "ALL:core,"}, "value-invalid"),
        ("resource", {"subsystems": "containment,power"}, "value-invalid"),
        ("resource", {"reserve-vtx-vec": "1000"}, None),
        ("qmanager", {"queue-policy-per-queue": "batch:easy "}, None),
        ("qmanager", {"queue-policy-per-queue": " batch:easy"}, "value-invalid"),
        ("qmanager", {"queue-policy-per-queue": "batch:easy batch:fcfs"}, "value-invalid"),
        ("qmanager", {"queue-policy-per-queue": "fast:easy"}, "queue-virtual"),
        ("qmanager", {"queue-policy-per-queue": "batch:quick"}, "setting-ignored"),
        ("qmanager", {"queue-params": "queue-depth=8,max-queue-depth=9"}, None),
        ("qmanager", {"queue-params": {"queue-depth": "8"}}, "type-invalid"),
        ("qmanager", {"queue-params": {"depth": 8}}, "setting-ignored"),
        ("qmanager", {"queue-params-per-queue": "batch:queue-depth=0"}, "value-invalid"),
        ("qmanager", {"policy-params": {"reservation-depth": 0}}, "setting-ignored"),
        ("qmanager", {"policy-params": {"reservation-depth": 0}, "queue-policy": "hybrid"}, "value-invalid"),
    ],
    ids=str,
)
def test_fluxions_tables(table, settings, rule):
    config = {"resource": {"config": ENTRIES}, "queues": {"batch": {}, "fast": {"parent": "batch"}}}
    config[f"sched-fluxion-{table}"] = settings
    assert [found for found, _ in faults(config)] == [rule] * bool(rule)
    assert faults({**config, "modules": {"alternatives": {"sched": "sched-simple"}}}) == []


@pytest.mark.parametrize(
    ("general", "own", "conflicts"),
    [
        ({"duration": "30m"}, {}, 1),
        ({"duration": "30m"}, {"duration": "0"}, 0),
        ({"duration": "3600000ms"}, {}, 0),
        ({"job-size": {"max": {"nnodes": 1}}}, {"job-size": {"min": {"nnodes": 2}}}, 1),
        ({"job-size": {"max": {"nnodes": 1}}}, {"job-size": {"min": {"nnodes": 2}, "max": {"nnodes": -1}}}, 0),
        ({}, {"job-size": {"min": {"ncores": 16}, "max": {"ngpus": 0}}}, 0),
        ({}, {"job-size": {"min": {"ncores": 17}}}, 1),
        ({}, {"job-size": {"max": {"ncores": 0}}}, 1),
    ],
)
def test_limits_are_inherited(general, own, conflicts):
    config = {
        "resource": {"config": ENTRIES},
        "policy": {"limits": general, "jobspec": {"defaults": {"system": {"duration": "1h"}}}},
        "queues": {"batch": {"policy": {"limits": own}}, "fast": {"parent": "batch"}},
    }
    assert [rule for rule, _ in faults(config)] == ["policy-conflict"] * conflicts


def test_one_fault_has_one_finding():
    queues = {"a": {"require": ["a"]}, "b": {}}
    assert faults({"resource": {"config": ENTRIES}, "queues": queues}) == [("setting-unknown", "/queues/a/require")]
    assert faults({"resource": {"config": [{"host": "oak1", "cores": "0"}]}}) == [
        ("setting-unknown", "/resource/config/0/host")
    ]
    assert faults({"exclude": "0", "resource": {}, "other": {"exclude": "0"}}) == [("key-misplaced", "/exclude")]


def _places(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(item, (*path, key))


WHOLE = {
    "resource": {"config": [{**ENTRIES[0], "properties": ["a"]}], "exclude": "oak1", "verify": {"gpu": "ignore"}},
    "bootstrap": {**BOOTSTRAP, "hosts": [{"host": "oak1", "bind": "ipc://a"}, {"host": "oak[2-4]", "parent": "oak1"}]},
    "queues": {"a": {"requires": ["a"], "policy": {"limits": {"duration": "1h"}}}, "b": {"parent": "a"}},
    "policy": {
        "jobspec": {"defaults": {"system": {"queue": "b", "duration": "1m"}}},
        "limits": {"job-size": {"min": {"nnodes": 1}}},
    },
    "sched-fluxion-resource": {"match-policy": "low", "match-format": "rv1", "subsystems": "containment"},
    "sched-fluxion-qmanager": {
        "queue-params": {"queue-depth": 1},
        "policy-params": "reservation-depth=1",
        "queue-params-per-queue": "a:queue-depth=1",
    },
    "modules": {"alternatives": {"sched": "sched-fluxion-qmanager"}},
}
_words = st.sampled_from(
    ["", "a", "0", "oak[", "a\ud800", "hosts", "path", "parent", "=", "9" * 5000, "oak[0-4000000000]"]
)
_junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_words | st.integers(), inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(list(_places(WHOLE))[1:]), _junk)
def test_any_value_anywhere_is_a_finding_at_worst(path, value):
    config = holder = json.loads(json.dumps(WHOLE))
    assert faults(config) == []
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = value
    report = rspec.validate_config(config)[""]
    assert all(finding.message.isprintable() for finding in report.findings)
    try:
        rspec.Recovery(rspec.from_config(config), config)
    except rspec.Error as error:
        assert str(error)  # noqa: PT017
        assert not report.ok or "neither" in str(error)  # noqa: PT017
