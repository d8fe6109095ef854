"""Making a site's scheduling data, and updating it."""

import io
import json
import pickle
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, plain, recorded

import rspec

SITE = ROOT / "examples" / "new-site"
CPU, GPU = ((SITE / name).read_text() for name in ("cpu.xml", "gpu.xml"))


def elms(hosts="1-4", cores="0-7", gpus=None, **more):
    return rspec.build(f"elm[{hosts}]", cores, gpus, **more)


def vertices(value):
    data = value.to_dict()
    return {v["metadata"]["paths"]["containment"]: v for v in data.get("scheduling", data)["graph"]["nodes"]}


def homes(value):
    """The hosts directly in each vertex."""
    found = {}
    for path, vertex in vertices(value).items():
        if vertex["metadata"]["type"].endswith("node"):
            home, _, host = path.rpartition("/")
            found.setdefault(home.removeprefix("/cluster0"), []).append(host)
    return {
        home: str(rspec.Hostlist(sorted(hosts, key=lambda host: (len(host), host)))) for home, hosts in found.items()
    }


def below(value, host):
    return [path.partition(f"/{host}/")[2] for path in vertices(value) if f"/{host}/" in path]


def sound(R):
    assert not rspec.validate(rspec.dumps(R), role="inventory").findings
    return R


def synced(source, inventory, **options):
    """The result, which is sound and needs nothing more, and the messages."""
    result, changes = rspec.sync(source, inventory, **options)
    again = rspec.sync(sound(result), inventory, **options)
    assert (again.changes, rspec.dumps(again.result)) == ((), rspec.dumps(result))
    return result, list(map(str, changes))


class TestGroups:
    @pytest.mark.parametrize(
        ("groups", "expected"),
        [
            ({"rack": 2}, {"/rack0": "elm[1-2]", "/rack1": "elm[3-4]", "/rack2": "elm5"}),
            ({"rack": ["elm[2,4]", "0,2"]}, {"/rack0": "elm[2,4]", "/rack1": "elm[1,3]", "": "elm5"}),
            ({"rack": [3, "elm2"]}, {"/rack0": "elm2", "/rack1": "elm[1,3-4]", "/rack2": "elm5"}),
            ({"row": 3, "rack": 2}, {"/row0/rack0": "elm[1-2]", "/row0/rack1": "elm3", "/row1/rack2": "elm[4-5]"}),
            ({"row": "elm[2-3]", "rack": 2}, {"/rack0": "elm[1,4]", "/row0/rack1": "elm[2-3]", "/rack2": "elm5"}),
            ({"row": 4, "rack": "elm[1-2]"}, {"/row0/rack0": "elm[1-2]", "/row0": "elm[3-4]", "/row1": "elm5"}),
        ],
    )
    def test_hosts_are_divided(self, groups, expected):
        assert homes(sound(rspec.add_topology(elms("1-5"), groups=groups))) == expected

    @pytest.mark.parametrize(
        ("groups", "reason"),
        [
            ({"rack": 0}, "at least 1 host"),
            ({"rack": [2, 3]}, "2 sizes"),
            ({"rack": 2, "row": 4}, "give the outermost first"),
            ({"row": 2, "rack": "elm[2-3]"}, r"rack of elm\[2-3\] is not within one row"),
            ({"rack": ["elm[1-2]", "elm[2-3]"]}, "elm2 cannot be in more than one rack"),
            ({"rack": "elm[4-5]"}, "a rack: this R has no host elm5"),
            ({"rack": "3-4"}, "does not have rank 4"),
            ({"rack": ""}, "given no hosts"),
            ({"a/b": 2}, "cannot be the type"),
            ({"node": 2}, "already means something"),
        ],
    )
    def test_refusals(self, groups, reason):
        with pytest.raises(rspec.Error, match=reason):
            rspec.add_topology(elms(), groups=groups)


