"""Grid Engine: Sun's, Son of Grid Engine, Univa's and Open Cluster Scheduler."""

from .._interface import Setting, System
from .cluster import read_cluster
from .directives import directives
from .jobs import current_job, read_job

SYSTEM = System(
    "Grid Engine",
    "qhost",
    current_job,
    read_job,
    read_cluster,
    directives,
    (
        Setting("parallel_environment", "the parallel environment, whose rule spreads the slots (default: R's or any)"),
        Setting("gpu_resource", "the consumable that counts GPUs", "gpu", read=True),
        Setting("memory_resource", "the resource that counts memory", "h_vmem", read=True),
    ),
)
