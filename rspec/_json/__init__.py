"""JSON text and values, checked as strictly as Flux reads them."""
