"""Messages in a gateway's own shape to blocks of readings."""
