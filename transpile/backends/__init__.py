"""Printers: they spell IR that the passes have made fit for a target, and decide nothing."""
