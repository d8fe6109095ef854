"""OAR 2 and 3."""

from .._interface import Setting, System
from .directives import directives
from .jobs import GPU_PROPERTY, current_job, read_cluster, read_job

SYSTEM = System(
    "OAR",
    "oarstat",
    current_job,
    read_job,
    read_cluster,
    directives,
    (
        Setting("gpu_property", "the property that numbers a host's GPUs", GPU_PROPERTY, read=True),
        Setting("memory_per_core_property", "the property that has the MiB per core, or not_applicable"),
        Setting("where", "a test on properties, as for oarsub -p", metavar="EXPR"),
    ),
)
