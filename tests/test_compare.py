"""compare: hosts, graphs, topologies and configurations."""

import json
import pickle
import shutil
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import TOPOLOGY, bare, edited, rabbit_machine
from support import DATA, ROOT, document

import rspec
from rspec.testing import documents

INVENTORY = DATA / "flux" / "inventory-with-graph.json"


def lines(left, right, **options):
    return [difference.message for difference in rspec.compare(left, right, **options)]


class TestHosts:
    def test_each_kind_of_difference(self):
        left = rspec.build("oak[1-3]", "0-3", properties={"ssd": "0-1"}, queue="a", expiration=60, nslots=3)
        right = rspec.build("oak1,oak2,elm3", "0-2", "0", properties={"ssd": "0,2"}, queue="b")
        assert lines(left, right) == [
            "only in A: oak3 (rank 2), with core[0-3]",
            'only in B: elm3 (rank 2), with core[0-2], gpu0 and property "ssd"',
            "only in A: core3 on oak[1-2]",
            "only in B: gpu0 on oak[1-2]",
            'only in A: property "ssd" on oak2',
            "expiration: 1970-01-01 00:01:00 UTC in A, unset in B",
            'queue: "a" in A, "b" in B',
            "/execution/nslots: 3 in A, absent in B",
        ]
        assert lines(left.generate_graph(), right.generate_graph()) == lines(left, right)

    def test_a_node_in_front_blames_no_other(self):
        left = rspec.build("elm[2-11520]", "0-95", properties={"debug": "0-9"})
        right = rspec.build("elm[1-11520]", "0-95", properties={"debug": "1-10"})
        added, renumbered = rspec.compare(left, right)
        assert str(added) == "only in B: elm1 (rank 0), with core[0-95]"
        assert renumbered.to_dict() == {
            "kind": "rank",
            "subject": "",
            "hosts": "elm[2-11520]",
            "left": ["0-11518"],
            "right": ["1-11519"],
            "message": "11,519 hosts are renumbered: ranks 0-11518 in A, ranks 1-11519 in B",
        }
        assert pickle.loads(pickle.dumps(added)) == added

    def test_hosts_that_trade_ranks(self):
        R = rspec.build("a,b,c", "0", properties={"p": "0"})
        assert lines(R, R.rerank("b,a,c")) == ["2 hosts are renumbered: ranks 0-1 are in another order"]

    def test_ranks_of_one_host_stay_paired(self):
        R = rspec.build("a,a,a", "0")
        assert lines(R, R.release("0")) == ["only in A: a (rank 0), with core0"]

    def test_unknown_keys_follow_their_host(self):
        left, right = document(), document()
        right["execution"]["R_lite"][0]["owner"] = "me"
        [difference] = rspec.compare(rspec.from_dict(left), rspec.from_dict(right))
        assert (difference.left, difference.right) == (None, {"owner": "me"})

    @given(
        *[st.lists(st.tuples(st.integers(1, 12), st.integers(0, 2)), unique_by=lambda node: node[0], min_size=1)] * 2
    )
    def test_differences_are_those_of_plain_dicts(self, left, right):
        def made(nodes):
            each = (rspec.build(f"n{n}", range(last + 1), ranks=[2 * rank]) for rank, (n, last) in enumerate(nodes))
            return rspec.Document.union(*each)

        def hosts(kind):
            return {int(host[1:]) for one in found if one.kind == kind for host in one.hosts}

        found, one, other = rspec.compare(made(left), made(right)), dict(left), dict(right)
        assert hosts("host") == one.keys() ^ other.keys()
        assert hosts("children") == {n for n in one.keys() & other.keys() if one[n] != other[n]}
        assert hosts("rank") == {n for n in one.keys() & other.keys() if list(one).index(n) != list(other).index(n)}

    @given(documents(), documents(graph=True))
    def test_there_are_differences_exactly_when_documents_are_unequal(self, left, right):
        for one, other in [
            (left, right),
            (left, left.normalize()),
            (right, right.without_graph()),
            (right, right.remap()),
        ]:
            assert bool(rspec.compare(one, other)) == (one != other)


