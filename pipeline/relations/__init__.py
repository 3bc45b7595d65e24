"""Sparse polynomial relations between sensors."""
