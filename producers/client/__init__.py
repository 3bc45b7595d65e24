"""kafka-python with safe defaults and plain errors."""
