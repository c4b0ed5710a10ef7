"""Parameter types for tests that run no kernel."""

from transpile.core.program import DataField, DataType, Kernel, Parameter
from transpile.launches.signature import inputs_of

INT = DataType("int", 4, 4, "int")
LONG = DataType("int", 8, 8, "long")
FLOAT = DataType("float", 4, 4, "float")
DOUBLE = DataType("float", 8, 8, "double")
BFLOAT = DataType("bfloat", 2, 2, "__nv_bfloat16")
RECORD = DataType("struct", 8, 4, "Record", (DataField("tag", 0, DataType("int", 1, 1)), DataField("weight", 4, FLOAT)))


def pointer(element):
    return DataType("pointer", 8, 8, element=element)


def inputs(**parameters):
    return inputs_of(Kernel("k", "k", tuple(Parameter(*each) for each in parameters.items()), ()), ())
