"""Launches from the user's own program: `program` runs it, `observer` is its Python side, `fitting` cuts them down."""
