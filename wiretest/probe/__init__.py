"""Asks a real server what it refuses and what its model sees, and says where the rules are wrong about it."""
