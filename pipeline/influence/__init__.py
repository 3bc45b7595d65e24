"""Which setting of which asset moves another asset's outcome."""
