"""What cannot be lowered, each with its code and its hint."""

from enum import Enum
from typing import NoReturn

from transpile.core.diagnostics import Span, refuse


class Unsupported(Enum):
    CONSTRUCT = "E0201", "write this in plainer C++"
    CASE_RANGE = "E0201", "write a `case` for each value"
    TYPE = "E0202", "use a type of at most 64 bits, or a struct of such types"
    ASSEMBLY = "E0203", "use the CUDA intrinsic that does the same, or plain C++"
    VIRTUAL = "E0204", "pick the function with a template parameter, or with a `switch` on a tag"
    RECURSION = "E0205", "write it as a loop, with an array as the stack if one is needed"
    ALLOCATION = "E0206", "allocate on the host and pass a buffer, or use an array of fixed size"
    JUMP = "E0207", "use a loop, or jump to a label in an enclosing block"
    UNDEFINED = "E0209", "include the file that defines it, or port the folder that holds both"
    LAYOUT = "E0210", "declare the padding as fields, or make the base class a member"
    FUNCTION_POINTER = "E0211", "pass an enum and `switch` on it, or make the function a template argument"
    INITIALISER = "E0212", "write the values out, or set the variable from the host"
    LIFETIME = "E0213", "construct the object as a named local variable, in a statement of its own"
    HIDDEN = "E0214", "spell it out: name the constructor or conversion, or move the declaration to its own statement"

    def refuse(self, span: Span, message: str) -> NoReturn:
        code, hint = self.value
        refuse(code, span, message, hint)
