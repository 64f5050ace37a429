"""A neutral, read-only view over the bytes of model traffic. Nothing here does I/O."""
