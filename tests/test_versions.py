"""What differs by release. Each case is on both sides of the release that brought the difference."""

import copy
import json
import pickle
import re

import pytest
from support import ROOT

import rspec
from rspec._versions import CORE, Feature

RESOURCE = "sched-fluxion-resource"
BARE = rspec.build("oak[1-4]", "0-3", properties={"batch": "0-3"})
FLAT, RACKS = rspec.add_topology(BARE), rspec.add_topology(BARE, groups={"rack": 2})


@pytest.fixture
def site(tmp_path):
    def config(R, **tables):
        (tmp_path / "R.json").write_text(json.dumps(R if isinstance(R, dict) else R.to_dict()))
        return {"resource": {"path": str(tmp_path / "R.json")}, RESOURCE: {"match-format": "rv1"}, **tables}

    return config


def rules(config, **releases):
    return [each.rule for report in rspec.validate_config(config, **releases).values() for each in report.findings]


def job_on(inventory, rank=1):
    return inventory.allocate(inventory.select(ranks=str(rank))).replace(starttime=1e9, expiration=2e9).to_dict()


def killed(R, inventory, fluxion):
    state = rspec.recover([{"id": 1, "R": R}], inventory, scheduler="fluxion", fluxion=fluxion)
    assert bool(state.problems) == bool(state.unadoptable)
    return state.problems[0].message if state.problems else None


def with_writer(R, writer):
    return {**R, "scheduling": {**R["scheduling"], "writer": writer}}


@pytest.mark.parametrize(
    ("table", "before", "old_rules", "first", "new_rules"),
    [
        ({"match-policy": "lonodes"}, "0.41", ["setting-ignored"], "0.42", ["value-invalid"]),
        ({"match-policy": "policy=low"}, "0.41", ["setting-ignored"], "0.42", []),
        ({"traverser": "flexible"}, "0.47", ["setting-unknown"], "0.48", []),
        ({"load-format": "rv1exec_force"}, "0.48", ["setting-ignored"], "0.49", []),
        ({"match-format": "jgf_shorthand"}, "0.48", ["setting-ignored"], "0.49", ["value-invalid"]),
        ({"match-format": "rv1_shorthand"}, "0.49", ["setting-ignored"], "0.50", []),
    ],
)
def test_fluxions_options(table, before, old_rules, first, new_rules):
    assert rules({RESOURCE: table}, fluxion=before) == old_rules
    assert rules({RESOURCE: table}, fluxion=first) == rules({RESOURCE: table}) == new_rules


def test_a_format_that_the_release_lacks_leaves_jobs_without_graphs(site):
    config = site(RACKS, **{RESOURCE: {"match-format": "rv1_shorthand"}})
    assert rules(config, fluxion="0.47") == ["match-format-loses-jobs", "setting-ignored"]
    assert rules(config, fluxion="0.50") == []


def test_virtual_queues_are_in_no_release():
    config = {"queues": {"batch": {}, "fast": {"parent": "batch"}}}
    assert rules(config, flux_core="0.88.0", fluxion="0.54.0") == ["setting-unknown"]
    assert rules(config, flux_core="0.88.0-59-g4a5e79f56", fluxion="0.54.0") == ["fluxion-too-old"]
    assert rules(config, flux_core="0.88.0-59-g4a5e79f56", fluxion="0.54.0-8-gfd257f71") == []


@pytest.mark.parametrize(
    ("writer", "rule"), [("fluxion:jgf", "writer-unloadable"), ("fluxion:jgf_shorthand", "graph-unread")]
)
def test_the_inventorys_writer_was_once_ignored(writer, rule, site):
    R = with_writer(RACKS.to_dict(), writer)
    assert (rules(site(R), fluxion="0.49"), rules(site(R), fluxion="0.50")) == ([], [rule])
    assert killed(job_on(RACKS), R, "0.49") is None
    assert killed(job_on(RACKS), R, "0.50")


