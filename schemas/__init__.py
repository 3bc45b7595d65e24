"""The messages, settings and topic names that every other package shares."""
