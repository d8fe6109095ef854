"""PBS: OpenPBS and PBS Professional. Torque's jobs and nodes can be imported too."""

from .._interface import System
from .directives import directives
from .jobs import current_job, read_cluster, read_job
from .site import read_site

SYSTEM = System(
    title="PBS",
    program="pbsnodes",
    current_job=current_job,
    read_job=read_job,
    read_cluster=read_cluster,
    read_site=read_site,
    directives=directives,
)
