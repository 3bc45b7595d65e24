"""What spans assets, from their summaries."""