class TestAdd:
    def test_with_nothing_more_it_is_the_flat_graph(self):
        assert rspec.dumps(rspec.add_topology(elms())) == rspec.dumps(elms().generate_graph())

    def test_each_kind_of_node_has_its_own_xml(self):
        R = elms() | rspec.build("elm5", "0-7", "0-1", ranks="4")
        made = sound(rspec.add_topology(R, xml={None: CPU, "elm5": GPU}))
        assert [vertices(made)[f"/cluster0/elm{n}/socket1/memory1"]["metadata"]["size"] for n in (4, 5)] == [64, 128]
        assert below(rspec.add_topology(R, xml={"elm5": GPU}), "elm1") == [f"core{n}" for n in range(8)]
        with pytest.raises(rspec.Error, match=r"the XML for elm5 lacks gpu\[0-1\]"):
            rspec.add_topology(R, xml=CPU)
        with pytest.raises(rspec.Error, match="elm2 cannot have more than one"):
            rspec.add_topology(R, xml={"elm[1-2]": CPU, "elm[2-3]": CPU})

    def test_what_r_withholds_is_left_out(self):
        R = elms(cores="5-6", gpus="1")
        assert below(sound(rspec.add_topology(R, xml=GPU)), "elm1") == [
            "socket1", *(f"socket1/{name}" for name in ("core5", "core6", "gpu1", "memory1"))
        ]  # fmt: skip
        (entry,) = sound(rspec.add_topology(R, xml=GPU, writer="treepool")).scheduling["children"]
        assert entry == {"ranks": "0-3", "topo": {"socket": [{"cores": "5-6", "gpus": "1", "memory": 128}]}}

    def test_treepool_without_xml_is_flat_and_has_no_groups(self):
        made = sound(rspec.add_topology(elms(gpus="0").generate_graph(), writer="treepool"))
        assert made.scheduling["children"] == [{"ranks": "0-3", "topo": {"cores": "0-7", "gpus": "0"}}]
        assert rspec.add_topology(made) == elms(gpus="0").generate_graph()
        with pytest.raises(rspec.Error, match="need Fluxion's graph"):
            rspec.add_topology(elms(), groups={"rack": 2}, writer="treepool")


def racked(R=None, xml=CPU):
    return rspec.add_topology(R or elms(), groups={"rack": 2}, xml=xml)


def config(hosts, **more):
    return {"resource": {"config": [{"hosts": hosts, "cores": "0-7"}], **more}}


