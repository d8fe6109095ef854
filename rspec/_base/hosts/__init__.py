"""Ordered lists of host names (RFC 29), held as runs of consecutive numbers."""
