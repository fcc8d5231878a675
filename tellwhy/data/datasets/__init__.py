"""Benchmark importers and synthetic tasks."""