class TestSyncOfAGraph:
    def test_a_new_node_is_like_its_neighbour_and_beside_it(self):
        result, said = synced(racked(), elms("1-5"))
        assert said == ["add elm5 to /cluster0/rack1 (a guess), like elm4"]
        assert below(result, "elm5") == below(result, "elm4")

    def test_a_new_node_is_like_those_of_its_kind(self):
        R = elms("1-2") | rspec.build("elm3", "0-7", "0-1", ranks="2")
        result, _ = synced(
            racked(R, {None: CPU, "elm3": GPU}), elms("1-4", "1-7") | rspec.build("elm3", None, "0-1", ranks="2")
        )
        assert vertices(result)["/cluster0/rack1/elm4/socket0/memory0"]["metadata"]["size"] == 64

    def test_a_node_returns_to_the_rack_with_a_gap(self):
        gapped, _ = synced(racked(), elms("1-2,4"))
        assert homes(synced(gapped, elms())[0]) == homes(racked())

    @pytest.mark.parametrize(
        ("hosts", "groups", "expected"),
        [
            ("1-6", {"rack": 2}, {"/rack1": "elm[3-4]", "/rack2": "elm[5-6]"}),
            ("0-3", {"rack": 2}, {"/rack1": "elm3", "/rack2": "elm0"}),
            ("1-5", {"rack": ["elm[3-4]", "elm[1,5]"]}, {"/rack0": "elm[1-2,5]", "/rack1": "elm[3-4]"}),
        ],
    )
    def test_groups_say_where_new_nodes_go(self, hosts, groups, expected):
        result, said = synced(racked(elms("1-3")), elms(hosts), groups=groups)
        assert homes(result) == {"/rack0": "elm[1-2]", **expected}
        assert "guess" not in str(said)

    def test_a_new_rack_joins_the_row_of_its_neighbour(self):
        old = rspec.add_topology(elms(), groups={"row": 4, "rack": 2})
        assert homes(synced(old, elms("1-5"), groups={"rack": "elm5"})[0])["/row0/rack2"] == "elm5"
        with pytest.raises(rspec.Error, match="in more than one rack, and moving a node would kill"):
            rspec.sync(old, elms("1-5"), groups={"rack": "elm[2-5]"})

    def test_a_node_from_the_middle_moves_the_ranks_after_it(self):
        result, changes = rspec.sync(racked(), elms("1,3-4"))
        assert [(change.kind, str(change.hosts), str(change.ranks), change.what) for change in changes] == [
            ("host-removed", "elm2", "1", ""),
            ("rank-changed", "elm[3-4]", "1-2", "2-3"),
        ]
        assert vertices(sound(result))["/cluster0/rack1/elm4/socket1/core7"]["metadata"]["rank"] == 2
        assert pickle.loads(pickle.dumps(changes)) == changes

    def test_groups_that_are_left_empty_go_unless_a_node_takes_the_place(self):
        old = rspec.add_topology(elms("1-3"), groups={"row": 2, "rack": 1})
        result, said = synced(old, elms("1-2"))
        assert "remove /cluster0/row1, which held only elm3" in said
        assert not any("row1" in path for path in vertices(result))
        assert homes(synced(old, rspec.build("elm[1-2],oak9", "0-7"))[0])["/row1/rack2"] == "oak9"

    @pytest.mark.parametrize("left", ["1-3,5-7", "0-2,4-6", "2-5"])
    def test_withheld_cores_return_to_their_sockets(self, left):
        result, said = synced(synced(racked(), elms(cores=left))[0], elms())
        assert vertices(result).keys() == vertices(racked()).keys()
        assert "guess" in said[0]

    def test_a_socket_goes_with_its_last_core_and_returns_by_a_neighbour_or_by_xml(self):
        for others, xml in [("0-7", None), ("0-3", CPU)]:
            less, said = synced(racked(), elms(cores="0-3") | elms("1", others))
            assert "and remove socket1" in said[0]
            result, said = synced(less, elms(), xml=xml)
            assert vertices(result).keys() == vertices(racked()).keys()
            assert "guess" not in said[0]

    def test_new_gpus_are_shared_out(self):
        assert {"socket0/gpu0", "socket1/gpu1"} <= set(below(synced(racked(), elms(gpus="0-1"))[0], "elm1"))

    def test_properties_come_and_go(self):
        _, said = synced(racked(elms(properties={"a": "0-1", "b": "3"})), elms(properties={"a": "1-2"}))
        assert said == [
            'take the property "a" from elm1',
            'take the property "b" from elm4',
            'give elm3 the property "a"',
        ]

    def test_an_excluded_host_is_left_as_it_is_found(self):
        for hosts in ("1-3", "1-4"):
            assert not rspec.sync(racked(elms(hosts)), config("elm[1-4]", exclude="elm4")).changes

    def test_a_stale_r_keeps_its_other_keys(self):
        data = {**racked(elms(expiration=9)).to_dict(), "attributes": {"user": {"a": 1}}}
        data["execution"]["nodelist"] = ["elm[1-3,9]"]
        result = sound(rspec.sync(rspec.from_dict(data)).result).to_dict()
        assert {**result, "scheduling": None} == {**data, "scheduling": None}

    @pytest.mark.parametrize(("name", "reason"), [("inventory", "no graph"), ("fluxion-shorthand-job1", "shorthand")])
    def test_refusals(self, name, reason):
        with pytest.raises(rspec.Error, match=reason):
            rspec.sync(recorded(name))

    def test_under_shorthand_ids_are_positions_and_resources_keep_their_own(self):
        old = with_storage()
        site = {**config("elm[1-3],ash1"), "sched-fluxion-resource": {"match-format": "rv1_shorthand"}}
        result, said = synced(old, site)
        assert [vertex["id"] for vertex in vertices(result).values()] == list(map(str, range(len(vertices(result)))))
        assert "close the gaps" in said[-1]
        ids = [
            {data["paths"]["containment"]: data["id"] for _, data in R.graph.nodes(data=True)} for R in (old, result)
        ]
        assert ids[1].items() <= ids[0].items()

    def test_storage_stays_and_a_new_storage_node_is_one(self):
        old = with_storage()
        result, _ = synced(old, rspec.build("elm[1-2],ash[1-2]", "0-7"))
        assert vertices(result)["/cluster0/rack1/ssd0"] == vertices(old)["/cluster0/rack1/ssd0"]
        assert vertices(result)["/cluster0/rack2/ash2"]["metadata"]["type"] == "storage_node"

    def test_a_graph_with_every_key_spelt_out_grows_in_the_same_way(self):
        data = racked().to_dict()
        for vertex in data["scheduling"]["graph"]["nodes"]:
            metadata = vertex["metadata"]
            metadata.update(uniq_id=int(vertex["id"]), name=metadata["paths"]["containment"].rpartition("/")[2])
        result, _ = synced(rspec.from_dict(data), elms("1-5", "0-8"))
        new = vertices(result)["/cluster0/rack1/elm5/socket1/core8"]
        assert (new["metadata"]["uniq_id"], new["metadata"]["name"]) == (int(new["id"]), "core8")


