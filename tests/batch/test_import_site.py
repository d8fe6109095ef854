import json

import pytest
from support import ROOT

import rspec
from rspec import batch

XML = ROOT / "examples" / "new-site" / "gpu.xml"


@pytest.fixture
def slurm(recorded_job):
    return recorded_job("slurm/site")


def test_slurms_partitions_keep_their_meaning(slurm):
    got = slurm.site("slurm")
    assert got.config["policy"] == {"jobspec": {"defaults": {"system": {"queue": "batch"}}}}
    assert (got.queues["wide"], "empty" in got.queues) == ("ash[1-2],oak[1-4]", False)
    assert got.policy("batch") == ("1h", "2d", {"max": {"nnodes": 2, "ncores": 16}})
    assert got.policy("debug") == ("30m", "30m", {})
    assert got.policy("wide") == (None, None, {"min": {"nnodes": 3}})
    for command in ("flux queue disable -m closed old", "flux queue stop -m closed paused"):
        assert (command in got.err, command in got.text) == (True, True)
    assert len(slurm.calls) == 5


def test_slurms_nodes_keep_their_switches_memory_and_reserved_cores(slurm):
    got = slurm.site("slurm", "--memory-step", "8")
    assert (got.groups["oak2"], got.groups["oak5"], got.groups["big1"]) == ("leaf-a", "leaf-b", "ib07")
    assert [size for path, size in got.vertices("memory") if "/oak5/" in path] == [8, 5]
    assert [str(node.children["core"]) for node in got.site.inventory.nodes() if node.host == "oak5"] == ["1-7"]
    assert str(got.site.inventory.properties["a100"]) == "0-1"
    assert got.config["sched-fluxion-resource"] == {"match-format": "rv1"}


def test_what_is_lost_is_one_warning_and_a_comment_in_each_queue(slurm):
    slurm.edit("scontrol-partition", "AllowQos=ALL", "AllowQos=normal Novel=7")
    slurm.edit("scontrol-config", "accounting_storage/none", "accounting_storage/slurmdbd")
    got = slurm.site("slurm")
    for key in ("AllowGroups", "PriorityTier", "Licenses", "accounts and QOS", "spine", "Weight"):
        assert (got.err.count(key), got.comments.count(key)) == (1, 1), key
    for key in ("AllowQos", "Novel"):
        assert (got.err.count(key), got.comments.count(key)) == (1, len(got.queues))
    assert "AllowGroups=user1,root" in got.text.partition("[queues.wide]")[2].partition("[queues.")[0]


@pytest.mark.parametrize(
    ("old", "new", "queue", "policy"),
    [
        ("MinNodes=3", "MinNodes=1", "wide", (None, None, {})),
        ("MinNodes=3", "MinNodes=7", "wide", (None, None, {"min": {"nnodes": 7}})),
        ("MaxNodes=2 ", "MaxNodes=0 ", "batch", ("1h", "2d", {"max": {"nnodes": 0}})),
        ("MaxNodes=2 ", "MaxNodes=4294967294 ", "batch", ("1h", "2d", {})),
        ("MaxNodes=2 ", "MaxNodes=999999999 ", "batch", ("1h", "2d", {"max": {"nnodes": 999999999}})),
        ("MaxNodes=2 ", "MaxNodes=many ", "batch", ("1h", "2d", {})),
        ("MaxTime=2-00:00:00", "MaxTime=00:00:90", "batch", ("90s", "90s", {"max": {"nnodes": 2, "ncores": 16}})),
        (
            "UNLIMITED MaxTime=12:00:00",
            "1 MaxTime=soon",
            "gpu",
            (None, None, {"max": {"nnodes": 1, "ncores": 8, "ngpus": 2}}),
        ),
    ],
)
def test_odd_limits(slurm, old, new, queue, policy):
    slurm.edit("scontrol-partition", old, new)
    got = slurm.site("slurm")
    assert got.policy(queue) == policy
    assert ("no job can meet" in got.err) == (new in ("MinNodes=7", "MaxNodes=0 "))
    assert ("many" in got.err or "soon" in got.err) == ("many" in new or "soon" in new)


def test_a_clusters_own_names_and_ids_are_not_taken_for_slips(slurm):
    slurm.edit("scontrol-a", "CoreSpecCount=1 CPUSpecList=0", "CoreSpecCount=7 CPUSpecList=0-6")
    got = slurm.site("slurm", "--management-host", "oak09")
    assert 'cores = "[7]"' in got.text
    assert "needs editing" not in got.err


def test_a_limit_on_nodes_allows_the_cores_of_the_largest(slurm):
    slurm.edit("scontrol-partition", "Nodes=oak[1-4]\n", "Nodes=big1,oak[1-4]\n")
    assert slurm.site("slurm").policy("batch")[2] == {"max": {"nnodes": 2, "ncores": 136}}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("scontrol-config", "select/cons_tres", "select/linear"),
        ("scontrol-partition", "Subscribe=NO", "Subscribe=EXCLUSIVE"),
    ],
)
def test_a_cluster_of_whole_nodes(slurm, name, old, new):
    slurm.edit(name, old, new)
    got = slurm.site("slurm")
    assert (got.config["sched-fluxion-resource"]["match-policy"], "OverSubscribe" in got.err) == ("lonodex", False)


