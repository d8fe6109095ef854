"""A machine with chassis and storage nodes, and edits of its graph by path."""

import io
import json

import rspec

TOPOLOGY = {"socket": [{"cores": "0-1", "memory": 64}, {"cores": "2-3", "memory": 64}]}


class Editor:
    def __init__(self, graph):
        self.vertices, self.edges = graph["nodes"], graph["edges"]

    def _subtree(self, path):
        return [v for v in self.vertices if f"{v['metadata']['paths']['containment']}/".startswith(f"{path}/")]

    def _at(self, path):
        return next(vertex for vertex in self.vertices if vertex["metadata"]["paths"]["containment"] == path)

    def _label(self, path):
        return self._at(path)["id"]

    def metadata(self, path):
        return self._at(path)["metadata"]

    def add(self, parent, leaf=None, **metadata):
        path = f"{parent}/{leaf or metadata.get('name') or metadata['type'] + str(metadata['id'])}"
        label = str(int(self.vertices[-1]["id"]) + 1 if self.vertices else 0)
        if parent:
            self.edges.append({"source": self._label(parent), "target": label})
        self.vertices.append({"id": label, "metadata": {**metadata, "paths": {"containment": path}}})
        return path

    def link(self, source, target, **metadata):
        self.edges.append({"source": self._label(source), "target": self._label(target), "metadata": metadata})

    def move(self, path, parent):
        label = self._label(path)
        next(edge for edge in self.edges if edge["target"] == label)["source"] = self._label(parent)
        for paths in [vertex["metadata"]["paths"] for vertex in self._subtree(path)]:
            paths["containment"] = parent + paths["containment"][path.rindex("/") :]

    def remove(self, path):
        gone = {vertex["id"] for vertex in self._subtree(path)}
        self.vertices[:] = [vertex for vertex in self.vertices if vertex["id"] not in gone]
        self.edges[:] = [edge for edge in self.edges if edge["target"] not in gone]


def rabbit_machine(chassis=4, without=(), sizes=()):
    """Each chassis has four nodes, a storage node that it names, and two SSDs that have no id."""
    graph = {"nodes": [], "edges": []}
    editor, hosts = Editor(graph), []
    editor.add("", type="cluster", name="elm")
    for number in range(chassis):
        top = editor.add("/elm", type="chassis", id=number, properties={"rabbit": f"rabbit{number}"})
        for ssd in ("ssd0", "ssd1"):
            editor.add(top, ssd, type="ssd", size=dict(sizes).get(number, 894), unit="GiB")
        nodes = {**{f"elm{4 * number + n}": "node" for n in range(1, 5)}, f"rabbit{number}": "storage_node"}
        for host in (host for host in nodes if host not in without):
            node = editor.add(top, type=nodes[host], name=host, rank=len(hosts))
            for core in (0, 1):
                editor.add(node, type="core", id=core, rank=len(hosts))
            hosts.append(host)
    return rspec.build(hosts, "0-1").replace(scheduling={"graph": graph})


def _loaded(scheduling):
    return rspec.load_scheduling(io.StringIO(json.dumps(scheduling)))


def bare(R):
    return _loaded(R.scheduling)


def edited(source, change):
    is_whole = isinstance(source, rspec.Document)
    scheduling = source.scheduling if is_whole else source.to_dict()
    change(Editor(scheduling["graph"]))
    return source.replace(scheduling=scheduling) if is_whole else _loaded(scheduling)


def four_domains():
    """hwloc's XML for a node of four sockets, each with 4 cores and 64 GiB."""

    def socket(number):
        cores = "".join(f'<object type="Core" cpuset="{1 << 4 * number + core:#x}"/>' for core in range(4))
        cpus = f'cpuset="{0xF << 4 * number:#x}"'
        memory = f'<object type="NUMANode" {cpus} local_memory="{64 * 2**30}"/>'
        return f'<object type="Package" {cpus}>{memory}{cores}</object>'

    sockets = "".join(map(socket, range(4)))
    return f'<topology version="2.0"><object type="Machine" cpuset="0xffff">{sockets}</object></topology>'
