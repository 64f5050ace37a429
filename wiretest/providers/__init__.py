"""Lists the providers, with their hosts, models and variables."""