@pytest.mark.parametrize("form", [lambda R: R, bare], ids=["whole", "bare"])
class TestGraphs:
    def changes(self, form, change):
        return lines(form(rabbit_machine()), form(edited(rabbit_machine(), change)))

    def test_a_node_moves_to_another_chassis(self, form):
        def change(graph):
            graph.move("/elm/chassis0/elm2", "/elm/chassis3")

        assert self.changes(form, change) == ["elm2: under /elm/chassis0 in A, under /elm/chassis3 in B"]

    def test_a_chassis_moves_with_all_in_it(self, form):
        def change(graph):
            graph.add("/elm", type="row", id=0)
            graph.move("/elm/chassis1", "/elm/row0")

        assert self.changes(form, change) == [
            "chassis1: under /elm in A, under /elm/row0 in B",
            "only in B: the graph's /elm/row0",
        ]

    def test_an_ssd_goes_and_another_comes(self, form):
        def change(graph):
            graph.remove("/elm/chassis0/ssd1")
            graph.remove("/elm/chassis1/ssd1")
            graph.add("/elm/chassis2", type="ssd", id=2)

        assert self.changes(form, change) == [
            "only in A: the graph's /elm/chassis[0-1]/ssd1",
            "only in B: the graph's /elm/chassis2/ssd2",
        ]

    def test_metadata_changes(self, form):
        def change(graph):
            graph.metadata("/elm/chassis2/ssd0")["size"] = 400
            graph.metadata("/elm/chassis1")["properties"]["rabbit"] = "other"
            graph.metadata("/elm/chassis0/elm1/core1")["status"] = 1
            graph.metadata("/elm/chassis1/elm5/core1")["status"] = 1

        assert sorted(self.changes(form, change)) == [
            'properties.rabbit of /elm/chassis1: "rabbit1" in A, "other" in B',
            "size of /elm/chassis2/ssd0: 894 in A, 400 in B",
            "status of core1 on elm[1,5]: 0 in A, 1 in B",
        ]

    def test_cores_move_into_a_socket(self, form):
        def change(graph):
            for node in ("/elm/chassis0/elm1", "/elm/chassis0/elm2"):
                graph.add(node, type="socket", id=0)
                for core in ("core0", "core1"):
                    graph.move(f"{node}/{core}", f"{node}/socket0")

        assert self.changes(form, change) == [
            "core[0-1] on elm[1-2]: under the node in A, under socket0 in B",
            "only in B: the graph's socket0 on elm[1-2]",
        ]

    def test_an_edge_of_another_subsystem(self, form):
        def change(graph):
            graph.link("/elm/chassis0", "/elm/chassis1/elm5", subsystem="power")

        assert self.changes(form, change) == ["only in B: power edges to elm5"]

    def test_a_path_changes_though_the_vertex_stays(self, form):
        def change(graph):
            graph.metadata("/elm/chassis0/ssd0")["paths"]["containment"] = "/elm/chassis9/ssd0"

        [line] = self.changes(form, change)
        assert line.endswith('"/elm/chassis0/ssd0" in A, "/elm/chassis9/ssd0" in B')

    def test_a_graph_made_anew_is_renumbered_once(self, form):
        assert lines(form(rabbit_machine(without=["elm1"])), form(rabbit_machine())) == [
            "only in B: elm1 (rank 0) under /elm/chassis0, with core[0-1]",
            "19 hosts are renumbered: ranks 0-18 in A, ranks 1-19 in B",
            "in the graph, 66 vertices have another id",
        ]

    def test_order_and_spelt_out_defaults_do_not_count(self, form):
        R = rspec.load(INVENTORY)
        nodes = [{"id": label, "metadata": metadata} for label, metadata in R.graph.copy().nodes(data=True)]
        other = R.replace(scheduling={"graph": {"nodes": nodes[::-1], "edges": R.scheduling["graph"]["edges"][::-1]}})
        assert lines(form(R), form(other)) == []


class TestBareGraphs:
    def test_an_r_is_compared_by_its_scheduling(self):
        R = rspec.load(INVENTORY)
        assert lines(R.replace(expiration=60), bare(R)) == []

    def test_nodes_without_ranks(self):
        def rankless(graph):
            for vertex in graph.vertices:
                vertex["metadata"].pop("rank", None)

        def lessened(graph):
            graph.remove("/elm/chassis0/elm3")
            graph.remove("/elm/chassis0/elm4/core1")

        left = edited(bare(rabbit_machine()), rankless)
        assert lines(left, edited(left, lessened)) == [
            "only in A: the graph's vertex for elm3",
            "only in A: the graph's core1 on elm4",
        ]


