"""Serves other processes from a session, over loopback HTTP."""
