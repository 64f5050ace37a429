"""Judgements over the neutral view: survival, snapshots, losses and reported calls."""
