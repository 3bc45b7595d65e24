"""Checks of each sensor on its own."""
