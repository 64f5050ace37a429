"""Plays the model from a script: which step a request gets, and whether the client brings each call back."""
