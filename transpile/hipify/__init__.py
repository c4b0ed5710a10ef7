"""CUDA to HIP, as an edit of the user's own tokens that the parse guides.

HIP is C++ too, so templates, macros, host code, comments and formatting all survive. What has the same name in HIP
but not the same meaning is renamed `compat_...` and defined at the top of the port.
"""

from transpile.hipify.includes import with_headers_apart
from transpile.hipify.porting import from_cuda, kept_program, port
from transpile.hipify.programs import program_of
from transpile.hipify.unread import unsearched_waits

__all__ = ["from_cuda", "kept_program", "port", "program_of", "unsearched_waits", "with_headers_apart"]