class TestTopologies:
    def pool(self, hosts, *entries):
        children = [{"ranks": ranks, "topo": topology} for ranks, topology in entries]
        return rspec.build(hosts, "0-3").replace(scheduling={"writer": "TreePool", "children": children})

    def test_they_follow_their_hosts(self):
        smaller = json.loads(json.dumps(TOPOLOGY).replace("64", "32", 1).replace("2-3", "2,3"))
        left = self.pool("elm[2-3]", ("0-1", TOPOLOGY))
        right = self.pool("elm[1-3]", ("0-1", TOPOLOGY), ("2", smaller))
        assert lines(left, right)[2:] == ["/socket/0/memory in the topology of elm3: 64 in A, 32 in B"]
        assert lines(bare(left), bare(right)) == ["only in B: a topology for rank 2"]

    def test_an_entry_for_a_rank_that_has_no_host(self):
        left, right = self.pool("elm[1-2]", ("0-1", TOPOLOGY)), self.pool("elm[1-2]", ("0-2", TOPOLOGY))
        assert lines(left, right) == ["only in B: a topology for rank 2"]

    def test_empty_cores_count_since_treepool_looks_no_deeper(self):
        left, right = self.pool("elm1", ("0", TOPOLOGY)), self.pool("elm1", ("0", {**TOPOLOGY, "cores": ""}))
        assert lines(left, right) == ['/cores in the topology of elm1: absent in A, "" in B']


