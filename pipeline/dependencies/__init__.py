"""Running estimates of how sensors move together."""
