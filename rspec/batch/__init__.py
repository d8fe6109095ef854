"""R for other batch systems: a job or a whole cluster as R, and R as a request or as scheduler variables."""

from ._cluster import Cluster, import_cluster
from ._job import Imported, import_job
from ._request import Request, request
from ._systems import SYSTEMS
from ._variables import variables

__all__ = [
    "SYSTEMS",
    "Cluster",
    "Imported",
    "Request",
    "import_cluster",
    "import_job",
    "request",
    "variables",
]
