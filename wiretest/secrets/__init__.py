"""Finds credentials, and keeps them out of everything that wiretest writes or shows. `scrubbing` is the way in."""
