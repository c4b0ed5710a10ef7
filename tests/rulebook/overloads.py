"""Asks a compiler for the result type of every built-in, for every mix of argument types.

`tools/record_overloads.py` records the answers of nvcc and NVRTC. A row of the table is a call, such as
`frexp(?, int*)`, and a letter for each way to fill its `?`s: the result's type, or `-` where the call does not compile.
"""

import itertools
import json
import lzma
import re
from functools import cache
from pathlib import Path

from transpile import ir, rulebook

RECORDING = Path(__file__).with_name("overloads.json.xz")
ARGUMENTS = {
    "b": "bool",
    "c": "char",
    "a": "signed char",
    "h": "unsigned char",
    "s": "short",
    "t": "unsigned short",
    "i": "int",
    "j": "unsigned int",
    "l": "long",
    "m": "unsigned long",
    "x": "long long",
    "y": "unsigned long long",
    "f": "float",
    "d": "double",
    "e": "Enumeration",
    "H": "__half",
    "B": "__nv_bfloat16",
}
RESULTS = {**ARGUMENTS, "v": "void", "P": "__half2", "Q": "__nv_bfloat162", "L": "long double"}
"""Any other result is `*`."""
REFUSED = "-"
_ALPHABETS = {3: "sijlmxyfd", 4: "sjxfd"}
"""With three arguments, `short` stands for all that is promoted to `int`. No built-in tells them apart by position."""
_SHUFFLES = [f"__shfl{kind}_sync(unsigned, ?, ?)" for kind in ("", "_up", "_down", "_xor")]
_EXECUTION = [
    *_SHUFFLES,
    *(f"__reduce_{name}_sync(unsigned, ?)" for name in ("add", "min", "max", "and", "or", "xor")),
    *(f"__{name}_sync(?, ?)" for name in ("ballot", "any", "all", "uni", "match_any")),
    *(f"__syncthreads_{name}(?)" for name in ("count", "and", "or")),
    "__match_all_sync(unsigned, ?, int*)",
]
_OPENING = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#ifndef __CUDACC_RTC__
#include <cmath>
#include <cstdlib>
#endif
enum Enumeration { enumerator };
struct Unused;
struct Refused { static constexpr char is = '-'; };
template <class T> struct Letter { static constexpr char is = '*'; };
template <char> struct Type;
template <char letter> __device__ typename Type<letter>::is value() { return {}; }
template <char... letters> struct Row { char text[sizeof...(letters) + 2] = {'[', letters..., ']'}; };
template <int...> struct Indices {};
template <int... a, int... b>
__device__ Indices<a..., (sizeof...(a) + b)...> joined(Indices<a...>, Indices<b...>) { return {}; }
template <int n> struct Below {
    typedef decltype(joined(typename Below<n / 2>::is(), typename Below<n - n / 2>::is())) is;
};
template <> struct Below<1> { typedef Indices<0> is; };
"""


def calls():
    found = dict.fromkeys(_EXECUTION)
    for rule in rulebook.load().rules:
        numbers = ir.Bool | ir.Int | ir.Float | ir.Half
        params = ", ".join("?" if isinstance(p.type, numbers) else p.spelling for p in rule.prototype.params)
        for name in rule.names if "?" in params and not rule.internal else ():
            found[f"{name}({params})"] = None
            is_standard = Path(rule.span.file).stem == "math" or name.endswith("abs")
            if is_standard and not name.startswith("__") and name not in ("min", "max"):
                found[f"std::{name}({params})"] = None
    return list(found)


def mixes(call):
    count = call.count("?")
    return ["".join(mix) for mix in itertools.product(_ALPHABETS.get(count, ARGUMENTS), repeat=count)]


def spelled(call, mix):
    types = iter(mix)
    return re.sub(r"\?", lambda _: ARGUMENTS[next(types)], call)


@cache
def recording():
    return json.loads(lzma.decompress(RECORDING.read_bytes()))


@cache
def recorded(compiler):
    """By call, the result for each mix that the compiler accepts."""
    rows = recording()[compiler]["rows"].items()
    return {call: {m: is_ for m, is_ in zip(mixes(call), row, strict=True) if is_ != REFUSED} for call, row in rows}


def questions(compiler, *, every_mix=False, without=""):
    """The recorded answers to ask for again.

    A sample serves where one type is the answer to every mix, and where `std::` only names the same function again.
    """
    found = {}
    for call, answers in recorded(compiler).items():
        asked = [mix for mix in answers if set(mix).isdisjoint(without)]
        is_overloaded = len(set(answers.values())) > 1 or len(answers) < len(mixes(call))
        is_repeated = call.startswith("std::") and recorded(compiler).get(call.removeprefix("std::")) == answers
        if asked := asked if every_mix or (is_overloaded and not is_repeated) else asked[:: len(asked) // 3 + 1]:
            found[call] = {mix: answers[mix] for mix in asked}
    return found


def differences(questions, rows):
    return [
        f"{spelled(call, mix)} is {RESULTS.get(got, got)}, not {RESULTS.get(wanted, wanted)}"
        for call, row in rows.items()
        for (mix, wanted), got in zip(questions[call].items(), row, strict=True)
        if got != wanted
    ]


def source(questions):
    """CUDA in which the type `rowN` spells the answers for the Nth call, and the kernel `answers` stores them all."""
    lines = [
        _OPENING,
        *(
            f"template <> struct Letter<{type_}> {{ static constexpr char is = '{c}'; }};"
            for c, type_ in RESULTS.items()
        ),
        *(f"template <> struct Type<'{c}'> {{ typedef {type_} is; }};" for c, type_ in ARGUMENTS.items()),
    ]
    for index, (call, asked) in enumerate(questions.items()):
        lines += _row(index, call, asked)
    fields = " ".join(f"row{index} r{index};" for index in range(len(questions)))
    lines.append(f"struct Table {{ {fields} }};")
    lines.append("__device__ Table table = {};")
    lines.append('extern "C" __global__ void answers(Table* out) { *out = table; }')
    return "\n".join(lines) + "\n"


def _row(index, call, asked):
    name, _, params = call.removesuffix(")").partition("(")
    positions = itertools.count()
    arguments = (f"value<t{next(positions)}>()" if p == "?" else f"*({p}*)0" for p in params.split(", "))
    expression = f"{name}({', '.join(arguments)})"
    head = f"template <{', '.join(f'char t{position}' for position in range(call.count('?')))}> __device__"
    if name.startswith("std::"):
        # A qualified name must be there to be asked about.
        yield f"namespace std {{ template <class... T> void {name.removeprefix('std::')}(Unused*, T...); }}"
    yield f"{head} Letter<decltype({expression})> call{index}(int) {{ return {{}}; }}"
    yield f"{head} Refused call{index}(...) {{ return {{}}; }}"
    count = call.count("?")
    letters = ", ".join(f"mixes{index}[{count} * i + {position}]" for position in range(count))
    yield f'constexpr char mixes{index}[] = "{"".join(asked)}";'
    row = f"Row<decltype(call{index}<{letters}>(0))::is...>"
    yield f"template <int... i> __device__ {row} ask{index}(Indices<i...>) {{ return {{}}; }}"
    yield f"typedef decltype(ask{index}(Below<{len(asked)}>::is())) row{index};"


def answers_in(data, questions):
    """The answers, from bytes that hold the `Table`: a compiler's output, or the kernel's."""
    rows = "".join(rf"\[([-*\w]{{{len(asked)}}})\]" for asked in questions.values())
    return dict(zip(questions, (row.decode() for row in re.search(rows.encode(), data).groups()), strict=True))


def answers_among(declarations, questions):
    """The answers, from libclang's cursors."""
    types = {each.spelling: each.underlying_typedef_type for each in declarations if each.spelling.startswith("row")}
    rows = (re.findall("'(.)'", types[f"row{index}"].get_canonical().spelling) for index in range(len(questions)))
    return dict(zip(questions, map("".join, rows), strict=True))
