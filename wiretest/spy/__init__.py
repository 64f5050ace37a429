"""Notes what real tools return, so that a test need not state it."""
