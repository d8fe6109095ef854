"""Making a site for Flux out of what another batch system says of its cluster."""
