"""The two reasons for which a well-formed job gets no resources."""

from .._findings.errors import Error
from .._public import public


@public
class Busy(Error):
    """The job fits the machine, but not what is free and up now."""


@public
class Unsatisfiable(Error):
    """The job would not fit even with every node free and up."""
