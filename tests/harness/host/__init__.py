"""What a test sets up on the machine, and takes away again."""
