"""Walks a kernel's syntax, for one set of argument types, and drafts its IR.

The draft gives every assignment a variable of its own, as Numba does, and copies between them where paths meet.
`tidy` then turns it into the code that a person would have written.
"""
