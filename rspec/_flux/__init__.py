"""Flux's other inputs: its TOML configuration, hwloc's XML, and a running instance."""
