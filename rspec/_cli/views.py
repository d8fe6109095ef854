"""The commands show and fmt."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from .._document.document import Document
from .._document.io import dumps, has_lines
from .._document.scheduling import Scheduling
from .._findings.messages import printable
from .._render.summary import summary, summary_text
from . import docio, streams
from .sites import add_path_map, is_config
from .streams import Refused, UsageError, working

if TYPE_CHECKING:
    from .._config.model import SiteModel

_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


def show(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "R documents, bare scheduling files, or Flux's TOML files or folders")
    add_path_map(parser)
    streams.add_format(parser, "text", "json")
    streams.add_output(parser)
    parser.epilog = "examples:\n  rspec show cluster.json\n  flux job info $JOB R | rspec show"
    parser.set_defaults(run=_show)


def _show(arguments: Namespace) -> None:
    sources: list[Any] = []
    for path in streams.or_stdin(arguments.files):
        if is_config(path):
            sources.append(_site(path, dict(arguments.path_map)))
        else:
            sources += docio.parse_either(streams.read_input(path), path)
    with working("summarizing"):
        facts = list(map(summary, sources))
    text = "\n".join(map(json.dumps, facts)) if arguments.format == "json" else "\n\n\n".join(map(summary_text, facts))
    streams.write(text, arguments.output)


def _site(path: str, path_map: dict[str, str]) -> SiteModel:
    # Slow to import, and not needed to show an R.
    from .._config.site import site_of

    return site_of(path, path_map=path_map)


def fmt(parser: ArgumentParser) -> None:
    streams.add_inputs(parser, "R or bare scheduling files to rewrite in place")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if a file would change")
    layout = parser.add_mutually_exclusive_group()
    layout.add_argument(
        "--indent", type=int, choices=range(9), metavar="N", help="indent by N spaces, or with 0 write one line"
    )
    layout.add_argument("--lines", action="store_true", help="write each vertex and edge of a graph on its own line")
    streams.add_output(parser)
    parser.epilog = """Without --indent or --lines, a file that is in normal form is left as it is. Any other
stays on one line, or keeps a vertex to a line, if it was written so, and is otherwise
indented by 2. Standard input and pipes go to standard output.

examples:
  rspec fmt cluster.json
  rspec fmt --lines graph.json
  rspec fmt --check cluster/*.json"""
    parser.set_defaults(run=_fmt)


def _fmt(arguments: Namespace) -> int:
    paths = streams.or_stdin(arguments.files)
    if arguments.output and (arguments.check or len(paths) > 1):
        raise UsageError("--output takes one input, and cannot go with --check")
    status = 0
    for path in paths:
        try:
            status = max(status, _format_file(path, arguments))
        except Refused:
            status = max(status, 1)
        except BrokenPipeError:
            raise
        except OSError as error:
            streams.complain(streams.explained(error))
            status = 2
    return status


def _format_file(path: str, arguments: Namespace) -> int:
    old = streams.read_input(path)
    assert isinstance(old, bytes)
    documents = docio.parse_either(old, path)
    with working(f"formatting {streams.name_of(path)}"):
        new = _formatted(old, documents, arguments.indent, arguments.lines)
    if arguments.check:
        if new != old:
            print(f"{printable(streams.name_of(path))}: not in normal form")
        return int(new != old)
    destination = arguments.output or (path if _can_be_rewritten(path) else "-")
    if new != old or destination != path or path == "-":
        streams.write(new, destination)
    return 0


def _formatted(old: bytes, documents: list[Document | Scheduling], indent: int | None, lines: bool) -> bytes:
    normal = [document.normalize() for document in documents]
    if indent is None and not lines:
        # A file that starts with anything else has a byte order mark, which has to go.
        if old.lstrip().startswith(b"{") and list(map(dumps, documents)) == list(map(dumps, normal)):
            return old
        lines = has_lines(old)
        if not lines and old.strip().count(b"\n") >= len(documents):
            indent = 2
    return "".join(dumps(document, indent or None, lines=lines) + "\n" for document in normal).encode()


def _can_be_rewritten(path: str) -> bool:
    """/dev/stdin is a regular file when the shell redirects it, but it is still a stream to its user."""
    return path != "-" and os.path.isfile(path) and not os.path.abspath(path).startswith(_STREAMS)
