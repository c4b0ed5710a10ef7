"""Joins a front end, the passes and a printer, or the token edit, for one file and one target."""
