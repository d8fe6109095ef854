"""Flux's TOML configuration, hwloc's XML, and the site that they make with R."""
