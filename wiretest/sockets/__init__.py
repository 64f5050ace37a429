"""Turns WebSocket frames into exchanges, and exchanges back into frames."""
