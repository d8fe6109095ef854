"""`compare` is empty exactly when two inventories mean the same.

A machine here is plain dicts and sets, whose equality is its meaning. Each is written out in a random spelling.
"""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rspec

HOSTS = ["elm1", "elm2", "elm3", "elm03", "oak9", "oak10", "x2-ib", "login"]
# The values of each fact about a host, by the first form of inventory that can hold it.
IN_R_LITE = {
    "cores": st.frozensets(st.integers(0, 4), min_size=1),
    "gpus": st.frozensets(st.integers(0, 1)),
    "properties": st.frozensets(st.sampled_from(["ssd", "debug"])),
}
IN_A_NODE = {"cores_in_socket0": st.integers(0, 2), "memory": st.sampled_from([0, 64, 128])}
FACTS = {
    "R_lite": IN_R_LITE,
    "TreePool": {
        **IN_R_LITE,
        **IN_A_NODE,
        "scratch": st.sampled_from([0, 100, 200]),
        "note": st.sampled_from(["", "old", "new"]),
    },
    "graph": {**IN_R_LITE, **IN_A_NODE, "rack": st.integers(0, 1), "down": st.booleans(), "powered": st.booleans()},
}
randoms = st.randoms(use_true_random=True)


@st.composite
def machines(draw, form):
    """A dict of each host's facts."""
    names = draw(st.lists(st.sampled_from(HOSTS), min_size=1, max_size=4, unique=True))
    kinds = draw(st.lists(st.fixed_dictionaries(FACTS[form]), min_size=1, max_size=2))
    return {name: {**draw(st.sampled_from(kinds)), "rank": rank} for rank, name in enumerate(names)}


@st.composite
def similar_machines(draw, form):
    """A machine, and the same after one edit, which may change nothing."""
    left = draw(machines(form))
    right = copy.deepcopy(left)
    name, other = draw(st.sampled_from(sorted(left))), draw(st.sampled_from(HOSTS))
    edit = draw(st.sampled_from(["none", "none", "hosts", "rename", *FACTS[form]]))
    if edit in FACTS[form]:
        right[name][edit] = draw(FACTS[form][edit])
    elif edit == "hosts" and other in right:
        right[name]["rank"], right[other]["rank"] = right[other]["rank"], right[name]["rank"]
    elif edit == "hosts":
        right[other] = {**right[name], "rank": len(right)}
    elif edit == "rename" and other not in right:
        right[other] = right.pop(name)
    return left, right


def sockets(host):
    cores, first = sorted(host["cores"]), host["cores_in_socket0"]
    return [part for part in (cores[:first], cores[first:]) if part]


def meaning(machine):
    """Two values of `cores_in_socket0` can give the same sockets."""
    return {
        name: {**host, "cores_in_socket0": sockets(host)} if "cores_in_socket0" in host else host
        for name, host in machine.items()
    }


