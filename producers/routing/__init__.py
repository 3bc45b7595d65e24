"""Reads a plant's own topics as a consumer group, and republishes their readings by asset."""
