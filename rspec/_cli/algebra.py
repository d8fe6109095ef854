"""The verbs of `flux R` that read documents."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from .._document import verbs
from .._document.building import document_for
from .._document.document import Document, parsed_r
from .._findings.errors import Error
from .._findings.messages import near_miss, quote
from .._ids import ranges
from .._ids.idset import idset_of
from .._resources.fit import located
from .._resources.resources import Resources, unite_all
from .._resources.selection import ranks_named
from . import docio, streams
from .streams import working

_KINDS = ("node", "ranks", "core", "gpu")
_Operation = Callable[[list[Document], Namespace], Document]


def _verb(parser: ArgumentParser, operation: _Operation, example: str) -> None:
    """Set up a verb that turns the documents of its input into one."""

    def run(arguments: Namespace) -> None:
        inputs = docio.read_inputs(arguments.files)
        with working("working"):
            result = operation(inputs.documents, arguments)
        inputs.write(result, arguments.output)

    streams.add_inputs(parser)
    streams.add_output(parser)
    parser.epilog = f"example:\n  {example}"
    parser.set_defaults(run=run)


def _united(documents: list[Document]) -> Document:
    return documents[0].union(*documents[1:]) if documents[1:] else documents[0].normalize()


def _others(documents: list[Document], verb: str) -> list[Resources]:
    if len(documents) < 2:
        raise Error(f"{verb} needs at least two documents, and got one")
    return [parsed_r(document).resources for document in documents[1:]]


def append(parser: ArgumentParser) -> None:
    _verb(parser, lambda documents, _: verbs.append(*documents), "rspec append login.json compute.json -o cluster.json")


def diff(parser: ArgumentParser) -> None:
    def operation(documents: list[Document], _: Namespace) -> Document:
        return documents[0] - document_for(unite_all(_others(documents, "diff"), Resources.union))

    _verb(parser, operation, "rspec diff cluster.json job1.json job2.json")


def intersect(parser: ArgumentParser) -> None:
    def operation(documents: list[Document], _: Namespace) -> Document:
        return documents[0] & document_for(unite_all(_others(documents, "intersect"), Resources.intersection))

    _verb(parser, operation, "rspec intersect job1.json job2.json")


def remap(parser: ArgumentParser) -> None:
    _verb(parser, lambda documents, _: _united(documents).remap(), "flux job info $JOB R | rspec remap")


def rerank(parser: ArgumentParser) -> None:
    parser.add_argument("hosts", metavar="HOSTLIST", help="the host of rank 0, of rank 1, and so on")
    example = "rspec rerank 'oak[4,1-3]' cluster.json"
    _verb(parser, lambda documents, arguments: _united(documents).rerank(arguments.hosts), example)


def labelled_ranks(text: str) -> tuple[str, str | None]:
    """NAME or NAME:RANKS, as an item for `Document.with_properties`."""
    name, colon, ranks = text.partition(":")
    return name, ranks if colon else None


def set_property(parser: ArgumentParser) -> None:
    parser.add_argument(
        "properties", nargs="*", type=labelled_ranks, metavar="NAME[:RANKS]", help="a property, for all ranks or some"
    )
    parser.add_argument(
        "--remove",
        action="append",
        default=[],
        type=labelled_ranks,
        metavar="NAME[:RANKS]",
        help="remove this property before setting any; may be repeated",
    )
    streams.add_file_argument(parser, "-i", "--input", action="append", default=[], help="default: standard input")
    streams.add_output(parser)
    parser.epilog = """RANKS is an idset of ranks, or a hostlist.

examples:
  rspec set-property batch:0-2 debug:3 < cluster.json
  rspec set-property --remove batch:oak3 debug:oak3 -i cluster.json -o cluster.json"""
    parser.set_defaults(run=_set_property)


def _set_property(arguments: Namespace) -> None:
    if not arguments.properties and not arguments.remove:
        raise streams.UsageError("name a property to set, or one to --remove")
    inputs = docio.read_inputs(arguments.input)
    with working("working"):
        document = _united(inputs.documents)
        if arguments.remove:
            document = document.without_properties(arguments.remove)
        document = document.with_properties(arguments.properties)
    inputs.write(document, arguments.output)


def decode(parser: ArgumentParser) -> None:
    streams.add_inputs(parser)
    parser.add_argument("-s", "--short", action="store_true", help="print ranks with their cores and GPUs")
    parser.add_argument("-n", "--nodelist", action="store_true", help="print the hosts")
    parser.add_argument("-r", "--ranks", action="store_true", help="print the ranks")
    parser.add_argument(
        "-c", "--count", metavar="TYPE", help="print how many there are of node, core, gpu or another type"
    )
    parser.add_argument("-i", "--include", metavar="RANKS", help="keep only these ranks or hosts")
    parser.add_argument("-x", "--exclude", metavar="RANKS", help="leave these ranks or hosts out")
    parser.add_argument(
        "-p", "--properties", metavar="LIST", help="keep ranks that have all these properties; ^NAME means lacking one"
    )
    streams.add_output(parser)
    parser.epilog = (
        "examples:\n  rspec decode --short cluster.json\n  rspec decode --properties ssd,^debug --nodelist cluster.json"
    )
    parser.set_defaults(run=_decode)


def _decode(arguments: Namespace) -> None:
    inputs = docio.read_inputs(arguments.files)
    documents = inputs.documents
    prints_facts = arguments.short or arguments.nodelist or arguments.ranks or arguments.count is not None
    with working("working"):
        document = _united([document.without_graph() for document in documents] if prints_facts else documents)
        if (arguments.include, arguments.exclude, arguments.properties) != (None, None, None):
            resources = parsed_r(document).resources
            wanted = resources.ranks if arguments.include is None else ranks_named(resources, arguments.include)
            ranks = idset_of(ranges.difference(wanted, ranks_named(resources, arguments.exclude or "")))
            names = [name for name in (arguments.properties or "").split(",") if name]
            document = document.select(ranks=ranks, constraint={"properties": names})
    if not prints_facts:
        inputs.write(document, arguments.output)
        return
    facts = [
        parsed_r(document).resources.short_text() if arguments.short else None,
        document.nodelist if arguments.nodelist else None,
        document.ranks if arguments.ranks else None,
        None if arguments.count is None else _count(document, arguments.count),
    ]
    streams.write("\n".join(str(fact) for fact in facts if fact is not None), arguments.output)


def _count(document: Document, kind: str) -> int:
    # The help of `flux R` offers "ranks".
    count = document.count("node" if kind == "ranks" else kind)
    if not count and kind not in _KINDS and (meant := near_miss(kind, _KINDS)):
        streams.complain(f"there is no {quote(kind)} in this R; did you mean {meant}?")
    return count


def verify(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "the expected R, then the actual R of some of its ranks")
    parser.epilog = """The check fails if resources are missing or a host name differs. Extra resources
are reported, but do not fail it.

example:
  rspec encode --local --ranks 3 | rspec verify cluster.json -"""
    parser.set_defaults(run=_verify)


def _verify(arguments: Namespace) -> None:
    documents = docio.read_documents(arguments.files)
    if len(documents) != 2:
        raise Error(f"verify needs two documents, the expected and the actual, and got {len(documents)}")
    missing, extra = (parsed_r(part).resources for part in verbs.verify(*documents))
    if missing.ranks:
        raise Error(f"missing resources: {located(missing)}")
    if extra.ranks:
        streams.complain(f"extra resources: {located(extra)}")
