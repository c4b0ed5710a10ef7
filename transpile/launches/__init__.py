"""Launches as data: launch files, the signatures that they fit, and the values that they give."""
