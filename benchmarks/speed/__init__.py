"""Every interface, timed beside a peer: `python -m benchmarks`."""
