"""Benchmarks: each time stands beside its measured error."""
