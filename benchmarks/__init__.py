"""Timings beside peers and baselines. Run `python -m benchmarks --help`."""
