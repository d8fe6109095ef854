"""All that needs a running Flux. Flux's own bindings are imported only on first use."""
