"""The table of commands, and the one place where an exception becomes a line and an exit status."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

from .. import __version__
from .._findings.errors import Error
from .._findings.messages import printable
from .._os import inputs
from .._os.collector import switch_off_for_good
from .streams import Refused, UsageError, complain, explained

# For each command: its summary, and the "module.function" that adds its arguments and its `run` to a parser.
_COMMANDS = {
    "validate": ("find every fault in R files, or in a whole site", "validate.validate"),
    "explain": ("say why a rule exists, and how to fix what it finds", "reference.explain"),
    "schema": ("print the JSON Schema of R, or of Flux's configuration", "reference.schema"),
    "plan": ("say what a change of a site costs, and print the commands that make it", "plan.plan"),
    "recover": ("list each running job's queue and what is free; it only reads", "recover.recover"),
    "why": ("say why a job waits, and whether it could ever run", "why.why"),
    "show": ("summarize an R or a bare scheduling file", "views.show"),
    "compare": ("say what differs between two R files, graphs or configurations", "compare.compare"),
    "fmt": ("rewrite R files in normal form", "views.fmt"),
    "graph": ("add, sync, drop, print, draw or export the graph", "graph.graph"),
    "encode": ("make an R from hosts and ids, or from hwloc", "encode.encode"),
    "parse-config": ("make an R from Flux's configuration", "encode.parse_config"),
    "decode": ("join documents, select ranks, and print the R or facts about it", "algebra.decode"),
    "append": ("join documents that have no resources in common", "algebra.append"),
    "diff": ("subtract the other documents from the first", "algebra.diff"),
    "intersect": ("keep what all the documents have", "algebra.intersect"),
    "remap": ("number ranks and cores from 0", "algebra.remap"),
    "rerank": ("number ranks in the order of a hostlist", "algebra.rerank"),
    "set-property": ("give ranks a property, or take one away", "algebra.set_property"),
    "verify": ("check that nodes have what is expected of them", "algebra.verify"),
    "import": ("print the R of a job or a cluster of OAR, Grid Engine, Slurm or PBS", "batch.import_job"),
    "request": ("print the directives that ask a batch system for an R", "batch.request"),
    "vars": ("print the scheduler variables of an R", "batch.variables"),
    "completion": ("print a shell's completion script", "main.completion"),
}
_EXAMPLES = """examples:
  rspec validate cluster.json
  rspec encode --hosts 'oak[1-4]' --cores 0-7 --gpus 0-1 | rspec show
  rspec recover jobs.jsonl --inventory cluster.json --config /etc/flux/system/conf.d

`rspec COMMAND --help` has a command's options. A FILE of - is standard input.
Exit status: 0 success, 1 bad input or errors found, 2 could not run."""


def run_and_exit() -> NoReturn:
    """The entry point of the process: run `main` with the garbage collector off, and exit with its status."""
    switch_off_for_good()
    sys.exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    try:
        status = _run(sys.argv[1:] if argv is None else list(argv))
        sys.stdout.flush()
    except Refused:
        return 1
    except Error as error:
        complain(str(error))
        return 1
    except UsageError as error:
        complain(str(error))
        return 2
    except BrokenPipeError:
        _discard_output()
        return 141
    except OSError as error:
        complain(explained(error))
        _discard_output()
        return 2
    except MemoryError:
        complain("out of memory")
        return 2
    except KeyboardInterrupt:
        return 130
    return status


def _run(argv: list[str]) -> int:
    if sys.stdout is None:
        raise UsageError("standard output is closed")
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED, Python ignores a partial write, as on a full disk. A buffered file reports it.
        sys.stdout = open(raw.fileno(), "w", buffering=1, encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports take most of the startup time, so only the chosen command is imported.
    names_a_command = bool(argv) and argv[0] in _COMMANDS
    parser = _parser([argv[0]] if names_a_command else _COMMANDS)
    arguments, unknown = parser.parse_known_args(argv)
    # argparse stops taking files at the first option, and people put options between them.
    if hasattr(arguments, "files") and not any(word.startswith("-") and word != "-" for word in unknown):
        arguments.files += unknown
    elif unknown:
        parser.error(f"unrecognized arguments: {printable(' '.join(unknown))}")
    if not hasattr(arguments, "run"):
        parser.print_help(sys.stderr)
        return 2
    with inputs.protected():
        status: int | None = arguments.run(arguments)
    return status or 0


def _parser(names: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rspec",
        description="Validate, build and edit R, the resource set of the Flux resource manager.",
        epilog=_EXAMPLES,
        # With a width, argparse does not import shutil to ask the terminal for one.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=80),
    )
    parser.add_argument("--version", action="version", version=f"rspec {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="rspec")
    for name in names:
        summary, function = _COMMANDS[name]
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=parser.formatter_class,
        )
        module, _, attribute = function.partition(".")
        getattr(import_module(f"{__package__}.{module}"), attribute)(command)
    return parser


def completion(parser: argparse.ArgumentParser) -> None:
    def run(arguments: argparse.Namespace) -> None:
        import shtab

        print(shtab.complete(_parser(_COMMANDS), arguments.shell))

    parser.add_argument("shell", choices=["bash", "zsh", "tcsh"])
    parser.epilog = 'example:\n  eval "$(rspec completion bash)"'
    parser.set_defaults(run=run)


def _discard_output() -> None:
    """Send output that cannot be written to /dev/null, or Python's flush at exit would print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
