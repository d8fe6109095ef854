"""Hypothesis strategies for the tests of schedulers. They need the extra `testing`.

Values are small, so that two of them often overlap and a failure is easy to read.
"""

from __future__ import annotations

from hypothesis import strategies as st

from . import Document, Hostlist, IdSet, build

__all__ = ["documents", "hostlists", "idsets", "parts"]

# Prefix, width and suffix: plain, padded, with a domain, with several numbers, and an address.
_NAMINGS = [("oak", 1, ""), ("elm", 3, ""), ("fir", 2, "-ib"), ("x", 1, "c0n1"), ("x1c0n", 1, ""), ("192.0.2.", 1, "")]
_PROPERTIES = ["ssd", "batch", "+debug", "mi300@gpu"]
_QUEUES = ["batch", "debug", "long"]


def idsets(*, min_size: int = 0, max_id: int = 63) -> st.SearchStrategy[IdSet]:
    """Sets of ids from 0 to `max_id`, mostly in stretches."""
    ids = st.integers(0, max_id)
    stretches = st.builds(lambda first, length: range(first, min(first + length, max_id + 1)), ids, st.integers(1, 8))
    return st.builds(
        lambda singles, ranges: IdSet(singles.union(*ranges)),
        st.sets(ids, min_size=min_size, max_size=min_size + 3),
        st.lists(stretches, max_size=3),
    )


@st.composite
def hostlists(draw: st.DrawFn, *, min_size: int = 0, max_size: int = 16) -> Hostlist:
    """Lists of hosts in any order, with repeats, padding and suffixes."""
    size = draw(st.integers(min_size, max_size))
    names: list[str] = []
    while len(names) < size:
        prefix, width, suffix = draw(st.sampled_from(_NAMINGS))
        first = draw(st.integers(0, 12) | st.integers(95, 105))
        names += [f"{prefix}{number:0{width}}{suffix}" for number in range(first, first + draw(st.integers(1, 5)))]
        names += draw(st.lists(st.just("login"), max_size=1))
    return Hostlist(names[:size])


@st.composite
def documents(draw: st.DrawFn, *, max_rank: int = 15, graph: bool = False) -> Document:
    """Documents that have no findings. With `graph`, each has Fluxion's."""
    ranks = draw(idsets(min_size=1, max_id=max_rank))
    hosts = draw(hostlists(min_size=len(ranks), max_size=len(ranks)))
    shapes = draw(st.lists(st.tuples(idsets(min_size=1, max_id=7), idsets(max_id=3)), min_size=1, max_size=3))
    nodes = [build(host, *draw(st.sampled_from(shapes)), ranks=[rank]) for rank, host in zip(ranks, hosts)]
    start = draw(st.none() | st.integers(1, 2**31) | st.floats(1, 2**31))
    length = draw(st.none() | st.integers(1, 10**6))
    subsets = st.sets(st.sampled_from(list(ranks)), min_size=1)
    document = Document.union(*nodes).replace(
        properties=draw(st.dictionaries(st.sampled_from(_PROPERTIES), subsets, max_size=3)),
        queue=draw(st.none() | st.sampled_from(_QUEUES)),
        starttime=start,
        expiration=length and (start or 0) + length,
        nslots=draw(st.none() | st.just(len(ranks))),
    )
    return document.generate_graph() if graph else document


@st.composite
def parts(draw: st.DrawFn, inventory: Document) -> Document:
    """Some of the cores and GPUs of a small inventory, as a job might hold them: at least one core."""
    nodes = [node for node in inventory.nodes() if "core" in node.children]
    taken = []
    for index in draw(st.sets(st.sampled_from(range(len(nodes))), min_size=1)):
        rank, host, children, _ = nodes[index]
        cores, gpus = list(children["core"]), list(children.get("gpu", ()))
        if draw(st.booleans()):
            cores = draw(st.lists(st.sampled_from(cores), min_size=1))
            gpus = [gpu for gpu in gpus if draw(st.booleans())]
        taken.append(build(host, cores, gpus, ranks=[rank]))
    return Document.union(*taken)
