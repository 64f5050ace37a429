"""Runs an agent through built-in tool results, and reports what it loses as a matrix."""
