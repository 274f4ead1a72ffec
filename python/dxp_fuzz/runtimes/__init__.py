"""The user's own runtimes. Each is a function that opens a model, and a row in host.py."""
