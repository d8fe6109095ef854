"""PBS: OpenPBS and PBS Professional, and for reading also Torque."""

from .._interface import System
from .directives import directives
from .jobs import current_job, read_cluster, read_job

SYSTEM = System("PBS", "pbsnodes", current_job, read_job, read_cluster, directives)
