"""Checkpoints: how the state of a partition's assets is kept on the state topic."""
