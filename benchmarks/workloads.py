"""The inputs of the benchmarks, made without rspec and the same on every run.

At scale 1 the machine has 11,520 nodes of 96 cores and 4 GPUs, and runs 10,000 jobs.
"""

import json
import random
from pathlib import Path

NODES, JOBS, GRAPH_NODES = 11_520, 10_000, 1_024
CORES, GPUS, FIRST_HOST = 96, 4, 1001


def span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}-{high}"


def idset(ids) -> str:
    runs = []
    for i in sorted(ids):
        if runs and runs[-1][1] == i - 1:
            runs[-1][1] = i
        else:
            runs.append([i, i])
    return ",".join(span(*run) for run in runs)


def hosts(low: int, high: int) -> str:
    ids = span(low + FIRST_HOST, high + FIRST_HOST)
    return f"cap{ids}" if low == high else f"cap[{ids}]"


def document(low: int, high: int, entries=None, **execution) -> dict:
    """Ranks from low to high: whole nodes, unless there are entries."""
    entries = entries or [{"rank": span(low, high), "children": {"core": span(0, CORES - 1), "gpu": span(0, GPUS - 1)}}]
    return {"version": 1, "execution": {"R_lite": entries, "nodelist": [hosts(low, high)], **execution}}


def fragmented(nodes: int, seed: int) -> dict:
    """Most nodes have a set of free cores that no other has."""
    rng = random.Random(seed)
    ranks_by_shape = {}
    for rank in range(nodes):
        blocks = [block for block in range(CORES // 8) if rng.random() < 0.5] or [0]
        cores = idset(block * 8 + i for block in blocks for i in range(8))
        gpus = idset(gpu for gpu in range(GPUS) if rng.random() < 0.5)
        ranks_by_shape.setdefault((cores, gpus), []).append(rank)
    entries = [
        {"rank": idset(ranks), "children": {"core": cores, **({"gpu": gpus} if gpus else {})}}
        for (cores, gpus), ranks in ranks_by_shape.items()
    ]
    return document(0, nodes - 1, entries)


def jobs(nodes: int, count: int) -> list:
    """Four jobs in five take a quarter of a node, and the others 1 to 8 whole nodes. None overlap."""
    rng = random.Random(20)
    made, rank = [], 0
    while len(made) < count:
        queue = "debug" if rank < nodes // 10 else "batch"
        times = {"starttime": 1798200000.25 + len(made), "expiration": 1798286400.25 + len(made)}
        if rng.random() < 0.5:
            width = rng.choice([1, 1, 2, 2, 4, 8])
            width = min(width, nodes // 10 - rank) if queue == "debug" else width
            made.append((queue, document(rank, rank + width - 1, nslots=width, **times)))
            rank += width
            continue
        for quarter in range(4):
            children = {"core": span(quarter * 24, quarter * 24 + 23), "gpu": str(quarter)}
            made.append((queue, document(rank, rank, [{"rank": str(rank), "children": children}], nslots=1, **times)))
        rank += 1
    made = made[:count]
    rng.shuffle(made)
    return [
        {
            "id": 4096 + n,
            "priority": 16,
            "userid": 5000,
            "t_submit": 1798190000.0 + n,
            "R": {**R, "attributes": {"system": {"queue": queue}}},
        }
        for n, (queue, R) in enumerate(made)
    ]


def graph(nodes: int) -> dict:
    vertices, edges = [], []

    def add(parent, path, **metadata):
        vertex = str(len(vertices))
        vertices.append({"id": vertex, "metadata": {**metadata, "paths": {"containment": path}}})
        if parent is not None:
            edges.append({"source": parent, "target": vertex})
        return vertex

    cluster = add(None, "/cluster0", type="cluster")
    for rank in range(nodes):
        host = hosts(rank, rank)
        node = add(cluster, f"/cluster0/{host}", type="node", name=host, rank=rank)
        for kind, count in (("core", CORES), ("gpu", GPUS)):
            for i in range(count):
                add(node, f"/cluster0/{host}/{kind}{i}", type=kind, id=i, rank=rank)
    return {**document(0, nodes - 1), "scheduling": {"graph": {"nodes": vertices, "edges": edges}}}


def racked_graph(racks: int = 32, nodes: int = 32) -> dict:
    """A `scheduling` value. Each node has two sockets, of 16 cores and a GPU each."""
    vertices, edges = [], []

    def add(parent, kind, number, rank=-1, **more):
        above = vertices[parent]["metadata"]["paths"]["containment"] if vertices else ""
        paths = {"containment": f"{above}/{more.get('name', f'{kind}{number}')}"}
        metadata = {"type": kind, "id": number, "rank": rank, **more, "paths": paths}
        edges.extend([{"source": str(parent), "target": str(len(vertices))}] if vertices else [])
        vertices.append({"id": str(len(vertices)), "metadata": metadata})
        return len(vertices) - 1

    cluster = add(None, "cluster", 0)
    for number in range(racks):
        rack = add(cluster, "rack", number)
        for rank in range(number * nodes, (number + 1) * nodes):
            node = add(rack, "node", rank, rank, name=f"elm{rank}")
            for half in range(2):
                socket = add(node, "socket", half, rank)
                for core in range(16 * half, 16 * half + 16):
                    add(socket, "core", core, rank)
                add(socket, "gpu", half, rank)
    return {"graph": {"nodes": vertices, "edges": edges}}


def write(folder: Path, scale: float = 1) -> None:
    nodes, count = round(NODES * scale), round(JOBS * scale)
    queues = {"debug": span(0, nodes // 10 - 1), "batch": span(nodes // 10, nodes - 1)}
    shuffled = random.Random(3).sample([hosts(rank, rank) for rank in range(nodes)], nodes)
    running = jobs(nodes, count)
    one_core = [document(0, 1, [{"rank": "0-1", "children": {"core": str(2 * i)}}]) for i in range(count)]
    contents = {
        "small.json": [document(4, 5, nslots=2, starttime=1798200000.25, expiration=1798203600.25)],
        "inventory.json": [document(0, nodes - 1, properties=queues)],
        "fragmented.json": [fragmented(nodes, 1)],
        "fragmented2.json": [fragmented(nodes, 2)],
        "graph.json": [graph(round(GRAPH_NODES * scale))],
        "graphless.json": [document(0, round(GRAPH_NODES * scale) - 1)],
        "jobs.jsonl": running,
        # Shapes that invite quadratic work.
        "properties.json": [document(0, nodes - 1, properties={f"p{rank}": str(rank) for rank in range(nodes)})],
        "shuffled.json": [document(0, nodes - 1, nodelist=shuffled)],
        "documents.jsonl": [job["R"] for job in running],
        "crowded.jsonl": [{"id": i, "R": R} for i, R in enumerate(one_core)],
        "clashing.jsonl": [{"id": i, "R": document(i // 2, nodes // 2 + i // 2)} for i in range(count)],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in contents.items():
        (folder / name).write_text("".join(json.dumps(value) + "\n" for value in values))
    (folder / "hosts.toml").write_text(
        "".join(f'[[resource.config]]\nhosts = "{host}"\ncores = "0-3"\n' for host in shuffled)
    )
