"""What show says of a configuration."""

import tomlkit

import rspec

RESOURCE = {
    "config": [{"hosts": "elm[1-6]", "cores": "0-3"}, {"hosts": "elm[5-6]", "gpus": "0", "properties": ["gpu"]}],
    "exclude": "elm1",
}
POLICY = {
    "jobspec": {"defaults": {"system": {"queue": "batch", "duration": "30m"}}},
    "limits": {"duration": "8h", "job-size": {"max": {"nnodes": 2}}},
}
QUEUES = {
    "batch": {"requires": ["^gpu"]},
    "gpu": {
        "requires": ["gpu"],
        "policy": {"limits": {"duration": "0", "job-size": {"min": {"ngpus": 1}, "max": {"nnodes": -1}}}},
    },
    "quick": {"parent": "batch", "policy": {"limits": {"duration": "1h", "job-size": {"min": {"nnodes": 1}}}}},
}


def shown(cli, tmp_path, **tables):
    (tmp_path / "flux.toml").write_text(tomlkit.dumps({"resource": RESOURCE, **tables}))
    return cli("show", tmp_path / "flux.toml").out.splitlines()


def test_queues_have_their_sizes_and_the_limits_in_force():
    facts = rspec.summary({"resource": RESOURCE, "policy": POLICY, "queues": QUEUES})
    assert facts["excluded"] == {"nnodes": 1, "ranks": "0", "nodelist": "elm1"}
    assert facts["queues"][1] == {
        "name": "gpu",
        "parent": None,
        "is_default": False,
        "nnodes": 2,
        "ncores": 8,
        "ngpus": 2,
        "ranks": "4-5",
        "nodelist": "elm[5-6]",
        "default_duration": 1800,
        "limits": {"duration": None, "min": {"ngpus": 1}, "max": {}},
    }


def test_text(cli, tmp_path):
    lines = shown(cli, tmp_path, policy=POLICY, queues=QUEUES)
    assert lines[1] == "Excluded  1 node: elm1"
    assert lines[-4:] == [
        "QUEUE             NODES  CORES  GPUS  HOSTS     LIMITS",
        "batch (default)       3     12     0  elm[2-4]  up to 8:00:00; 0:30:00 by default; up to 2 nodes",
        "gpu                   2      8     2  elm[5-6]  0:30:00 by default; at least 1 GPU",
        "quick (in batch)      3     12     0  elm[2-4]  up to 1:00:00; 0:30:00 by default; 1 to 2 nodes",
    ]


def test_a_site_without_queues_shows_a_table_only_for_limits(cli, tmp_path):
    assert not any("QUEUE" in line for line in shown(cli, tmp_path))
    assert shown(cli, tmp_path, policy={"limits": {"duration": "1h"}})[-1].split() == [
        *("(all", "jobs)", "5", "20", "2", "elm[2-6]", "up", "to", "1:00:00")
    ]


def test_faulty_queues_do_not_hide_the_resources(cli, tmp_path):
    lines = shown(cli, tmp_path, queues={"batch": {"requires": 1}})
    assert lines[0] == "Total  6 nodes, 24 cores, 2 GPUs"
    assert "`rspec validate` lists them" in lines[-1]
