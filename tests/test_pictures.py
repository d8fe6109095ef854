"""What the pictures keep apart, and where their boxes and edges lie."""

import json
import re
import shlex
import subprocess

import pytest
from support import needs_graphviz

import rspec
from rspec.flux import Snapshot


def config(nodes=8):
    entries = [{"hosts": f"elm[1-{nodes}]", "cores": "0-3"}, {"hosts": "elm[1-3]", "properties": ["debug"]}]
    queues = {"debug": {"requires": ["debug"]}, "batch": {"requires": ["^debug"]}}
    return {"resource": {"config": entries, "exclude": "elm1"}, "queues": queues}


def racked(nodes=8):
    return rspec.add_topology(config(nodes), groups={"rack": 4})


def job(rank, cores="0-3", queue="batch"):
    return {"id": rank + 1, "queue": queue, "R": rspec.build(f"elm{rank + 1}", cores, ranks=[rank]).to_dict()}


def outline(dot):
    """Each box's first and third lines, indented by its depth."""
    depths, lines = {}, []
    parents = {child: parent for parent, child in re.findall(r"(\d+) -> (\d+)", dot)}
    for number, label in re.findall(r'(\d+) \[label="([^"]*)"', dot):
        depths[number] = depths[parents[number]] + 1 if number in parents else 0
        lines.append("  " * depths[number] + ": ".join(label.split(r"\n")[0:3:2]))
    return lines


def usage(inventory, records, **options):
    state = rspec.recover(records, inventory, config(inventory.nnodes), **options)
    return rspec.draw(inventory, "dot", state=state).decode()


def test_racks_queues_and_marks_are_kept_apart():
    assert outline(usage(racked(), [job(4), job(5, "0"), job(6)], drained="6-7")) == [
        "elm[1-8]: running 3 jobs",
        "  rack0",
        "    elm4: all free in batch",
        "    elm[2-3]: all free in debug",
        "    elm1: excluded",
        "  rack1",
        "    elm5: all in use by batch jobs",
        "    elm6: partly in use by batch jobs",
        "    elm7: drained, but in use by batch jobs",
        "    elm8: drained",
    ]


def test_alike_racks_share_their_boxes():
    assert outline(usage(racked(400), []))[-2:] == ["  rack[1-99]  (99 racks)", "    elm[5-400]: all free in batch"]


def test_a_large_busy_machine_folds_but_hides_no_mark():
    records = [job(rank, "0" if rank % 7 else "0-3") for rank in range(4, 400) if rank % 5 > rank % 3]
    lines = outline(usage(racked(400), records, drained=range(5, 400, 23)))
    assert len(lines) < 32
    assert {line.rpartition(": ")[2] for line in lines} >= {"drained", "excluded", "all free in debug"}


def test_a_snapshot_gives_the_site_the_jobs_and_what_is_drained(cli, tmp_path):
    tables = {**config(), "resource": {"exclude": "elm1"}}
    snapshot = Snapshot([job(0, queue="debug")], rspec.dumps(racked()), tables, {})
    snapshot.drained = rspec.IdSet("7")
    snapshot.save(tmp_path)
    lines = outline(cli("graph", "draw", "--jobs", tmp_path, "--format", "dot").out)
    assert {"    elm1: excluded, but in use by debug jobs", "    elm8: drained"} < set(lines)


@pytest.mark.parametrize("has_graph", [False, True])
def test_the_tree_marks_excluded_hosts(tmp_path, has_graph):
    site = config()
    if has_graph:
        (tmp_path / "graph.json").write_text(json.dumps(racked().scheduling))
        site["resource"]["scheduling"] = str(tmp_path / "graph.json")
    assert "elm1  (excluded, debug)" in str(rspec.tree(site)[0])


@needs_graphviz
@pytest.mark.parametrize("with_jobs", [False, True])
def test_no_edge_crosses_a_box(with_jobs):
    records = [job(rank, "0" if rank % 7 else "0-3") for rank in range(4, 40) if rank % 5 > rank % 3]
    inventory = racked(40).replace(properties={"debug": "0-2", "a-long-name-widens-its-box": "9,17", "b": "30"})
    dot = usage(inventory, records) if with_jobs else rspec.draw(inventory, "dot", exact=True).decode()
    done = subprocess.run(["dot", "-Tplain"], input=dot, capture_output=True, text=True, check=True)
    rows = list(map(shlex.split, done.stdout.splitlines()))
    boxes = [list(map(float, row[2:6])) for row in rows if row[0] == "node"]
    edges = [list(map(float, row[4 : 4 + 2 * int(row[3])])) for row in rows if row[0] == "edge"]
    assert (len(edges), done.stderr) == (len(boxes) - 1, "")
    for x0, y0, *_, x1, y1 in edges:
        points = [(x0 + (x1 - x0) * step / 50, y0 + (y1 - y0) * step / 50) for step in range(51)]
        for x, y, width, height in boxes:
            assert not any(abs(px - x) < width / 2 - 0.02 and abs(py - y) < height / 2 - 0.02 for px, py in points)
