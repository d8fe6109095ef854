"""OAR 2 and 3."""

from .._interface import Option, System
from .directives import directives
from .jobs import GPU_PROPERTY, current_job, read_cluster, read_job
from .site import read_site

SYSTEM = System(
    title="OAR",
    program="oarstat",
    current_job=current_job,
    read_job=read_job,
    read_cluster=read_cluster,
    read_site=read_site,
    directives=directives,
    options=(
        Option("gpu_property", "the property that numbers a host's GPUs", GPU_PROPERTY, commands=("import", "request")),
        Option(
            "memory_per_core_property",
            "the property that has the MiB per core, or not_applicable if none has",
            commands=("site", "request"),
        ),
        Option("where", "a condition on properties, as for oarsub -p", metavar="EXPR"),
    ),
)
