"""The rules of a running job: what Fluxion needs to adopt it."""

from .rule import Rule

JOB: dict[str, Rule] = {}
