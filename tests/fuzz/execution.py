"""Kernels over barriers, warp operations and early exits.

Each value and each piece of control flow has a level: the same for a whole block, for a whole warp, or for one lane.
An operation is placed only where CUDA defines it: a barrier under block-level control, and a warp operation where
its mask names exactly the lanes that reach it, or lanes that have exited.
"""

from dataclasses import dataclass, replace

from tests.fuzz.choosing import Chooser
from tests.fuzz.tree import Code

THREADS, BLOCKS, OUTPUTS = 96, 2, 2
EMULATORS = ("opencl-emulator", "hip", "hip64", "metal")
BLOCK, WARP, LANE = range(3)
FULL = "0xffffffffu"

PRELUDE = """\
typedef unsigned long long u64;
__device__ unsigned mix(unsigned a, unsigned b) { a = (a ^ b) * 0x9e3779b1u; return a ^ a >> 15; }
"""

# What a helper is given, and how the kernel starts.
PARAMS = "const unsigned* in, unsigned* cells, unsigned u, unsigned w, unsigned x"
PLACE = ["const unsigned t = threadIdx.y * blockDim.x + threadIdx.x;", "const unsigned lane = t % 32;"]


@dataclass(frozen=True)
class Context:
    level: int = BLOCK
    mask: str | None = FULL
    """Names the lanes that are here, where that is known."""
    jumps: tuple[tuple[str, int], ...] = ()
    """Each with the most divergent control under which it may be taken."""
    counters: tuple[tuple[str, int], ...] = ()

    def under(self, level):
        return replace(self, level=max(self.level, level), mask=None if level == LANE else self.mask)


