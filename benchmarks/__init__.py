"""Each module times the product beside a peer. Run one as `python -m benchmarks.NAME`."""
