"""The published experiments, run again. Run them with scripts/reproduce.py."""
