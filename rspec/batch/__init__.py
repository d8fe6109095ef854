"""Import a job or a cluster of OAR, Grid Engine, Slurm or PBS as R or as a site, and write directives for an R."""

from ._cluster import Cluster, import_cluster
from ._job import HostField, Imported, import_job
from ._request import Request, request
from ._site.importing import ImportedSite, import_site
from ._systems import SYSTEMS, SystemName
from ._variables import variables

__all__ = [
    "SYSTEMS",
    "Cluster",
    "HostField",
    "Imported",
    "ImportedSite",
    "Request",
    "SystemName",
    "import_cluster",
    "import_job",
    "import_site",
    "request",
    "variables",
]