def with_storage():
    """Racks with an SSD and a storage node, whose `id`s follow from their vertices' ids."""
    data = racked(rspec.build("elm[1-4],ash1", "0-7")).to_dict()
    graph, known = data["scheduling"]["graph"], vertices(rspec.from_dict(data))
    graph["nodes"][int(known["/cluster0/rack2/ash1"]["id"])]["metadata"]["type"] = "storage_node"
    metadata = {"type": "ssd", "size": 800, "paths": {"containment": "/cluster0/rack1/ssd0"}}
    graph["edges"].append({"source": known["/cluster0/rack1"]["id"], "target": str(len(known))})
    graph["nodes"].append({"id": str(len(known)), "metadata": metadata})
    return rspec.from_dict(data)


class TestSyncOfTreePool:
    MIXED = elms("1-2") | rspec.build("elm3", "0-7", "0-1", ranks="2")

    def made(self, R):
        return rspec.add_topology(R, xml={None: CPU, "elm3": GPU}, writer="treepool")

    @pytest.mark.parametrize("is_bare", [False, True])
    def test_entries_follow_their_hosts(self, is_bare):
        new = elms("0-2") | rspec.build("elm3", "0-7", "0-1", ranks="3")
        old = self.made(self.MIXED)
        result = rspec.sync(
            rspec.load_scheduling(io.StringIO(json.dumps(old.scheduling))) if is_bare else old, new
        ).result.to_dict()
        assert result.get("scheduling", result) == self.made(new).scheduling

    def test_cores_go_and_return_and_other_keys_stay(self):
        data = self.made(self.MIXED).to_dict()
        data["scheduling"]["children"][0]["topo"]["storage"] = [{"path": "/l", "capacity": 2}]
        old = rspec.from_dict(data)
        less, said = synced(old, self.MIXED - elms("1", "0,4"))
        assert said == ["take core[0,4] from elm1"]
        assert [domain["cores"] for domain in less.scheduling["children"][0]["topo"]["socket"]] == ["1-3", "5-7"]
        assert synced(less, self.MIXED)[0] == old

    def test_more_cores_than_can_be_listed_are_refused(self):
        with pytest.raises(rspec.Error, match="one by one"):
            rspec.sync(self.made(elms()), elms(cores="0-2000000000"))

    def test_an_excluded_rank_has_no_entry(self):
        result, _ = rspec.sync(self.made(elms()), config("elm[1-4]", exclude="elm[3-4]"))
        assert [entry["ranks"] for entry in result.scheduling["children"]] == ["0-1"]


