"""The `why` command."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace
from typing import Any

import rspec

from .._config.site import site_of
from .._findings.errors import Error
from .._findings.messages import quote
from .._recovery.jobid import conversion_advice, needs_flux, parse_job_id
from .._recovery.snapshot import Snapshot, versions_of
from . import streams
from .jobs import read_records, read_snapshot
from .objections import errors_in, reports_on
from .sites import add_path_map, add_versions


def why(parser: ArgumentParser) -> None:
    streams.add_file_argument(
        parser, "job", nargs="?", metavar="JOBSPEC|JOBID", help="a jobspec in JSON (default: standard input), or an id"
    )
    streams.add_file_argument(parser, "--config", metavar="PATH", help="the site: Flux's TOML file or folder")
    add_path_map(parser)
    streams.add_file_argument(
        parser, "--jobs", action="append", default=[], help="job records, or the folder of a snapshot; may be repeated"
    )
    parser.add_argument(
        "--from-flux",
        action="store_true",
        help="ask the running instance for its jobs, and for the site if none is given",
    )
    add_versions(parser)
    streams.add_format(parser, "text", "json")
    streams.add_output(parser)
    parser.epilog = """The verdict is fits, waits, unsatisfiable or rejected, and the exit status is 1 for
the last two, or if --config has errors. It goes by resources and limits. Priority
is Flux's business.

examples:
  rspec why --from-flux f2oYcMbM
  flux run --dry-run -N8 true | rspec why --from-flux
  flux run --dry-run -N8 true | rspec why - --config conf.d"""
    parser.set_defaults(run=_why)


def _why(arguments: Namespace) -> int:
    if not (arguments.config or arguments.from_flux or any(map(os.path.isdir, arguments.jobs))):
        raise streams.UsageError("name the site with --config, or give --from-flux")
    job = _read_job(arguments)
    site = None
    if arguments.config is not None:
        site = rspec.load_site(arguments.config, dict(arguments.path_map), arguments.flux_core, arguments.fluxion)
    jobs = read_snapshot(arguments, arguments.jobs, allow_guest=True) or list(read_records(arguments.jobs))
    with streams.working("placing the job"):
        answer = rspec.why(job, site, jobs)
    errors = []
    if site is not None and (model := site_of(site)).is_configured:
        versions = versions_of(jobs) if isinstance(jobs, Snapshot) else model.versions
        with streams.working("checking the site"):
            errors = list(errors_in(reports_on(arguments, model, versions)))
    if arguments.format == "json":
        hosts = answer.hosts and str(answer.hosts)
        text = json.dumps({"verdict": answer.verdict, "why": answer.why, "hosts": hosts, "start": answer.start})
    else:
        text = f"{answer.verdict}: {answer.why}".replace("; ", ";\n  ")
    streams.write(text, arguments.output)
    for sentence in errors:
        streams.complain(f"the answer holds only if Flux starts. {sentence}")
    return int(answer.verdict in ("unsatisfiable", "rejected") or bool(errors))


def _read_job(arguments: Namespace) -> Any:
    """A job id, or the text of a jobspec. A file comes first, since a name such as "fast" is an id too."""
    (name,) = streams.or_stdin([arguments.job])
    job_id = parse_job_id(name)
    if os.path.exists(name) or (job_id is None and not needs_flux(name)):
        return streams.read_input(name)
    if not (arguments.from_flux or arguments.jobs):
        raise streams.UsageError(f"there is no file {quote(name)}, and a job id needs --from-flux or --jobs")
    if job_id is None:
        raise Error(conversion_advice(name))
    return job_id
