"""Benchmarks. Run each from `tools/` as `python -m benchmarks.NAME`."""
