"""Recovers what nvcc has and one parse by clang lacks: its leniency, missing headers and lost instances."""
