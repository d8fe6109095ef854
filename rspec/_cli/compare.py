"""The command compare."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace

import rspec

from .._config.site import site_of
from .._findings.messages import printable
from .._render.difference import difference_lines
from . import docio, streams
from .sites import add_path_map, is_config
from .streams import UsageError, working


def compare(parser: ArgumentParser) -> None:
    streams.add_file_argument(
        parser, "left", metavar="A", help="an R, a bare scheduling file, or Flux's TOML file or folder"
    )
    streams.add_file_argument(parser, "right", metavar="B", help="the one to compare it with")
    streams.add_format(parser, "text", "json")
    add_path_map(parser)
    parser.epilog = """Hosts are matched by name. Spelling and order do not count. The exit status is 1
if the two differ. If A and B name the same installed files, give --path-map
twice for that path: first for A, then for B.

examples:
  flux kvs get resource.R | rspec compare cluster.json -
  rspec compare old/conf.d new/conf.d --path-map /etc/flux=old --path-map /etc/flux=new"""
    parser.set_defaults(run=_compare)


def _compare(arguments: Namespace) -> int:
    paths = arguments.left, arguments.right
    if paths == ("-", "-"):
        raise UsageError("standard input can be only one of the two")
    path_maps = dict(reversed(arguments.path_map)), dict(arguments.path_map)
    left, right = (path if is_config(path) else docio.read_either(path) for path in paths)
    with working("comparing"):
        differences = rspec.compare(
            left,
            right,
            names=(streams.name_of(arguments.left), streams.name_of(arguments.right)),
            path_map=path_maps[0],
            right_path_map=path_maps[1],
        )
    if all(map(is_config, paths)):
        for name in sorted(set.intersection(*map(_named_files, paths, path_maps))):
            streams.complain(f"both read {printable(name)}; if each has its own, give --path-map twice")
    if arguments.format == "json":
        print(json.dumps({"differences": [difference.to_dict() for difference in differences]}))
    else:
        for line in difference_lines(differences):
            print(line)
    return int(bool(differences))


def _named_files(path: str, path_map: dict[str, str]) -> set[str]:
    names = map(site_of(path, path_map=path_map).file_name, ("path", "scheduling"))
    return {os.path.normpath(name) for name in names if name}
