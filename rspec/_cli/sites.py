"""What the commands that take Flux's configuration have in common."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import NamedTuple

from .._findings.errors import Error
from .._os.files import is_config as is_config
from .._versions import CORE, FLUXION, Versions, parse_release
from .streams import complain


class Move(NamedTuple):
    old: str
    new: str


def add_path_map(parser: ArgumentParser) -> None:
    """`arguments.path_map` is then a list of pairs, and `dict(arguments.path_map)` is the library's `path_map`."""
    parser.add_argument(
        "--path-map",
        action="append",
        default=[],
        type=_move,
        metavar="OLD=NEW",
        help="look in NEW for what a configuration names under OLD, as in /etc/flux/system=.; may be repeated",
    )


def add_versions(parser: ArgumentParser) -> None:
    """`arguments.flux_core` and `arguments.fluxion` are then the library's arguments of those names."""
    for flag, project in (("--flux-core", CORE), ("--fluxion", FLUXION)):
        parser.add_argument(
            flag,
            type=partial(_release_number, project),
            metavar="X.Y",
            help=f"the release of {project} that the site runs (default: the newest behaviour that rspec knows)",
        )


def versions_in(arguments: Namespace) -> Versions:
    return Versions.parse(arguments.flux_core, arguments.fluxion)


def note_blind_spot(reason: str | None) -> None:
    if reason:
        complain(f"{reason}, so whether Fluxion would find each job's resources is not checked")


def _move(text: str) -> Move:
    old, equals, new = text.partition("=")
    if not (old and equals):
        raise ArgumentTypeError("it must be OLD=NEW, such as /etc/flux/system=.")
    return Move(old, new or ".")


def _release_number(project: str, text: str) -> str:
    try:
        parse_release(project, text)
    except Error as error:
        raise ArgumentTypeError(str(error)) from None
    return text
