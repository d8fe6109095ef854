"""The commands for people: show, fmt and graph."""

import io
import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import networkx
import pytest
from machines import TOPOLOGY, bare, rabbit_machine
from support import DATA, ROOT, document, needs_graphviz, recorded

import rspec

INVENTORY = DATA / "flux" / "inventory-with-graph.json"
AWKWARD = '<b>&amp;"\\N\x1b\\'


class TestShow:
    def test_a_job(self, cli):
        R = rspec.build(
            "oak[1-2]", "0-7", "0", queue="batch", starttime=86400, expiration=91800, properties={"ssd": "1"}
        )
        assert cli("show", stdin=rspec.dumps(R.generate_graph())).out.splitlines() == [
            "Queue       batch",
            "Start       1970-01-02 00:00:00 UTC",
            "Expiration  1970-01-02 01:30:00 UTC (after 1:30:00)",
            "Total       2 nodes, 16 cores, 2 GPUs",
            "Scheduling  fluxion, a graph of 1 cluster, 2 nodes, 16 cores and 2 gpus",
            "",
            "EACH HAS         NODES  RANKS  HOSTS",
            "core 0-7  gpu 0      2  0-1    oak[1-2]",
            "",
            "PROPERTY  NODES  RANKS  HOSTS",
            "ssd           1  1      oak2",
        ]

    @pytest.mark.parametrize(("expiration", "shown"), [(rspec.NO_LIMIT, "unlimited\n"), (1e300, "1e+300 s after 1970")])
    def test_times_that_are_no_dates(self, cli, expiration, shown):
        assert shown in cli("show", stdin=rspec.dumps(rspec.build("a", "0", starttime=1, expiration=expiration))).out

    def test_many_kinds_fit_a_screen_and_json_has_them_all(self, cli):
        nodes = [rspec.build(f"oak{i}", [i], ranks=[i], properties={f"p{i}": [i]}) for i in range(300)]
        text = rspec.dumps(rspec.Document.union(*nodes))
        assert len(cli("show", stdin=text).out.splitlines()) <= 24
        facts = json.loads(cli("show", "--format", "json", stdin=text).out)
        assert (len(facts["kinds"]), len(facts["properties"]), facts["nodelist"]) == (300, 300, "oak[0-299]")


class TestFmt:
    def test_in_place(self, cli, tmp_path):
        path = tmp_path / "R.json"
        messy = json.dumps(document(core="[0,1]", site="caf\xe9"), indent=4, ensure_ascii=False).encode("utf-8-sig")
        path.write_bytes(messy)
        assert "not in normal form" in cli("fmt", "--check", path, status=1).out
        assert path.read_bytes() == messy
        cli("fmt", path)
        assert path.read_text() == json.dumps(document(core="0-1", site="caf\xe9"), indent=2) + "\n"
        cli("fmt", "--check", path)

    def test_a_normal_file_keeps_its_layout_unless_asked(self, cli):
        text = json.dumps(document(), indent="\t")
        assert cli("fmt", stdin=text).out == text
        assert cli("fmt", "--indent", "0", stdin=text).out == json.dumps(document(), separators=(",", ":")) + "\n"

    @pytest.mark.parametrize("core", ["0-1", "0,1"])
    @pytest.mark.parametrize(
        "source", ["/dev/stdin < R", "/dev/stdin < <(cat R)", "<(cat R)", "fifo & cat R > fifo; wait"]
    )
    def test_a_stream_goes_to_standard_output(self, tmp_path, source, core):
        text = json.dumps(document(core=core))
        (tmp_path / "R").write_text(text)
        os.mkfifo(tmp_path / "fifo")
        command = ["bash", "-c", f'"$0" -m rspec fmt {source}', sys.executable]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=60)
        assert json.loads(done.stdout) == document(core="0-1")
        assert (tmp_path / "R").read_text() == text

    def test_a_bad_file_is_left_alone_and_the_others_are_done(self, cli, tmp_path):
        (tmp_path / "bad").write_text("{")
        (tmp_path / "messy").write_text(json.dumps(document(core="0,1")) * 2)
        cli("fmt", tmp_path / "bad", tmp_path / "messy", status=1)
        assert (tmp_path / "bad").read_text() == "{"
        assert list(map(json.loads, (tmp_path / "messy").read_text().splitlines())) == [document(core="0-1")] * 2


