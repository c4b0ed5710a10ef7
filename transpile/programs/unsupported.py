"""Finds, in what the host compiler printed, the calls and headers of CUDA's that the runtime does not have."""

import re

from transpile.core.diagnostics import Diagnostic, Error, Refused, Span
from transpile.programs.compilers import CompilerFailed

_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)$", re.MULTILINE)
_QUOTE = "['\u2018\u2019]"
_UNDECLARED = re.compile(
    rf"(?:use of undeclared identifier|unknown type name) {_QUOTE}(\w+){_QUOTE}"
    rf"|{_QUOTE}(\w+){_QUOTE} (?:was not declared|has not been declared|does not name a type|that depend on a template)"
)
_NO_MEMBER = re.compile(
    rf"(?:named )?{_QUOTE}(\w+){_QUOTE} (?:is not a member of|in namespace) {_QUOTE}(thrust|cub){_QUOTE}"
    rf"|{_QUOTE}(cub)::(\w+){_QUOTE} has not been declared"
)
_UNKNOWN_NAME = re.compile(
    r"declared|not a member|does not name|no (member|template|type) named|unknown type|incomplete|undefined template"
)
_MISSING = re.compile(r"(\S+): No such file or directory|'(\S+)' file not found")
_CUDA_NAME = re.compile(
    r"(cuda|cu|cublas|cublasLt|cudnn|cufft|curand|cusolver|cusparse|nccl|nvml|nvrtc|nvtx)[A-Z]\w+|CU[a-z]\w+|CU(DA|BLAS|DNN|FFT|RAND|SPARSE|SOLVER)_\w+"
)
_CUDA_HEADER = re.compile(
    r"(cub|thrust|cutlass|cute|cuda|nvtx3|cooperative_groups)/.*|(cu(da|blas|dnn|fft|rand|solver|sparse|pti|file)|nccl|nv[a-zA-Z]|npp).*\.h"
)


def explained(failure: CompilerFailed) -> Error:
    """Valid CUDA gets one message for its first cause, in place of the compiler's many."""
    if not (error := _ERROR.search(failure.log)):
        return failure
    if found := _NO_MEMBER.search(error[3]):
        name, hint = f"{found[2] or found[3]}::{found[1] or found[4]}", "docs/libraries.md lists what programs can use"
        return Refused(Diagnostic("E1003", Span(error[1], int(error[2])), f"`{name}` is unsupported", hint))
    # GCC may first complain of what it made of a declaration whose type is unknown.
    on_its_line = "\n".join(each[3] for each in _ERROR.finditer(failure.log) if each.group(1, 2) == error.group(1, 2))
    for pattern, known in ((_UNDECLARED, _CUDA_NAME), (_MISSING, _CUDA_HEADER)):
        if (found := pattern.search(on_its_line)) and known.fullmatch(name := found[1] or found[2]):
            hint = "docs/programs.md lists the parts of CUDA that programs can use"
            return Refused(Diagnostic("E1003", Span(error[1], int(error[2])), f"`{name}` is unsupported", hint))
    return failure


def may_lack_implied_header(failure: CompilerFailed) -> bool:
    """Whether the first error is of a name that is unknown."""
    error = _ERROR.search(failure.log)
    return bool(error and _UNKNOWN_NAME.search(error[3]))
