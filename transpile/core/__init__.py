"""What every part shares: diagnostics, programs, the record of each target, files and the cache."""
