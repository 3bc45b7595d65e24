"""Trains the forwarding policies, and measures them in simulated networks."""
