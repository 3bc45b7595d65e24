"""A seeded plant of pumps and compressors, with load changes, stops and injectable faults."""
