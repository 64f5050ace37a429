"""Judgements over the neutral view: rules, survival and snapshots."""
