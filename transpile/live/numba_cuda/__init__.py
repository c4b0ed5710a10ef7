"""`numba.cuda`'s host API on any device. `modules` says which of these names stands in which of Numba's modules."""
