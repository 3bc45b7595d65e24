"""From a learning period to a model."""
