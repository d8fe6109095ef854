"""Grid Engine: Sun's, Son of Grid Engine, Univa's and Open Cluster Scheduler."""

from .._interface import Option, System
from .cluster import read_cluster
from .directives import directives
from .jobs import current_job, read_job
from .site import read_site

SYSTEM = System(
    title="Grid Engine",
    program="qhost",
    current_job=current_job,
    read_job=read_job,
    read_cluster=read_cluster,
    read_site=read_site,
    directives=directives,
    options=(
        Option("parallel_environment", "the parallel environment, which spreads the slots (default: R's, or any)"),
        Option("exclusive_resource", "the boolean resource that keeps other jobs off a host", "exclusive"),
        Option("gpu_resource", "the consumable that counts GPUs", "gpu", commands=("import", "request")),
        Option("memory_resource", "the resource that counts memory", "h_vmem", commands=("import", "request")),
    ),
)
