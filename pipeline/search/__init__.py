"""Finds incidents like a given one along the agents' peer lists."""
