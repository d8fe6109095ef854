"""Resources: which host each rank is and what it holds. R's `execution`, and its set algebra."""