def test_storage_nodes(site):
    R = FLAT.to_dict()
    next(each for each in R["scheduling"]["graph"]["nodes"] if each["metadata"]["type"] == "node")["metadata"].update(
        type="storage_node"
    )
    assert (rules(site(R), fluxion="0.49"), rules(site(R), fluxion="0.50")) == (["fluxion-too-old"], [])


@pytest.mark.parametrize(
    ("R", "housekeeping", "fluxion", "expected"),
    [
        (RACKS, {"release-after": "1m"}, "0.47", ["fluxion-too-old"]),
        (RACKS, {"release-after": "1m"}, "0.48", []),
        (RACKS, {}, "0.47", []),
        (FLAT, {"release-after": "1m"}, "0.47", []),
    ],
)
def test_partial_release_across_racks(R, housekeeping, fluxion, expected, site):
    tables = {"job-manager": {"housekeeping": {"command": ["true"], **housekeeping}}}
    assert rules(site(R, **tables), fluxion=fluxion) == expected


def test_treepool(site):
    config = site(rspec.add_topology(BARE, writer="treepool"), modules={"alternatives": {"sched": "sched-simple"}})
    del config[RESOURCE]
    assert rules(config, flux_core="0.87") == []
    assert rules(config, flux_core="0.86") == ["setting-ignored"]
    assert "scheduler-unnamed" in rules(config, flux_core="0.78")


def as_fluxion_builds(R):
    data = rspec.add_topology(R).to_dict()
    for vertex in data["scheduling"]["graph"]["nodes"]:
        if vertex["metadata"]["type"] == "node":
            vertex["metadata"]["basename"] = "oak"
    return rspec.from_dict(data)


@pytest.mark.parametrize(
    ("old", "base"), [(RACKS, RACKS), (as_fluxion_builds(BARE), BARE)], ids=["a graph", "built from R_lite"]
)
def test_a_change_of_properties_once_killed_jobs_with_graphs(old, base):
    new = base.with_properties({"big": "1"})
    assert killed(job_on(old), base, "0.52") is None
    assert 'oak2 gains "big", and before Fluxion 0.53' in killed(job_on(old), new, "0.52")
    assert 'oak2 loses "big"' in killed(job_on(old.with_properties({"big": "1"})), base, "0.52")
    assert killed(job_on(old), new, "0.53") is None
    assert killed(job_on(old, rank=2), new, "0.52") is None


def test_a_job_with_no_graph_survives_a_change_of_properties():
    assert killed(job_on(BARE), FLAT.with_properties({"big": "1"}), "0.41") is None


def test_a_job_that_names_fluxion_as_its_writer():
    R = with_writer(job_on(RACKS), "fluxion:jgf")
    assert [bool(killed(R, RACKS, each)) for each in ("0.49", "0.50", "0.52", "0.53")] == [False, True, True, False]


def test_a_job_once_needed_both_times():
    R = job_on(BARE)
    del R["execution"]["starttime"]
    assert "no start time needs Fluxion 0.43 or later" in killed(R, BARE, "0.42")
    assert killed(R, BARE, "0.43") is None


def test_a_site_carries_its_releases_into_a_prediction(site):
    old = rspec.load_site(site(RACKS.with_properties({"big": "1"})), fluxion="0.47")
    for each in (old, copy.copy(old), pickle.loads(pickle.dumps(old))):
        assert rspec.recover([{"id": 1, "R": job_on(RACKS)}], config=each, scheduler="fluxion").unadoptable


def test_the_manual_has_a_row_for_each_release_of_the_table():
    page = (ROOT / "docs" / "versions.md").read_text(encoding="utf-8")
    of_core, of_fluxion = page.split("\n## flux-core\n")[1].split("\n## Fluxion\n")
    for release in (value for name, value in vars(Feature).items() if name.isupper()):
        rows = re.findall(r"^\| (.*?) \|", of_core if release.project == CORE else of_fluxion, re.MULTILINE)
        assert {release.number, f"After 0.{release.minor - 1}"} & set(rows), release
