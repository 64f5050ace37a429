"""Reads other recorders' files, and converts them to cassettes."""