class Speller:
    """Writes a machine as JSON, choosing at random wherever there is more than one way to say a thing."""

    def __init__(self, random, first_vertex_id=0):
        self.random, self.first_vertex_id = random, first_vertex_id

    def either(self):
        return self.random.random() < 0.5

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def object(self, required, **defaults):
        pairs = [*required.items(), *(pair for pair in defaults.items() if pair[0] not in required and self.either())]
        return dict(self.shuffled(pairs))

    def idset(self, ids):
        if self.either():
            return str(rspec.IdSet(ids))
        text = ",".join(map(str, sorted(ids)))
        return f"[{text}]" if text and self.either() else text

    def entries(self, hosts, key, body):
        """An entry for each host, or for each set of alike hosts."""
        alike, are_joined = {}, self.either()
        for host in hosts:
            alike.setdefault(repr({**host, "rank": are_joined or host["rank"]}), []).append(host)
        return self.shuffled(
            [
                self.object({key: self.idset([host["rank"] for host in some]), **body(some[0])})
                for some in alike.values()
            ]
        )

    def children(self, host):
        gpus = {"gpu": self.idset(host["gpus"])} if host["gpus"] else {}
        return {"children": self.object({"core": self.idset(host["cores"]), **gpus})}

    def document(self, machine, form):
        hosts, names = list(machine.values()), sorted(machine, key=lambda name: machine[name]["rank"])
        execution = {
            "R_lite": self.entries(hosts, "rank", self.children),
            "nodelist": self.random.choice([names, [",".join(names)], [str(rspec.Hostlist(names))]]),
        }
        if properties := {name for host in hosts for name in host["properties"]}:
            execution["properties"] = {
                name: self.idset([host["rank"] for host in hosts if name in host["properties"]])
                for name in self.shuffled(sorted(properties))
            }
        data = {"version": 1, "execution": self.object(execution, starttime=0.0, expiration=0, properties={})}
        if form == "TreePool":
            data["scheduling"] = self.object({"writer": form, "children": self.entries(hosts, "ranks", self.topology)})
        elif form == "graph":
            data["scheduling"] = self.object({"graph": self.graph(machine)}, writer="fluxion:jgf")
        return rspec.from_dict(self.object(data))

    def topology(self, host):
        domains = [{"cores": self.idset(cores)} for cores in sockets(host)]
        if host["gpus"]:
            domains[0]["gpus"] = self.idset(host["gpus"])
        topo = {"socket": [self.object(domain, gpus="") for domain in domains]}
        if host["memory"]:
            topo["memory"] = host["memory"]
        if host["scratch"]:
            topo["storage"] = [self.object({"path": "/scratch", "capacity": host["scratch"]}, unit="GiB")]
        note = {"note": host["note"]} if host["note"] else {}
        return {"topo": self.object(topo, storage=[]), **note}

    def graph(self, machine):
        vertices = vertices_of(machine)
        labels = {path: str(number) for number, path in enumerate(sorted(vertices), self.first_vertex_id)}
        nodes, edges = [], []
        for path, metadata in vertices.items():
            parent, _, name = path.rpartition("/")
            defaults = {"name": name, "basename": metadata["type"], "uniq_id": int(labels[path]), "rank": -1, "size": 1}
            defaults.update(unit="", exclusive=False, status=0, properties={})
            metadata = self.object({**metadata, "paths": {"containment": path}}, **defaults)
            nodes.append(self.object({"id": labels[path], "metadata": metadata}))
            if parent:
                ends = {"source": labels[parent], "target": labels[path]}
                edges.append(self.object(ends, metadata={"subsystem": "containment"}))
            if machine.get(name, {}).get("powered"):
                ends = {"source": labels["/cluster0"], "target": labels[path]}
                edges.append({**ends, "metadata": {"subsystem": "power"}})
        return self.object({"nodes": self.shuffled(nodes), "edges": self.shuffled(edges)})


def vertices_of(machine):
    """The metadata of each vertex, by path."""
    vertices = {"/cluster0": {"type": "cluster", "id": 0}}

    def add(parent, kind, number, **metadata):
        vertices[f"{parent}/{kind}{number}"] = {"type": kind, "id": number, **metadata}
        return f"{parent}/{kind}{number}"

    for name, host in machine.items():
        rank, node = host["rank"], f"{add('/cluster0', 'rack', host['rack'])}/{name}"
        vertices[node] = {"type": "node", "name": name, "id": HOSTS.index(name), "rank": rank}
        if host["properties"]:
            vertices[node]["properties"] = dict.fromkeys(host["properties"], "")
        if host["down"]:
            vertices[node]["status"] = 1
        if host["memory"]:
            add(node, "memory", 0, rank=rank, size=host["memory"], unit="GiB")
        for gpu in host["gpus"]:
            add(node, "gpu", gpu, rank=rank)
        for number, cores in enumerate(sockets(host)):
            socket = add(node, "socket", number, rank=rank)
            for core in cores:
                add(socket, "core", core, rank=rank)
    return vertices


@pytest.mark.parametrize("form", FACTS)
@given(data=st.data(), random=randoms)
def test_there_is_no_difference_exactly_when_the_meaning_is_the_same(form, data, random):
    left, right = data.draw(similar_machines(form))
    one, other = (Speller(random).document(machine, form) for machine in (left, right))
    are_same = meaning(left) == meaning(right)
    assert (rspec.compare(one, other) == [], rspec.compare(other, one) == []) == (are_same, are_same)
    if form == "graph":
        assert (rspec.compare(one.scheduling, other.scheduling) == []) == are_same


@pytest.mark.parametrize("form", FACTS)
@given(data=st.data(), random=randoms)
def test_the_hosts_that_are_named_are_those_that_changed(form, data, random):
    left, right = data.draw(similar_machines(form))
    found = rspec.compare(*(Speller(random).document(machine, form) for machine in (left, right)))
    named = {host for difference in found if difference.kind != "numbering" for host in difference.hosts}
    # A site's own keys in TreePool's entries are reported by rank.
    one, other = ({name: {**host, "note": ""} for name, host in meaning(side).items()} for side in (left, right))
    assert named == {name for name in {*left, *right} if one.get(name) != other.get(name)}


@given(machines("graph"), randoms)
def test_renumbered_vertices_are_one_difference(machine, random):
    found = rspec.compare(Speller(random).document(machine, "graph"), Speller(random, 7).document(machine, "graph"))
    assert [(difference.kind, difference.subject) for difference in found] == [("numbering", "id")]
