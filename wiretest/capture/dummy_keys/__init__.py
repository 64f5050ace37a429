"""Lets SDKs run with no account: dummy variables, and answers to token exchanges."""
