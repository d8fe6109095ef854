"""Adding to a graph what R_lite has and it lacks. A new graph is an empty one, completed."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from .._findings.limits import check_listable
from .._ids import ranges, spans
from .._ids.labels import labelled
from .._ids.ranges import Ranges
from .._resources import children as child
from .._resources.children import Children
from .._resources.resources import Resources
from .._resources.topology import flat
from .dialect import has_property
from .draft import Draft
from .graph import Graph, empty_graph
from .join import Join
from .mismatches import missing_vertices
from .topology import NodeBuilder


def generated(resources: Resources) -> Graph:
    """An inventory's graph, as `flux ion-R encode` makes it."""
    return completed(empty_graph(), resources, is_shorthand=False)


def completed(graph: Graph, resources: Resources, is_shorthand: bool, loosened: Collection[str] | None = None) -> Graph:
    """The graph with a vertex for every rank and child.

    `loosened` has the labels of vertices that stood for their subtrees until now; what they hid goes below them.
    """
    join = Join(graph, resources)
    absent: Ranges = ()
    gaps: dict[int, Children] = {}
    for mismatch in missing_vertices(join, is_shorthand):
        if mismatch.kind == "missing-host":
            absent = mismatch.ranks
        else:
            gaps.update(dict.fromkeys(ranges.members(mismatch.ranks), mismatch.children))
    newcomers = spans.clip(resources.children, absent)
    if not gaps and not newcomers:
        return graph
    added = sum((stop - start) * (1 + child.size(children)) for start, stop, children in newcomers)
    check_listable(len(graph) + added + sum(map(child.size, gaps.values())), "vertices")

    draft = Draft(graph)
    # A job's graph marks what the job holds, and Fluxion kills a job whose cores are not marked.
    is_job = loosened is not None or bool(graph.exclusive)
    builder_for = cache(lambda children: NodeBuilder(flat(children), exclusive=is_job))

    def expanded_vertex(target: int | None) -> int | None:
        """The one vertex in a node, or outside all nodes, that stood for its subtree."""
        below = ranges.members(graph.all_below(target)) if loosened else ()
        found = [vertex for vertex in below if graph.label(vertex) in (loosened or ()) and not graph.children(vertex)]
        return found[0] if len(found) == 1 else None

    for rank, children in sorted(gaps.items()):
        target = join.target_of[rank]
        parent = expanded_vertex(target)
        builder_for(children).add_parts(draft, target if parent is None else parent, rank)
    parent = expanded_vertex(None)
    if parent is None and newcomers:
        parent = root_of(graph, draft)
    labels = list(labelled(resources.properties))
    for start, stop, children in newcomers:
        builder = builder_for(children)
        for rank in range(start, stop):
            builder.add_node(draft, parent, resources.host(rank), rank, spans.value_at(labels, rank) or ())
    return draft.done()


def root_of(graph: Graph, draft: Draft) -> int:
    """Where new nodes go."""
    for root in ranges.members(ranges.difference(graph.roots(), graph.targets())):
        if graph.path(root):
            return root
    # The id of the cluster must be 0, which it is by default only as the first vertex.
    return draft.add(None, {"type": "cluster", "id": 0} if graph.unused_number() else {"type": "cluster"}, "cluster0")


def with_new_properties(graph: Graph, before: Resources, after: Resources) -> Graph:
    """The graph with the properties that its hosts gained, and without those that they lost."""
    draft = Draft(graph)
    old_labels, new_labels = list(labelled(before.properties)), list(labelled(after.properties))
    for rank, target in Join(graph, after).target_of.items():
        new = spans.value_at(new_labels, rank) or ()
        lost = set(spans.value_at(old_labels, rank) or ()).difference(new)
        own = graph.properties(target)
        kept = {key: value for key, value in own.items() if key not in lost and f"{key}={value}" not in lost}
        if (made := _with_names(kept, new)) != own:
            draft.set(((target, target + 1),), "properties", made or None)
    return draft.done()


def _with_names(properties: dict[str, str], names: Collection[str]) -> dict[str, str]:
    """A vertex's properties, with those of R's that it lacks."""
    return {**properties, **{name: "" for name in names if not has_property(properties, name)}}
