"""Timing an original against its port, on one device."""
