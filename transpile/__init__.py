"""Port GPU kernels between vendors, and check each port by running it."""

__version__ = "0.1.0"
