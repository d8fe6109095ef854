"""R's `scheduling`, with one module for each scheduler that writes it."""
