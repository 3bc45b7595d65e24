"""The engine: readings in, alerts out. It has no Kafka, no HTTP, no files and no wall clock."""
