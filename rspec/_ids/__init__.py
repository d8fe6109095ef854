"""Sets of ids (RFC 22) and lists of hosts (RFC 29), held as ranges."""
