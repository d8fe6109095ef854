"""Slurm."""

from .._interface import Setting, System
from .directives import directives
from .jobs import current_job, read_cluster, read_job

SYSTEM = System(
    "Slurm",
    "scontrol",
    current_job,
    read_job,
    read_cluster,
    directives,
    (
        Setting(
            "hosts_from",
            "the field that names R's hosts (default: NodeName, with a warning where the other differs)",
            read=True,
            ask=False,
            choices=("NodeName", "NodeHostName"),
        ),
    ),
)