class TestConfigurations:
    def config(self, hosts="elm[1-4]", debug="elm1", exclude="", **tables):
        entries = [{"hosts": hosts, "cores": "0-3"}, {"hosts": debug, "properties": ["debug"]}]
        queues = {"debug": {"requires": ["debug"]}, "batch": {"requires": ["^debug"]}}
        return {"resource": {"config": entries, "exclude": exclude}, "queues": queues, **tables}

    def test_a_node_changes_queue(self):
        assert lines(self.config(), self.config(debug="elm[1-2]")) == [
            'only in B: property "debug" on elm2',
            'only in A: elm2 in queue "batch"',
            'only in B: elm2 in queue "debug"',
        ]

    def test_an_excluded_rank_comes_to_mean_another_host(self):
        assert lines(self.config(exclude="0"), self.config("elm[0-4]", exclude="0")) == [
            'only in B: elm0 (rank 0), with core[0-3], an exclusion and queue "batch"',
            "4 hosts are renumbered: ranks 0-3 in A, ranks 1-4 in B",
            "only in A: elm1 excluded",
        ]

    def test_the_spelling_of_an_exclusion_does_not_count(self):
        assert lines(self.config(exclude="1-2"), self.config(exclude="elm2,elm3")) == []

    def test_limits(self):
        left, right = (self.config(policy={"limits": {"duration": limit}}) for limit in ("1h", "2h"))
        assert lines(left, right) == ['/policy/limits/duration: "1h" in A, "2h" in B']

    @pytest.mark.parametrize("spellings", [("1h", "60m"), ("inf", "Infinity")])
    def test_the_spelling_of_a_duration_does_not_count(self, spellings):
        assert lines(*(self.config(policy={"limits": {"duration": limit}}) for limit in spellings)) == []

    def test_an_empty_table_or_list_is_as_good_as_none(self):
        left, right = self.config(), self.config(policy={"limits": {"job-size": {}}})
        left["queues"]["all"], right["queues"]["all"] = {}, {"requires": []}
        assert lines(left, right) == []

    @pytest.mark.parametrize(
        ("left", "right", "expected"),
        [
            ({}, {"tbon": {"topo": "kary:4"}}, '/tbon/topo: absent in A, "kary:4" in B'),
            ({}, {"job-manager": {"housekeeping": {}}}, "/job-manager/housekeeping: absent in A, {} in B"),
            (
                {"ingest": {"frobnicator": {"plugins": []}}},
                {},
                '/ingest/frobnicator: {"plugins": []} in A, absent in B',
            ),
            ({"accounting": {"on": True}}, {"accounting": {"on": 1}}, "/accounting/on: true in A, 1 in B"),
            ({}, {"notes": {"since": date(2026, 1, 2)}}, '/notes/since: absent in A, "2026-01-02" in B'),
            ({}, {"heartbeat": {"period": "2 secs"}}, '/heartbeat/period: absent in A, "2 secs" in B'),
        ],
    )
    def test_every_table_counts(self, left, right, expected):
        assert lines(self.config(**left), self.config(**right)) == lines(left, right) == [expected]

    @pytest.mark.parametrize(
        ("left", "right"),
        [
            ({"heartbeat": {"timeout": "1m"}}, {"heartbeat": {"timeout": "60s"}}),
            ({"ingest": {"buffer-size": "1M"}}, {"ingest": {"buffer-size": "1024K"}}),
            ({}, {"heartbeat": {"period": "2000ms"}, "access": {"allow-guest-user": False}}),
            (
                {"bootstrap": {"hosts": [{"host": "elm[1-4]"}]}},
                {"bootstrap": {"hosts": [{"host": "elm1"}, {"host": "elm[2-4]"}]}},
            ),
        ],
    )
    def test_only_the_meaning_of_a_setting_counts(self, left, right):
        assert lines(self.config(**left), self.config(**right)) == []

    def test_without_resources_an_exclusion_is_a_setting(self):
        assert lines({"resource": {"exclude": "0"}}, {}) == ['/resource/exclude: "0" in A, absent in B']

    def test_many_properties_do_not_hide_a_new_hosts_queue(self):
        grown = self.config("elm[1-5]")
        grown["resource"]["config"].append({"hosts": "elm5", "properties": list("abcdefghijklmnop")})
        assert lines(self.config(), grown)[0].startswith('only in B: elm5 (rank 4), with core[0-3], queue "batch", ')

    def test_an_r_has_no_queues_to_differ_in(self, cli):
        assert cli("compare", ROOT / "examples" / "config.toml", ROOT / "examples" / "cluster.json").out == ""

    def test_a_site_is_compared_as_its_configuration(self):
        left, right = self.config(), self.config(debug="elm[1-2]", exclude="elm4")
        assert lines(rspec.load_site(left), rspec.load_site(right)) == lines(left, right) != []

    def test_a_path_or_a_mapping_may_be_an_r_or_a_scheduling_value(self):
        R = rspec.load(INVENTORY)
        assert lines(R.to_dict(), INVENTORY) == lines(R.replace(expiration=60), R.scheduling) == []

    def test_a_configuration_needs_resources(self):
        with pytest.raises(rspec.Error, match=r"^B has neither"):
            rspec.compare(self.config(), {"queues": {}})

    def test_each_checkout_has_its_own_files(self, cli, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "old").mkdir()
        (tmp_path / "old" / "resource.toml").write_text('[resource]\npath = "/etc/flux/R"\n')
        shutil.copytree("old", "new")
        rspec.dump(rspec.build("elm[1-2]", "0"), "old/R")
        rspec.dump(rspec.build("elm[1-3]", "0"), "new/R")
        maps = ["--path-map", "/etc/flux=old", "--path-map", "/etc/flux=new"]
        assert cli("compare", "old", "new", *maps, status=1) == ("only in new: elm3 (rank 2), with core0\n", "")
        assert "both read old/R" in cli("compare", "old", "new", *maps[:2]).err


class TestCommand:
    def test_exit_status(self, cli):
        assert cli("compare", INVENTORY, "-", stdin=rspec.dumps(rspec.load(INVENTORY).normalize())).out == ""
        assert "a graph of 67 vertices" in cli("compare", INVENTORY, DATA / "flux" / "inventory.json", status=1).out
        assert json.loads(cli("compare", INVENTORY, INVENTORY, "--format", "json").out) == {"differences": []}

    def test_text_has_the_first_of_each_sort_and_json_all(self, cli, tmp_path):
        rspec.dump(rspec.build("n[0-49]", "0", properties={f"p{n}": [n] for n in range(50)}), tmp_path / "A")
        other = rspec.dumps(rspec.build("n[0-49]", "0", queue="q"))
        text = cli("compare", tmp_path / "A", "-", stdin=other, status=1).out.splitlines()
        assert (len(text), text[12][:13], text[13][:5]) == (14, "  and 38 more", "queue")
        found = json.loads(cli("compare", tmp_path / "A", "-", "--format", "json", stdin=other, status=1).out)
        assert len(found["differences"]) == 51
