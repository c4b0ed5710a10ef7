"""IR to IR, one pass to a file. `transpile.targets` puts them in order."""
