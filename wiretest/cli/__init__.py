"""The `wiretest` command."""
