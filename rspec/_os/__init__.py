"""What is asked of the operating system and the interpreter: files, other programs, the cycle collector."""
