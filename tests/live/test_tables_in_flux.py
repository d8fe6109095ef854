"""What the rules that span tables say of real Flux, on a flat site and on one with racks."""

import json

import pytest
from cluster import HOSTS, Cluster
from support import ROOT, needs_flux, plain

import rspec
from rspec._config.overlay import inner_ranks
from rspec._ids import ranges

pytestmark = needs_flux

ENTRIES = [{"hosts": HOSTS, "cores": "0-3"}, {"hosts": "oak[2-3]", "properties": ["fast"]}]


@pytest.fixture
def boot(tmp_path, flux_environment):
    cluster = Cluster(tmp_path, flux_environment)

    def booted(config, hosts=HOSTS):
        (tmp_path / "config.json").write_text(json.dumps(config))
        cluster.boot(rspec.Hostlist(hosts))
        cluster.flux("queue", "start", "--all")
        return cluster

    yield booted
    cluster.stop()


@pytest.mark.parametrize("has_racks", [False, True], ids=["flat", "racks"])
def test_settings_that_flux_takes_and_does_not_act_on(has_racks, boot, tmp_path):
    config = {
        "resource": {"config": ENTRIES, "noverify": True},
        "queues": {"fast": {"requires": ["fast"]}, "slow": {"requires": ["^fast"]}},
        "policy": {"limits": {"job-size": {"max": {"nnodes": 1}}}, "access": {"allow-user": ["nobody"]}},
        "ingest": {"frobnicator": {"plugins": ["defaults"]}},
        "job-manager": {"prolog": {"command": ["false"]}},
    }
    if has_racks:
        R = rspec.add_topology(rspec.from_config(config), groups={"rack": 2})
        (tmp_path / "graph.json").write_text(json.dumps(R.to_dict()["scheduling"]))
        config["resource"]["scheduling"] = str(tmp_path / "graph.json")
        config["sched-fluxion-resource"] = {"match-format": "rv1"}
    rules = {finding.rule for finding in rspec.validate_config(config)[""].findings}
    assert rules == {"limit-bypassed", "plugin-missing", "queue-unconstrained", "setting-ignored"}

    cluster = boot(config)
    assert cluster.run("submit", "-q", "fast", "-N2", "true").returncode
    job = cluster.submit("-q", "fast", "-n16")
    assert str(cluster.R(job).nodelist) == HOSTS
    assert "prolog-start" not in cluster.events(job)


@pytest.mark.parametrize("topo", ["kary:2", "binomial", "mincrit:4"])
def test_the_inner_brokers_of_a_tree(topo, boot):
    cluster = boot({"tbon": {"topo": topo}}, "oak[0-6]")
    counts = cluster.flux("exec", "--label-io", "flux", "getattr", "tbon.descendants").splitlines()
    inner = [int(rank) for rank, count in (line.split(":") for line in counts) if int(count)]
    assert inner_ranks(topo, 7) == ranges.from_ids(inner)


@pytest.mark.parametrize(
    "table", [{"cores-per-node": 3, "gpus-per-node": 1}, {"hwloc-xml-path": str(ROOT / "examples/new-site/gpu.xml")}]
)
def test_fake_resources(table, boot):
    config = {"fake-resources": {"nnodes": 12, "host-prefix": "r1", **table}, "resource": {"exclude": "r10"}}
    cluster = boot(config, "oak0")
    site = rspec.load_site(config)
    assert plain(json.loads(cluster.flux("kvs", "get", "resource.R"))) == plain(site.inventory)
    assert cluster.flux("resource", "status", "-s", "exclude", "-no", "{ranks}").strip() == str(site.excluded)