@st.composite
def sites(draw):
    hosts = draw(st.lists(st.sampled_from(["elm1", "elm2", "elm3", "elm4", "ash7", "login"]), min_size=1, unique=True))
    cores, gpus = st.sampled_from(["0-7", "0-7", "1-7", "0-3", "2,5"]), st.sampled_from([None, None, "0-1", "1"])
    parts = [
        rspec.build(
            host,
            draw(cores),
            draw(gpus),
            ranks=[rank],
            properties={name: [rank] for name in draw(st.sets(st.sampled_from("ab")))},
        )
        for rank, host in enumerate(hosts)
    ]
    return parts[0].union(*parts[1:])


@given(
    st.lists(sites(), min_size=2, max_size=3), st.sampled_from([None, GPU]), st.sampled_from(["fluxion", "treepool"])
)
def test_any_change_gives_a_sound_site_in_which_what_stays_is_untouched(steps, xml, writer):
    old = rspec.add_topology(steps[0], groups={"rack": 2} if writer == "fluxion" else None, xml=xml, writer=writer)
    for site in steps[1:]:
        new, _ = synced(old, site)
        assert plain(new) == plain(site)
        if writer == "fluxion":
            before, after = vertices(old), vertices(new)
            same = [node[0] for rank, node in plain(old).items() if plain(new).get(rank) == node]
            for path, vertex in before.items():
                if any(f"/{host}/" in f"{path}/" for host in same):
                    assert after[path] == vertex
                elif path in after:
                    assert after[path]["id"] == vertex["id"]
        old = new


