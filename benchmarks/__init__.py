"""interwoven beside its peers, on a real broker. Run `python -m benchmarks`."""