def test_a_node_in_no_partition_is_excluded(slurm):
    slurm.edit("scontrol-a", "Partitions=fat", "")
    slurm.edit("scontrol-partition", "Nodes=big1", "Nodes=(null)")
    got = slurm.site("slurm", "--management-host", "admin")
    assert (got.config["resource"]["exclude"], "no partition has big1" in got.err) == ("admin,big1", True)


def test_cores_are_reserved_before_a_node_has_started(slurm):
    slurm.edit("scontrol-a", "CoreSpecCount=1 CPUSpecList=0", "CoreSpecCount=3")
    assert 'cores = "0-2,4-5"' in slurm.site("slurm").text


def test_what_only_the_administrator_knows(slurm):
    assert slurm.site("slurm").text.count("# CHECK") == 4
    got = slurm.site("slurm", "--management-host", "oak3.example.org", "--interface", "ib0", "--certificate", '/a "b')
    table = got.config["bootstrap"]
    assert (table["hosts"][0], table["default_bind"], table["curve_cert"]) == (
        {"host": "oak3"},
        "tcp://ib0:%p",
        '/a "b',
    )
    assert (got.text.count("# CHECK"), "exclude" in got.config["resource"]) == (1, False)


def test_xml_takes_the_place_of_slurms_memory_where_it_is_given(slurm):
    got = slurm.site("slurm", "--xml", f"ash[1-2]:{XML}")
    memory = dict(got.vertices("memory"))
    assert (memory["/cluster0/ib07/ash1/socket1/memory1"], memory["/cluster0/leaf-a/oak1/memory0"]) == (128, 15)
    assert (got.config["sched-fluxion-resource"]["match-policy"], "whole nodes" in got.err) == ("lonodex", True)


def test_odd_topologies(slurm):
    lines = ["BlockName=a/b Nodes=oak[1-2]", "BlockName=oak5 Nodes=oak[2-3],gone", "AggregatedBlock=x Nodes=oak[1-3]"]
    slurm.write("scontrol-topology", "\n".join(lines))
    got = slurm.site("slurm")
    assert [got.groups[f"oak{n}"] for n in "1234"] == ["a_b", "a_b", "block-oak5", "cluster0"]
    assert "oak2 under only the first block" in got.err


def test_names_and_values_stay_text(slurm):
    for name in ("scontrol-a", "scontrol-partition"):
        slurm.edit(name, "debug", 'a"]\x1b[x')
        slurm.edit(name, "=fat", "=a']\x07[x")
    slurm.edit("scontrol-partition", "user1,root", '\x1b[2J"\x85x=1')
    got = slurm.site("slurm")
    assert (got.queues['a"]_[x'], got.queues["a']_[x"]) == ("oak5", "big1")
    assert (got.text + got.err).replace("\n", "").isprintable()


def test_a_host_that_flux_would_refuse_is_pointed_out(recorded_job):
    notes = batch.import_site("pbs", environment={"PATH": str(recorded_job("pbs/cluster").folder / "bin")}).notes
    assert any(note.startswith("the site needs editing") and "xc_10" in note for note in notes)


def test_pbs(recorded_job):
    got = recorded_job("pbs/site").site("pbs")
    assert got.queues == {"workq": "oak[1-4]", "long": "oak[1-2]", "gpuq": "ash1"}
    assert got.config["policy"]["jobspec"]["defaults"]["system"]["queue"] == "workq"
    assert got.policy("workq") == ("10m", "1d", {"max": {"ncores": 20, "nnodes": 3}})
    assert got.policy("long") == ("7d", "7d", {"max": {"nnodes": 1, "ncores": 8}, "min": {"ncores": 4}})
    assert (got.groups["oak1"], got.groups["oak4"], got.vertices("memory")[0][1]) == ("sw1", "sw2", 32)
    for lost in ("acl_users", "Priority", "resources_min.walltime", "max_run", "R17", "routing", "disable", "sharing"):
        assert (got.err.count(lost), got.comments.count(lost)) == (1, 1), lost


def test_grid_engine(recorded_job):
    got = recorded_job("sge/site").site("sge")
    assert got.config["policy"]["jobspec"]["defaults"]["system"]["queue"] == "all.q"
    assert (got.queues["long.q"], got.policy("all.q")) == ("elm[3-4]", ("8h", "8h", {}))
    assert got.policy("long.q") == ("2d", "2d", {"max": {"nnodes": 1, "ncores": 4}})
    assert got.policy("serial.q")[2] == {"max": {"nnodes": 1, "ncores": 1}}
    assert list(got.groups.values()) == ["rack1", "rack1", "rack2", "rack2", "gpuhosts"]
    assert str(got.site.inventory.properties["allhosts"]) == "0-4"
    for lost in ("user_lists", "elm4=24:00:00", "h_vmem", "peruser", "stop -m closed off.q"):
        assert (got.err.count(lost), got.comments.count(lost)) == (1, 1), lost


