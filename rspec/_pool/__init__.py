"""What a scheduler keeps between calls: jobspec in, R out."""
