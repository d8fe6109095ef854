"""Fluxion's graph (RFC 40) as a value in columns. Only its reader and its writer see JSON."""