class Generator(Chooser):
    def __init__(self, seed):
        super().__init__(seed)
        self.ragged = self.random.random() < 0.35
        """Single lanes may exit, so that a shuffle must ask which are left."""
        self.helpers = []

    def kernel(self, name):
        definitions = [self.helper(f"{name}_helper{n}") for n in range(self.random.randrange(3))]
        start = [
            *PLACE,
            f"__shared__ unsigned cells[{THREADS}];",
            f"out += (blockIdx.x * {THREADS} + t) * {OUTPUTS};",
            "unsigned u = in[blockIdx.x], w = mix(u, t / 32), x = mix(u, in[t]);",
            "cells[t] = x;",
            "__syncthreads();",
        ]
        leave = "{ out[0] = x; out[1] = u + w; return; }"
        context = Context(jumps=((leave, LANE if self.ragged else WARP),))
        statements = self.statements(context, self.pick(2, 2, 2, 3), 2, 5)
        if self.ragged and self.random.random() < 0.4:  # Lanes that go round all that is left exit too.
            stays = self.condition(context, LANE)
            opening = self.pick(f"if ({stays}) {{", f"for (unsigned i = t; i < {THREADS + 40}; i += {THREADS}) {{")
            statements = (Code(opening, statements, "}"),)
        body = (*(Code(line, needed=True) for line in start), *statements, Code(leave))
        head = f"__global__ void {name}(const unsigned* in, u64* out, int* scratch, u64* records) {{"
        return Code("", (*definitions, Code(head, body, "}", needed=True)))

    def helper(self, name):
        level = self.random.choice([BLOCK, WARP])
        body = self.statements(Context(level, jumps=(("return mix(x, 9);", level),)), 1, 1, 3)
        self.helpers.append((name, level))
        start = tuple(Code(line, needed=True) for line in PLACE)
        return Code(
            f"__device__ unsigned {name}({PARAMS}) {{", (*start, *body), "const unsigned last = x + w; return last; }"
        )

    def value(self, context, level):
        own = [["u", "blockIdx.x", "in[u % 64]"], ["w", "t / 32"], ["x", "lane"]][level]
        other = self.pick("u", str(self.serial), *(name for name, at in context.counters if at <= level))
        return f"mix({self.pick(*own)}, {other} + {self.random.randrange(99)})"

    def condition(self, context, level):
        plain = [["blockIdx.x == 1"], ["t < 32", "t >= 64"], ["lane < 11", "t % 3 == 0", "t < 70"]][level]
        return self.pick(*[f"{self.value(context, level)} % {self.pick(2, 3, 3)} != 0"] * 3, self.pick(*plain))

    def exchange(self, context):
        """An expression that needs other threads."""
        mask, x = context.mask, self.pick("x", "x", "x + in[lane]")
        vote = f"{self.value(context, LANE)} % {self.pick(2, 20)}"
        choices = [
            f"{name}(in, cells, u, w, x)" for name, at in self.helpers if context.level <= at and mask == FULL
        ] * 3
        if context.level == BLOCK:
            choices += [f"__syncthreads_{self.pick('count', 'and', 'or')}({vote})"] * 2
        if mask:
            here = f"__ballot_sync({mask}, 1)"
            choices += [f"__ballot_sync({mask}, {vote})", f"!!__{self.pick('any', 'all')}_sync({mask}, {vote})"]
            choices += [f"__shfl_sync({mask}, {x}, {self.pick(f'__ffs({here}) - 1', f'31 - __clz({here})')})"]
        if mask and (mask != FULL or not self.ragged):
            choices += [f"__match_any_sync({mask}, {self.pick('x % 3', '(u64)(x % 3) << 40')})"]
            choices += [f"__reduce_{self.pick('add', 'min', 'max', 'and', 'or', 'xor')}_sync({mask}, {x})"]
        if mask == FULL and not self.ragged:
            shuffle, width = self.pick("__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"), self.pick(32, 32, 8, 16)
            operand = "x % 64" if shuffle == "__shfl" else self.pick("1", "3", f"w % {width}")
            typed = self.pick(x, x, "(float)(x % 999)", "(u64)x * x % 1000003", "(double)x")
            choices += [f"(unsigned){shuffle}_sync({mask}, {typed}, {operand}, {width})"] * 5
        return self.pick(*choices) if choices else x

    def simple(self, context):
        level = self.random.randint(context.level, LANE)
        name = "uwx"[level]
        choices = [
            f"{name} = mix({name}, {self.value(context, level)});",
            f"{name} = {self.value(context, self.random.randint(BLOCK, level))};",
            lambda: f"x = mix(x, {self.exchange(context)});",
            lambda: f"x += {self.exchange(context)};",
            lambda: f"const unsigned {self.fresh('got')} = {self.exchange(context)}; x ^= got{self.serial};",
            lambda: f"x += {self.condition(context, level)} ? {self.exchange(context.under(level))} : 1;",
            lambda: f"x += {self.condition(context, level)} && {self.exchange(context.under(level))} % 2;",
        ]
        through = "cells[t] = x; {0}; x = mix(x, cells[{1}]); {0};"
        if context.level == BLOCK:
            around = through.format("__syncthreads()", f"(t + {self.random.randrange(THREADS)}) % {THREADS}")
            choices += [f"__syncthreads(); {around}"] * 3
        if context.mask == FULL:
            choices += [through.format("__syncwarp()", f"t ^ {self.random.randrange(32)}")]
        return self.pick(*choices)

    def statements(self, context, depth, least=1, most=3):
        return tuple(self.statement(context, depth) for _ in range(self.random.randint(least, most)))

    def statement(self, context, depth):
        allowed = [(jump, most) for jump, most in context.jumps if context.level <= most]
        if allowed and self.random.random() < 0.15:
            jump, most = self.pick(*allowed)
            guarded = f"if ({self.condition(context, self.random.randint(BLOCK, most))}) {jump}"
            nested = "return" in jump and self.random.random() < 0.3
            return Code(f"for (int k = 0; k < 2; ++k) {{ x += k; {guarded} }}" if nested else guarded)
        if depth <= 0 or self.random.random() < 0.5:
            return Code(self.simple(context))
        level = self.pick(BLOCK, WARP, WARP, LANE)
        inner = context.under(level)

        def branch(within=inner):
            then = Code(f"if ({self.condition(context, level)}) {{", self.statements(within, depth - 1), "}", True)
            arms = then, Code("else {", self.statements(within, depth - 1), "}")
            return Code("{", arms[: self.random.randint(1, 2)], "}")

        def voted():
            if not context.mask:
                return branch()
            vote, mask = self.fresh("vote"), self.fresh("mask")
            body = self.statements(replace(context.under(LANE), mask=mask, jumps=()), depth - 1)
            head = f"{{ bool {vote} = {self.condition(context, LANE)};"
            head += f" unsigned {mask} = __ballot_sync({context.mask}, {vote});"
            return Code(f"{head} if ({vote}) {{", body, "} }")

        def loop():
            counter, bound = self.fresh("i"), self.pick("2", f"{self.value(context, level)} % 4")
            # Under a partial mask, a jump must not change which lanes are here.
            most = inner.level if inner.mask in (FULL, None) else WARP
            jumps = (*(j for j in inner.jumps if "return" in j[0]), ("break;", most), ("continue;", most))
            within = replace(inner, jumps=jumps, counters=(*inner.counters, (counter, inner.level)))
            body = self.statements(within, depth - 1)
            return self.pick(
                Code(f"for (unsigned {counter} = 0, end = {bound}; {counter} < end; ++{counter}) {{", body, "}"),
                Code(f"for (unsigned {counter} = 4; {counter} > 0; {counter} /= 2) {{", body, "}"),
                Code(f"{{ unsigned {counter} = {bound}; while ({counter}-- > 0) {{", body, "} }"),
                Code(f"{{ unsigned {counter} = {bound}; do {{", body, f"}} while (++{counter} < 3); }}"),
                Code(
                    f"for (unsigned {counter} = 0; {self.repeats(inner)} && {counter} < 3; ++{counter}) {{", body, "}"
                ),
            )

        def switch():
            within = replace(inner, jumps=tuple(j for j in inner.jumps if j[0] != "break;"))
            cases = tuple(
                Code(f"{label} {{", self.statements(within, 0), "} break;")
                for label in ("case 0:", "default:", "case 2:")
            )
            return Code(f"switch ({self.value(context, level)} % 3) {{", cases, "}")

        return self.pick(branch, branch, voted, loop, loop, loop, switch)

    def repeats(self, context):
        if context.level == BLOCK:
            return "__syncthreads_or(x % 2)"
        return f"__any_sync({context.mask}, x % 9 == 0)" if context.mask else "x % 9"