def test_a_host_group_that_cuts_across_others_is_only_a_property(recorded_job):
    cluster = recorded_job("sge/site")
    cluster.edit("qconf-shgrp", "hostlist elm5", "hostlist elm1 \\\n     elm3")
    cluster.fail("qconf-spl", "no parallel environment defined")
    got = cluster.site("sge")
    assert list(got.groups.values()) == ["rack1", "rack1", "rack2", "rack2", "cluster0"]
    assert (str(got.site.inventory.properties["gpuhosts"]), "the site lacks" in got.err) == ("0,2", False)


def test_oar(recorded_job):
    got = recorded_job("oar/site").site("oar", "--memory-per-core-property", "memcore")
    assert got.queues == dict.fromkeys(("admin", "besteffort", "default", "long"), "elm[1-3]")
    assert (got.policy("default"), got.vertices("memory")[0]) == (("2h", None, {}), ("/cluster0/sw1/elm1/memory0", 8))
    assert ("stop -m closed long" in got.err, "admission rules" in got.err) == (True, True)


@pytest.mark.parametrize(
    ("system", "listing"),
    [
        *(("slurm", f"scontrol-{name}") for name in ("partition", "config", "topology", "reservation")),
        *(("sge", f"qconf-{name}") for name in ("sq", "sp", "shgrpl", "srqs")),
        *(("pbs", "qstat-Qf"), ("pbs", "qstat-Bf"), ("oar", "oarnotify-l"), ("oar", "oaradmissionrules-S")),
    ],
)
def test_a_listing_that_fails_costs_only_its_own_part(recorded_job, system, listing):
    cluster = recorded_job(f"{system}/site")
    whole = cluster.site(system)
    cluster.fail(listing, "denied")
    got = cluster.site(system)
    assert (got.err.count("denied"), got.comments.count("denied")) == (1, 1)
    assert (got.site.inventory.ncores, "exclude" in got.config["resource"]) == (whole.site.inventory.ncores, False)
    assert (got.groups == whole.groups) != (listing in ("scontrol-topology", "qconf-shgrpl", "qstat-Bf"))


def test_the_library_returns_what_the_command_writes(slurm):
    got = slurm.site("slurm")
    site = batch.import_site("slurm", environment={"PATH": str(slurm.folder / "bin")})
    assert site.files == {str(path.relative_to(got.folder)): path.read_text() for path in got.folder.rglob("*.[jt]*")}
    assert (site.config, site.inventory) == (got.config, got.site.inventory)
    with pytest.raises(OSError, match="this folder has files"):
        site.save(got.folder)


def test_plan_reviews_a_later_import(slurm, cli):
    def action(old, new):
        maps = [f"--path-map=/etc/flux/system={got.folder}" for got in (old, new)]
        return json.loads(cli("plan", old.folder / "conf.d", new.folder / "conf.d", *maps, "--format=json").out)[
            "action"
        ]

    first = slurm.site("slurm")
    assert action(first, slurm.site("slurm")) == "none"
    slurm.edit("scontrol-partition", "MaxNodes=2 ", "MaxNodes=3 ")
    assert action(first, slurm.site("slurm")) == "config-reload"


def test_what_is_refused(slurm):
    site = ("slurm", "--cluster", "--site", slurm.folder / "new")
    assert "this folder has files" in slurm.refused(*site[:3], slurm.folder, status=2)
    assert "--site needs --cluster" in slurm.refused("slurm", "--site", "x", status=2)
    assert "--memory-step needs --cluster and --site" in slurm.refused("--cluster", "--memory-step", "4", status=2)
    assert "--interface is" in slurm.refused(*site, "--interface", "a:1")
    assert "--certificate is" in slurm.refused(*site, "--certificate", "cert")
    assert "lacks core" in slurm.refused(*site, "--xml", XML)
    slurm.edit("scontrol-a", "NodeHostName=oak2", "NodeHostName=oak1")
    assert "several nodes are on oak1" in slurm.refused(*site, "--hosts-from", "NodeHostName")
    assert not (slurm.folder / "new").exists()


def test_groups_of_a_graph_may_have_their_own_names():
    R = rspec.add_topology(rspec.build("oak[1-2]", "0"), groups={"switch": {"left": "oak1", "right": "oak2"}})
    grown, _ = rspec.sync(R, rspec.build("oak[1-3]", "0"), groups={"switch": {"left": "oak3"}})
    assert [str(switch.nodelist) for switch in grown.domains("switch")] == ["oak[1,3]", "oak2"]
    for name in ("a/b", "oak2"):
        with pytest.raises(rspec.Error, match="cannot be the name of a switch"):
            rspec.add_topology(rspec.build("oak[1-2]", "0"), groups={"switch": {name: "oak1"}})