class TestCommands:
    ADD = ("graph", "add", "flux.toml", "--group", "rack:4", "--xml", "cpu.xml", "--xml", "elm[7-8]:gpu.xml")
    SYNC = ("graph", "sync", "graph.json", "--inventory", "flux.toml")

    @pytest.fixture
    def site(self, cli, tmp_path, monkeypatch):
        shutil.copytree(SITE, tmp_path / "site")
        monkeypatch.chdir(tmp_path / "site")
        cli(*self.ADD, "--only-scheduling", "-o", "graph.json")
        return tmp_path / "site"

    def test_add_says_what_the_site_needs(self, cli):
        R = rspec.dumps(elms())
        assert not cli("graph", "add", stdin=R).err
        racks, sockets = (
            cli("graph", "add", *more, stdin=R).err for more in (["--group", "rack:2"], ["--xml", SITE / "cpu.xml"])
        )
        assert ("match-format" in racks, "match-policy" in racks, "match-policy" in sockets) == (True, False, True)
        assert "sched-simple" in cli("graph", "add", "--writer", "TreePool", stdin=R).err

    @pytest.mark.parametrize(
        ("table", "writer", "advice"),
        [
            ("", "fluxion", ["match-format", "match-policy"]),
            ('[sched-fluxion-resource]\nmatch-format = "rv1"', "fluxion", ["match-policy"]),
            ('[sched-fluxion-resource]\nmatch-policy = "lonodex"', "fluxion", ["match-format"]),
            ("", "treepool", ["sched-simple"]),
            ('[modules.alternatives]\nsched = "sched-simple"', "treepool", []),
        ],
    )
    def test_add_does_not_ask_for_what_is_set(self, cli, tmp_path, table, writer, advice):
        (tmp_path / "f.toml").write_text(f'[resource]\nconfig = [{{hosts = "elm1", cores = "0-7"}}]\n{table}\n')
        said = cli("graph", "add", tmp_path / "f.toml", "--xml", SITE / "cpu.xml", "--writer", writer).err
        assert [word for word in ("match-format", "match-policy", "sched-simple") if word in said] == advice

    def test_sync_keeps_a_vertex_to_a_line(self, cli, site):
        old = cli(*self.ADD, "--only-scheduling", "--lines").out
        (site / "flux.toml").write_text((site / "flux.toml").read_text().replace("elm[1-8]", "elm[1-9]"))
        new = cli("graph", "sync", "--inventory", "flux.toml", stdin=old).out
        graph = json.loads(new)["graph"]
        assert new.count("\n") > len(graph["nodes"]) + len(graph["edges"])
        # The last vertex and the last edge gain a comma.
        assert len(set(old.splitlines()) - set(new.splitlines())) == 2

    def test_sync_does_not_replace_the_configuration(self, cli, site):
        text = (site / "flux.toml").read_text()
        assert "is an input" in cli(*self.SYNC, "-o", "flux.toml", status=2).err
        assert (site / "flux.toml").read_text() == text

    def test_add_does_not_overwrite_a_graph_unasked(self, cli, site):
        assert "graph sync" in cli(*self.ADD, "-o", "graph.json", status=1).err
        assert "graph sync" in cli("graph", "add", "graph.json", status=1).err
        assert list(json.loads(cli("graph", "add", "graph.json", "--replace").out)) == ["graph"]

    def test_drop_takes_a_bare_file_or_a_stale_r(self, cli, site):
        assert rspec.loads(cli("graph", "drop", "graph.json").out) == rspec.from_config("flux.toml").without_graph()
        stale = rspec.dumps(racked()).replace('["elm[1-4]"]', '["oak[1-4]"]')
        assert str(rspec.loads(cli("graph", "drop", stdin=stale).out).nodelist) == "oak[1-4]"

    @pytest.mark.parametrize(("host", "is_refused"), [("elm1", True), ("elm8", False)])
    def test_an_exclusion_that_treepool_refuses_draws_a_warning(self, cli, site, host, is_refused):
        entries = 'config = [{hosts = "elm[1-8]", cores = "0"}]'
        (site / "flux.toml").write_text(f'[resource]\nexclude = "{host}"\n{entries}\n')
        add = ("graph", "add", "flux.toml", "--writer", "treepool", "--only-scheduling", "--replace")
        for command in (add, self.SYNC):
            assert ("would not get rank 0" in cli(*command, "-o", "graph.json").err) == is_refused

    @pytest.mark.parametrize("indent", [1, "\t"])
    def test_check_only_tells_and_a_file_that_needs_nothing_is_not_rewritten(self, cli, site, indent):
        graph, settings = site / "graph.json", site / "flux.toml"
        graph.write_text(text := json.dumps(json.loads(graph.read_text()), indent=indent))
        assert cli(*self.SYNC, "-o", "graph.json").err == "rspec: nothing to change\n"
        settings.write_text(settings.read_text().replace("elm[1-8]", "elm[2-8]"))
        told = cli(*self.SYNC, "--check", status=1)
        assert told.out == "remove elm1\nrenumber elm[2-8] from ranks 1-7 to ranks 0-6\n"
        assert "resource.exclude" in told.err
        assert graph.read_text() == text
        cli(*self.SYNC, "-o", "graph.json")
        cli(*self.SYNC, "--check")
        assert graph.read_text().startswith(text[:100])

    @pytest.mark.parametrize(
        ("arguments", "status", "reason"),
        [
            ("sync graph.json", 2, "--inventory"),
            ("sync flux.toml", 2, "name the file that holds the graph"),
            ("sync graph.json --check -o a", 2, "--check writes nothing"),
            ("add flux.toml --group rack", 2, "neither TYPE:N"),
            ("add flux.toml --xml cpu.xml --xml gpu.xml", 2, "twice for all hosts"),
            ("add flux.toml --xml elm1:flux.toml", 1, "flux.toml: this is not XML"),
            ("add flux.toml --xml elm1:none.xml", 2, "none.xml"),
        ],
    )
    def test_refusals(self, cli, site, arguments, status, reason):
        assert reason in cli("graph", *arguments.split(), status=status).err

    def test_encode_takes_hosts_for_ranks(self, cli):
        R = cli("encode", "--hosts", "elm[1-4]", "-p", "ssd:elm[2-3]", "-p", "ssd:0").out
        assert rspec.loads(R).properties == {"ssd": rspec.IdSet("0-2")}
        assert "no host elm9" in cli("encode", "--hosts", "elm1", "-p", "ssd:elm9", status=1).err
