"""Adapts each HTTP client to the seam, one a module."""
