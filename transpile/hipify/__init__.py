"""CUDA to HIP, as an edit of the user's own tokens that the parse guides.

HIP is C++ too, so templates, macros, host code, comments and formatting all survive. What has the same name in HIP
but not the same meaning is renamed `compat_...` and defined by the port's support code.
"""

from transpile.hipify.includes import split_off_headers
from transpile.hipify.porting import from_cuda, kept_program, port
from transpile.hipify.preamble import with_refusals
from transpile.hipify.programs import program_of
from transpile.hipify.support_header import header_text, needs_in, with_needs, with_support_apart
from transpile.hipify.unread import unsearched_waits

__all__ = [
    "from_cuda",
    "header_text",
    "kept_program",
    "needs_in",
    "port",
    "program_of",
    "split_off_headers",
    "unsearched_waits",
    "with_needs",
    "with_refusals",
    "with_support_apart",
]
