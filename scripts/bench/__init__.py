"""Measurements against peers and published figures. Run them with scripts/benchmark.py."""
