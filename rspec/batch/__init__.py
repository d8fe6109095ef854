"""R for other batch systems: a job's resources as R, and R as a request or as scheduler variables."""

from ._importing import Imported, import_job
from ._requesting import Request, request
from ._systems import SYSTEMS
from ._variables import variables

__all__ = ["SYSTEMS", "Imported", "Request", "import_job", "request", "variables"]
