"""Rows at any times to frames on a grid."""