class TestGraph:
    @pytest.fixture
    def awkward(self):
        R = rspec.build("oak1", "0").generate_graph()
        graph = R.graph.copy()
        graph.nodes["0"].update(name=AWKWARD, image="x.png", site={"a": [1]})
        return rspec.dumps(R.with_graph(graph))

    def test_add_and_drop(self, cli):
        bare = cli("graph", "drop", INVENTORY).out
        assert rspec.loads(bare) == recorded("inventory")
        assert len(rspec.loads(cli("graph", "add", stdin=bare).out).graph) == 67
        assert "--replace" in cli("graph", "add", INVENTORY, status=1).err
        cli("graph", "add", "--replace", INVENTORY)

    def test_graphml_is_read_back(self, cli, awkward):
        graph = networkx.read_graphml(io.StringIO(cli("graph", "export", stdin=awkward).out))
        assert graph.nodes["0"]["name"] == AWKWARD.replace("\x1b", "\\u001b")
        assert (json.loads(graph.nodes["0"]["site"]), list(graph.edges)) == ({"a": [1]}, [("0", "1"), ("1", "2")])

    @needs_graphviz
    def test_names_stay_text_in_pictures(self, cli, awkward):
        from rspec._render.drawing import render

        exported = render(cli("graph", "export", "--format", "dot", stdin=awkward).out, "svg")
        for svg in (cli("graph", "draw", stdin=awkward).out, exported):
            texts = [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]
            assert AWKWARD.replace("\x1b", "\\u001b") in texts

    @needs_graphviz
    def test_the_extension_chooses_the_format(self, cli, tmp_path):
        cli("graph", "draw", INVENTORY, "-o", tmp_path / "R.png")
        assert (tmp_path / "R.png").read_bytes().startswith(b"\x89PNG")
        cli("graph", "draw", INVENTORY, "-o", tmp_path / "R.doc", status=2)

    def test_jobs_colour_an_inventory(self, cli):
        inventory, jobs, config = (ROOT / "examples" / name for name in ("cluster.json", "jobs.jsonl", "config.toml"))
        dot = cli("graph", "draw", inventory, "--jobs", jobs, "--config", config, "--format", "dot").out
        assert r"oak2\n1 node, 16 cores\npartly in use by debug jobs\n12 cores free" in dot
        assert r"oak[3-4]\n2 nodes, 32 cores\nall free in debug" in dot

    def test_without_graphviz(self, cli, monkeypatch, tmp_path):
        monkeypatch.setenv("PATH", str(tmp_path))
        assert "pictures need Graphviz" in cli("graph", "draw", INVENTORY, status=2).err

    def test_a_configuration_gives_the_inventory_and_the_queues(self, cli):
        inventory, jobs, config = (ROOT / "examples" / name for name in ("cluster.json", "jobs.jsonl", "config.toml"))
        draw = ["graph", "draw", "--jobs", jobs, "--format", "dot"]
        assert cli(*draw, config).out == cli(*draw, inventory, "--config", config).out
        assert cli("show", config).out.startswith(cli("show", inventory).out)

    @pytest.mark.parametrize("name", ["inventory-with-graph", "fluxion-rv1-job1", "subinstance-job"])
    def test_graphml_has_what_the_networkx_graph_does(self, name):
        R = recorded(name)
        read = networkx.read_graphml(io.BytesIO(rspec.export(R)))
        for label, metadata in R.graph.nodes(data=True):
            wanted = {key: json.dumps(value) if isinstance(value, dict) else value for key, value in metadata.items()}
            # Older versions of networkx drop empty strings.
            assert {"unit": "", **read.nodes[label]} == wanted
        assert list(read.edges(data=True)) == list(R.graph.edges(data=True))

    def test_the_library_names_its_arguments(self):
        R = rspec.build("oak1", "0")
        for call in (rspec.draw, rspec.export):
            with pytest.raises(rspec.Error, match="format must be one of"):
                call(R, "pdf")
        with pytest.raises(rspec.Error, match="give recover the inventory"):
            rspec.draw(R, state=rspec.recover([]))


class TestBareFiles:
    POOL = json.dumps({"writer": "TreePool", "children": [{"ranks": "0-2", "topo": TOPOLOGY}]})

    @pytest.mark.parametrize("command", ["show", "graph tree", "graph draw --format dot", "graph export"])
    def test_a_graph_looks_as_it_does_in_its_r(self, cli, command):
        R = rabbit_machine()
        assert cli(*command.split(), stdin=rspec.dumps(bare(R))).out == cli(*command.split(), stdin=rspec.dumps(R)).out

    def test_a_graph_without_ranks_is_counted(self, cli):
        text = re.sub(',"rank":[0-9]+', "", rspec.dumps(bare(rabbit_machine())))
        assert cli("show", stdin=text).out.splitlines()[:2] == [
            "Total       20 nodes, 40 cores, 0 GPUs",
            "Hosts       elm[1-16],rabbit[0-3]",
        ]

    def test_a_topology_names_no_host(self, cli):
        facts = json.loads(cli("show", "--format", "json", stdin=self.POOL).out)
        assert (facts["ranks"], facts["nodelist"], facts["ncores"]) == ("0-2", "", 12)

    def test_a_topology_is_spelt_out_for_export(self, cli):
        graph = networkx.read_graphml(io.StringIO(cli("graph", "export", stdin=self.POOL).out))
        paths = {json.loads(paths)["containment"] for _, paths in graph.nodes(data="paths")}
        assert networkx.is_arborescence(graph)
        assert (len(paths), "/cluster0/rank2/socket1/core3" in paths) == (28, True)

    def test_another_writers_data_has_no_tree(self, cli):
        assert "neither Fluxion's graph nor" in cli("graph", "tree", stdin='{"writer": "mine"}', status=1).err

    def test_fmt_writes_the_form_that_it_read(self, cli):
        scheduling = rabbit_machine().scheduling
        assert json.loads(cli("fmt", stdin=json.dumps({"writer": "fluxion:jgf", **scheduling})).out) == scheduling
        assert cli("fmt", "--indent", "1", stdin=self.POOL).out == json.dumps(json.loads(self.POOL), indent=1) + "\n"
