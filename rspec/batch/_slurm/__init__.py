"""Slurm."""

from .._interface import Option, System
from .directives import directives
from .jobs import current_job, read_cluster, read_job
from .site import read_site

SYSTEM = System(
    title="Slurm",
    program="scontrol",
    current_job=current_job,
    read_job=read_job,
    read_cluster=read_cluster,
    read_site=read_site,
    directives=directives,
    options=(
        Option(
            "hosts_from",
            "the field that names R's hosts (default: NodeName, with a warning if NodeHostName differs)",
            commands=("import",),
            choices=("NodeName", "NodeHostName"),
        ),
    ),
    queue_noun="partition",
)
