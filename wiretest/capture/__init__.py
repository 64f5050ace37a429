"""Sees the traffic of this process and hands it to a `Listener`. `Interception` is the way in."""
