"""Jobspecs of any shape, held to a search that tries every placement on a small machine."""

from itertools import combinations, combinations_with_replacement

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pool_support import jobspec_of, marked_down, resource, site

import rspec

MACHINE = site(4, racks=2, sockets=2, cores=4, gpus=2, memory=1, rack_ssds=[100, 100])
SIZES = {"core": 1, "gpu": 1, "memory": 8, "ssd": 100}
IN_NODE = {"socket", "core", "gpu", "memory"}


def by_path(R):
    nodes = R.scheduling["graph"]["nodes"]
    return {vertex["metadata"]["paths"]["containment"] + "/": vertex["metadata"] for vertex in nodes}


VERTICES = by_path(MACHINE)
LEAVES = {path for path, vertex in VERTICES.items() if vertex["type"] in SIZES}


def under(top, kind):
    return [path for path, vertex in VERTICES.items() if vertex["type"] == kind and path.startswith(top)]


def parent(path):
    return path[: path.rindex("/", 0, -1) + 1]


class BruteForce:
    """Each method yields every way to add to `used`, which says of a placement's vertices whether they are whole."""

    def __init__(self, available, taken):
        # A job runs on a node only if it can have a core there.
        lacking = tuple(node for node in under("/", "node") if not available.intersection(under(node, "core")))
        self.has_core = len(lacking) < len(under("/", "node"))
        self.available = {path for path in available if not path.startswith(lacking)}
        self.taken = taken

    def fits(self, resources):
        return self.has_core and any(True for _ in self.all_of(resources, "/", False, {}))

    def all_of(self, resources, top, in_slot, used):
        if not resources:
            yield used
            return
        first, *rest = resources
        place = self.slots if first["type"] == "slot" else self.leaves if first["type"] in SIZES else self.vertices
        for more in place(first, top, in_slot, used):
            yield from self.all_of(rest, top, in_slot, more)

    def each(self, tasks, used):
        if not tasks:
            yield used
            return
        for more in tasks[0](used):
            yield from self.each(tasks[1:], more)

    def slots(self, slot, top, _, used):
        kinds = {inner["type"] for inner in slot["with"]}
        # What is in a node is on one node, and SSDs are in the rack of the rest.
        holder = "node" if kinds <= IN_NODE else "rack" if "ssd" in kinds else None
        holders = (holder and under(top, holder)) or [top]
        inside = slot["with"]
        if "ssd" in kinds and kinds & IN_NODE:
            inside = [resource("slot", 1, *inside[:-1]), inside[-1]]
        for chosen in combinations_with_replacement(holders, slot["count"]):
            yield from self.each([lambda u, path=path: self.all_of(inside, path, True, u) for path in chosen], used)

    def candidates(self, wanted, top, used):
        held = tuple(path for path, is_whole in used.items() if is_whole)
        return [
            path
            for path in under(top, wanted["type"])
            if path not in used
            and not path.startswith(held)
            and VERTICES[path]["id"] in rspec.IdSet(wanted.get("id", "0-9"))
            and any(leaf.startswith(path) for leaf in self.available)
        ]

    def leaves(self, wanted, top, _, used):
        candidates, seen = self.candidates(wanted, top, used), set()
        for chosen in combinations(candidates, wanted["count"] // SIZES[wanted["type"]]):
            # Siblings differ only in their ids, and jobspecs name those of GPUs alone.
            if (parents := tuple(map(parent, chosen))) not in seen:
                seen.add(parents)
                yield {**used, **dict.fromkeys(chosen, True)}

    def vertices(self, wanted, top, in_slot, used):
        def shared(path):
            return lambda u: self.all_of(inside, path, in_slot, {**u, path: False})

        def can_be_whole(path):
            is_up = path.count("/") > 3 or any(leaf in self.available for leaf in under(path, "core"))
            is_unused = path not in self.taken and not any(other.startswith(path) for other in used)
            return is_up and is_unused and any(True for _ in self.all_of(inside, path, in_slot, {}))

        inside, candidates = wanted.get("with", []), self.candidates(wanted, top, used)
        if wanted.get("exclusive", in_slot or not inside):
            for chosen in combinations(filter(can_be_whole, candidates), wanted["count"]):
                yield {**used, **dict.fromkeys(chosen, True)}
        else:
            for chosen in combinations(candidates, wanted["count"]):
                yield from self.each(list(map(shared, chosen)), used)


@st.composite
def resources(draw, kinds=("rack", "node", "socket"), in_slot=False, is_top=True):
    """Some siblings, with vertices of these kinds. The rules for what is around and beside a slot are tested apart."""
    found = []
    for _ in range(draw(st.sampled_from([1, 1, 2]))):
        kind = draw(st.sampled_from([*kinds, *kinds, "leaf", *["slot"] * (0 if in_slot else 3)]))
        count = draw(st.sampled_from([1, 1, 2, 2, 3] if is_top else [1, 1, 1, 2]))
        if kind == "leaf":
            found.append(draw(leaves()))
        elif kind == "slot":
            inside = draw(resources(kinds, in_slot=True, is_top=False))
            if len({inner["type"] in IN_NODE for inner in inside}) > 1:
                inside = inside[:1]
            has_ssd = "node" in kinds and inside[0]["type"] != "rack" != inside[-1]["type"] and draw(st.booleans())
            found.append(resource("slot", count, *inside, *[resource("ssd", 100)] * has_ssd))
        else:
            below = kinds[kinds.index(kind) + 1 :]
            inside = draw(resources(below, in_slot, is_top=False)) if draw(st.integers(0, 4)) else []
            inside += [resource("ssd", 100)] * (kind == "rack" and draw(st.booleans()))
            keys = draw(st.sampled_from([{}, {}, {}, {"exclusive": True}, {"id": "1-2"}, {"exclusive": not inside}]))
            found.append(resource(kind, min(count, 2), *inside, **keys))
    return found


def leaves():
    cores = [resource("core", count) for count in (1, 1, 2, 3)]
    return st.sampled_from([*cores, resource("gpu"), resource("gpu", id="1"), resource("memory", 8)])


def weight(resources):
    return sum(each["count"] // SIZES.get(each["type"], 1) * (weight(each.get("with", [])) or 1) for each in resources)


# Two at the top, or a cluster around them, keep a jobspec from the pool's rules for plain nodes and slots.
trees = resources().filter(lambda found: weight(found) <= 8).map(lambda found: [resource("cluster", 1, *found)])
down_parts = st.sampled_from([(), (), ("/oak1",), ("/oak0/socket1",), ("/oak2/socket0/core0", "/rack0/ssd0")])


def leaves_in(paths):
    prefixes = tuple(paths)
    return {leaf for leaf in LEAVES if leaf.startswith(prefixes)}


@settings(max_examples=settings.default.max_examples // 2)
@given(st.lists(trees, min_size=2, max_size=6), down_parts, st.sampled_from(["first", "pack", "spread"]))
def test_busy_and_unsatisfiable_mean_that_no_placement_exists(wanted, down, policy):
    inventory = marked_down(MACHINE, *down)
    pool, records, taken = rspec.Pool(inventory, policy=policy), [], set()
    up = LEAVES - leaves_in(path for path in VERTICES if path[:-1].endswith(down))
    for job, tree in enumerate(wanted):
        jobspec = {**jobspec_of(None), "resources": tree}
        if not BruteForce(up - taken, taken).fits(tree):
            could_fit = BruteForce(LEAVES, set()).fits(tree)
            with pytest.raises(rspec.Busy if could_fit else rspec.Unsatisfiable, match="the job needs"):
                pool.allocate(job, jobspec)
            continue
        R = pool.allocate(job, jobspec)
        whole = {path for path, vertex in by_path(R).items() if vertex.get("exclusive")}
        assert BruteForce(up & whole, set(VERTICES) - whole).fits(tree)
        assert taken.isdisjoint(leaves_in(whole))
        assert not rspec.validate(R.to_dict(), role="job").findings
        taken |= leaves_in(whole) | set(by_path(R))
        records.append({"id": job, "R": rspec.dumps(R)})
        if job % 2:
            free, pool = pool.free, rspec.Pool(inventory, policy=policy)
            assert all(pool.adopt(record).placed for record in records)
            assert pool.free == free
    assert pool.state().problems == []
    for record in records:
        pool.release(record["id"])
    assert pool.free == rspec.Pool(inventory).free
