"""How far each relation is from holding."""
