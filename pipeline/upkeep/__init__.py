"""Changes to a model after learning has ended."""
