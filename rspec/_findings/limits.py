"""The limits on input. docs/performance.md lists them for users."""

from .errors import RuleBroken

ID_LIMIT = 2**31
HOST_DIGITS = 18
INTEGERS = range(-(2**63), 2**63)
NESTING = 100
DOCUMENT_BYTES = 2**30
LISTED = 20_000_000
FINDINGS_PER_RULE = 100

# libhostlist in flux-core refuses more than these.
FLUX_HOSTS_PER_RANGE = 2**20
FLUX_RANGES_PER_BRACKET = 10_240


def check_listable(number: int, things: str) -> None:
    """Refuse, before it starts, work that must list too many things one by one."""
    if number > LISTED:
        raise RuleBroken(
            f"this would list {number:,} {things} one by one; the limit is {LISTED:,}",
            "limit-listing",
        )
