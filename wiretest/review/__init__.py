"""Compares two states of a project's snapshots and cassettes, for `wiretest diff`.

`sources` finds the files that differ, `versions` reads each, `renames` pairs those that moved, `requests`
lines up two recordings, and `compare` turns all that into the `changes` that a report prints.
"""
