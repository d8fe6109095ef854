"""[modules]: which scheduler Flux loads, and Fluxion's settings as a module's args."""

import pytest

import rspec
from rspec._config.site import site_of
from rspec._versions import Versions

RESOURCE, QMANAGER = "sched-fluxion-resource", "sched-fluxion-qmanager"
NODES = {"config": [{"hosts": "oak[1-4]", "cores": "0-3"}]}


def findings(config, **releases):
    return [f"{each.rule} at {each.pointer}: {each.message}" for each in check(config, **releases)]


def check(config, **releases):
    return rspec.validate_config(config, **releases)[""].findings


def args(module, *words, **tables):
    return {"modules": {module: {"args": list(words)}}, **tables}


def alternatives(**names):
    return {"modules": {"alternatives": names}}


SCHED, FIRST = "at /modules/alternatives/sched:", f"at /modules/{RESOURCE}/args/0:"
FAULTY = [
    (alternatives(sched="sched-fluxion"), f'module-unknown {SCHED} no module "sched-fluxion" provides "sched"'),
    (alternatives(sched=RESOURCE), f"module-unknown {SCHED} no module"),
    (alternatives(shed="sched-simple"), 'module-unknown at /modules/alternatives/shed: there is no service "shed"'),
    ({"modules": {"job-manger": {}}}, 'module-unknown at /modules/job-manger: there is no module "job-manger"; did'),
    ({"modules": {"cron": {"after": ["restore", "kvss"]}}}, "module-unknown at /modules/cron/after/1: there is no"),
    ({"modules": {QMANAGER: {"disabled": True}}}, "scheduler-conflict at /modules: Flux would load both sched-simple"),
    (args(RESOURCE, "match-policy=lonodes"), f'value-invalid {FIRST} "lonodes" is not a match policy'),
    (args(RESOURCE, "match-polcy=low"), f'setting-unknown {FIRST} "match-polcy" is unknown; did you mean'),
    (args(RESOURCE, "match-format=rv2"), f"setting-ignored {FIRST}"),
    (args(RESOURCE, "match-format=jgf"), f'value-invalid {FIRST} with "jgf", Fluxion does not give jobs an R'),
    (args(RESOURCE, "lonodex"), f'value-invalid {FIRST} "lonodex" is not of the form NAME=VALUE'),
    (args(RESOURCE, "match-policy=policy=low node_centric=true"), f'setting-unknown {FIRST} "node_centric"'),
    (args(RESOURCE, "policy=low", "match-policy=low"), f"value-invalid at /modules/{RESOURCE}/args/1: match-policy"),
    ({RESOURCE: {"policy": "low", "match-policy": "low"}}, f"value-invalid at /{RESOURCE}/match-policy: match-policy"),
    (args(RESOURCE, "match-policy=low", **{RESOURCE: {"match-policy": "x"}}), f"value-invalid at /{RESOURCE}/"),
    (args("feasibility", "match-policy=x"), "value-invalid at /modules/feasibility/args/0"),
    ({"sched-fluxion-feasibility": {"prune-filters": "ALL"}}, "value-invalid at /sched-fluxion-feasibility/prune"),
    (args("sched", "queue-params=queue-depth=0"), "value-invalid at /modules/sched/args/0: queue-depth must be"),
    (args(QMANAGER, "queue-policy-per-queue=a:easy", queues={"a": {}}), "queue-undefined at /modules/"),
    (args(QMANAGER, "queues=b", queues={"a": {}}), f"value-invalid at /modules/{QMANAGER}/args/0: this list replaces"),
]


@pytest.mark.parametrize(("config", "start"), FAULTY, ids=range(len(FAULTY)))
def test_one_fault(config, start):
    (found,) = findings(config)
    assert found.startswith(start)


@pytest.mark.parametrize(
    "config",
    [
        alternatives(sched=QMANAGER),
        alternatives(**{"sched": "sched-backfill", "content-backing": "content-files"}),
        args(RESOURCE, "match-format=rv1 match-policy=low", "reserve-vtx-vec=100"),
        args(QMANAGER, "queues=a", "queue-policy-per-queue=a:easy", queues={"a": {}}),
        {"modules": {"alternatives": {"sched": "sched-simple"}, "sched": {"args": ["queue-depth=8"]}}},
        {"modules": {RESOURCE: {"disabled": True}}},
    ],
)
def test_sound(config):
    assert findings(config) == []


def test_a_misnamed_scheduler_leaves_fluxions_checks_on():
    config = {**alternatives(sched="fluxion"), RESOURCE: {"match-policy": "lonodes"}}
    assert {finding.rule for finding in check(config)} == {"module-unknown", "value-invalid"}


@pytest.mark.parametrize(
    ("modules", "flux_core", "name"),
    [
        ({"alternatives": {"sched": "sched-simple"}}, None, "other"),
        ({"alternatives": {"sched": "sched-simple"}}, "0.78", None),
        ({"alternatives": {"feasibility": "sched-simple"}}, None, "other"),
        ({"alternatives": {"sched": "our-own"}}, None, "other"),
        ({"sched-simple": {"priority": 1000}}, None, "other"),
        ({RESOURCE: {"disabled": True}}, None, "other"),
        ({RESOURCE: {"args": []}}, None, "fluxion"),
        ({"cron": {"args": []}}, None, None),
    ],
)
def test_which_scheduler_is_loaded(modules, flux_core, name):
    assert site_of({"modules": modules}, versions=Versions.parse(flux_core)).scheduler.name == name


def test_an_older_flux_must_be_told_of_feasibility_too():
    assert findings(alternatives(sched="sched-simple"), flux_core="0.84", fluxion="0.50") == []
    assert findings(alternatives(sched="sched-simple"), flux_core="0.83") == []
    (found,) = check(alternatives(sched="sched-simple"), flux_core="0.83", fluxion="0.49")
    assert found.rule == "scheduler-conflict"
    both = alternatives(sched="sched-simple", feasibility="sched-simple")
    assert findings(both, flux_core="0.83", fluxion="0.49") == []
    (found,) = findings(alternatives(sched="sched-fifo"), flux_core="0.83")
    assert found.endswith('the module "sched-fifo" needs flux-core 0.84 or later, and the site runs 0.83')


def test_an_argument_overrides_the_table_unless_fluxion_ignores_it():
    def match_format(word):
        return site_of(args(RESOURCE, word, **{RESOURCE: {"match-format": "rv1"}})).scheduler.match_format

    assert (match_format("match-format=rv1_nosched"), match_format("match-format=rv2")) == ("rv1_nosched", "rv1")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f'\n[{RESOURCE}]\nmatch-format = "rv1"\n'),
        (f'[{RESOURCE}]\nmatch-format = "rv1_nosched"  # why\n', f'[{RESOURCE}]\nmatch-format = "rv1"  # why\n'),
        (
            f'[modules.{RESOURCE}]\nargs = ["policy=low", "match-format=rv1_nosched"]\n',
            f'[modules.{RESOURCE}]\nargs = ["policy=low", "match-format=rv1"]\n',
        ),
    ],
)
def test_match_format_is_fixed_where_it_counts(before, after, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rspec.dump(rspec.add_topology({"resource": NODES}, groups={"rack": 2}), "R.json")
    head = '[resource]\npath = "R.json"\n'
    (tmp_path / "flux.toml").write_text(head + before)
    cli("validate", "--strict", "--fix", "flux.toml")
    assert (tmp_path / "flux.toml").read_text() == head + after
