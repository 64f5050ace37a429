"""Stands in on `PATH` for a model behind a command."""
