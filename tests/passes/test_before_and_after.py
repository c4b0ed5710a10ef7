# ruff: noqa: E501
"""Each pass by itself, on the IR's text. `test_agreement` and the conformance cases show that the results run right."""

import textwrap
from dataclasses import replace

import pytest

from tests.support import write
from transpile.core.target import TARGETS
from transpile.ir.graph import prune
from transpile.ir.text import dump
from transpile.options import Options
from transpile.passes.context import Context
from transpile.pipeline import porting
from transpile.pipeline.targets import PASSES

CASES = {}


def case(name, target, source, before, after, **options):
    CASES[name] = target, source, textwrap.dedent(before).strip(), textwrap.dedent(after).strip(), options


case(
    "collapse_synonyms",
    "opencl",
    """
    struct V { union { int x, r; }; };
    __global__ void k(V* v) { v->r = 1; }
    """,
    """
    union V_union {x: i32, r: i32}
    struct V {members: V_union}
    kernel k(v: ptr<V>) -> void:
      (assign:i32 (member:i32 r (member:V_union members (deref:V v))) 1:i32)
    """,
    """
    struct V {x: i32}
    kernel k(v: ptr<V>) -> void:
      (assign:i32 (member:i32 x (deref:V v)) 1:i32)
    """,
)
case(
    "fold_accessors",
    "opencl",
    """
    struct V { int e[2]; __device__ int& operator[](int i) { return e[i]; } };
    __global__ void k(V* v) { (*v)[1] = 7; }
    """,
    """
    struct V {e: [2]i32}
    function V_at(self: ptr<V>, i: i32) -> ptr<i32>:
      return (addressof:ptr<i32> (index:i32 (member:[2]i32 e (deref:V self)) i))
    kernel k(v: ptr<V>) -> void:
      (assign:i32 (deref:i32 (call:ptr<i32> V_at v 1:i32)) 7:i32)
    """,
    """
    struct V {e: [2]i32}
    kernel k(v: ptr<V>) -> void:
      (assign:i32 (index:i32 (member:[2]i32 e (deref:V v)) 1:i32) 7:i32)
    """,
)
case(
    "merge_instances",
    "opencl",
    """
    template <int N> __device__ int same(int x) { return x; }
    __global__ void k(int* p) { *p = same<1>(same<2>(3)); }
    """,
    """
    function same_1(x: i32) -> i32:
      return x
    function same_2(x: i32) -> i32:
      return x
    kernel k(p: ptr<i32>) -> void:
      (assign:i32 (deref:i32 p) (call:i32 same_1 (call:i32 same_2 3:i32)))
    """,
    """
    function same_1(x: i32) -> i32:
      return x
    kernel k(p: ptr<i32>) -> void:
      (assign:i32 (deref:i32 p) (call:i32 same_1 (call:i32 same_1 3:i32)))
    """,
)
case(
    "replace_slow_math",
    "opencl",
    "__global__ void k(float* p) { *p = powf(*p, 2); }",
    """
    kernel k(p: ptr<f32>) -> void:
      (assign:f32 (deref:f32 p) (builtin:f32 powf (deref:f32 p) (convert:f32 2:i32)))
    """,
    """
    kernel k(p: ptr<f32>) -> void:
      (assign:f32 (deref:f32 p) (call:f32 squaref (deref:f32 p)))
    """,
)
case(
    "structure_gotos",
    "metal",
    "__global__ void k(int* p) { if (*p) goto end; *p = 1; end:; }",
    """
    kernel k(p: ptr<i32>) -> void:
      if (convert:bool (deref:i32 p)):
        goto end
      (assign:i32 (deref:i32 p) 1:i32)
      label end
    """,
    """
    kernel k(p: ptr<i32>) -> void:
      if (convert:bool (deref:i32 p)):
        return
      (assign:i32 (deref:i32 p) 1:i32)
    """,
)
case(
    "lower_reporting",
    "metal",
    "__global__ void k(int* p) { if (*p) __trap(); *p = 1; }",
    """
    kernel k(p: ptr<i32>) -> void:
      if (convert:bool (deref:i32 p)):
        (builtin:void __trap)
      (assign:i32 (deref:i32 p) 1:i32)
    """,
    """
    kernel k(p: ptr<i32>) -> void:
      if (convert:bool (deref:i32 p)):
        return
      (assign:i32 (deref:i32 p) 1:i32)
    """,
)
case(
    "lower_memory_functions",
    "opencl",
    "__global__ void k(int* p) { int x; memcpy(&x, p + 1, 4); *p = x; }",
    """
    kernel k(p: ptr<i32>) -> void:
      let x: i32
      (builtin:ptr<void> memcpy (addressof:ptr<i32> x) (add:ptr<i32> p 1:i32) (convert:u64 4:i32))
      (assign:i32 (deref:i32 p) x)
    """,
    """
    kernel k(p: ptr<i32>) -> void:
      let x: i32
      (pointercast:ptr<void> (call:ptr<u8> copy_bytes (pointercast:ptr<u8> (addressof:ptr<i32> x)) (pointercast:ptr<const u8> (add:ptr<i32> p 1:i32)) (convert:u64 4:i32)))
      (assign:i32 (deref:i32 p) x)
    """,
)
case(
    "guard_integers",
    "metal",
    "__global__ void k(int* p, int n) { *p = (*p << n) % n + (*p >> (n & 31)) + (n % 2 == 0); }",
    """
    kernel k(p: ptr<i32>, n: i32) -> void:
      (assign:i32 (deref:i32 p) (add:i32 (add:i32 (rem:i32 (shl:i32 (deref:i32 p) n) n) (shr:i32 (deref:i32 p) (and:i32 n 31:i32))) (convert:i32 (eq:bool (rem:i32 n 2:i32) 0:i32))))
    """,
    """
    kernel k(p: ptr<i32>, n: i32) -> void:
      (assign:i32 (deref:i32 p) (add:i32 (add:i32 (call:i32 signed_mod (call:i32 shift_left (deref:i32 p) (convert:u32 n)) n) (shr:i32 (deref:i32 p) (and:i32 n 31:i32))) (convert:i32 (eq:bool (and:i32 n 1:i32) 0:i32))))
    """,
)
case(
    "lower_wide_atomics",
    "metal",
    "__global__ void k(unsigned long long* p) { atomicAdd(p, 1ull); }",
    """
    kernel k(p: ptr<u64>) -> void:
      (builtin:u64 atomicAdd p 1:u64)
    """,
    """
    kernel k(p: ptr<u64>) -> void:
      (sequence:u64 (call:void atomic_add_halves#library p 1:u64) 0:u64)
    """,
)
case(
    "lower_execution",
    "metal",
    "__global__ void k(int* p) { if (threadIdx.x) return; __syncthreads(); *p = 1; }",
    """
    kernel k(p: ptr<i32>) -> void:
      if (convert:bool threadIdx.x):
        return
      (builtin:void __syncthreads)
      (assign:i32 (deref:i32 p) 1:i32)
    """,
    """
    kernel k(p: ptr<i32>) -> void:
      // Every thread must reach each barrier and warp operation, so flags replace the returns and branches around them.
      let active: bool = 1:bool
      if (convert:bool threadIdx.x):
        (assign:bool active 0:bool)
      (native:void metal::threadgroup_barrier (native:u32 metal::mem_flags::mem_threadgroup | metal::mem_flags::mem_device))
      if active:
        (assign:i32 (deref:i32 p) 1:i32)
    """,
)
case(
    "fold_literal_conditions",
    "opencl",
    "__global__ void k(int* p, bool b) { *p = false && b ? 1 : true && b; }",
    """
    kernel k(p: ptr<i32>, b: bool) -> void:
      (assign:i32 (deref:i32 p) (select:i32 (logical_and:bool 0:bool b) 1:i32 (convert:i32 (logical_and:bool 1:bool b))))
    """,
    """
    kernel k(p: ptr<i32>, b: bool) -> void:
      (assign:i32 (deref:i32 p) (convert:i32 b))
    """,
)
case(
    "define_unset_values",
    "opencl",
    "__global__ void k(int* p) { int x; if (*p) x = 1; *p = x; }",
    """
    kernel k(p: ptr<i32>) -> void:
      let x: i32
      if (convert:bool (deref:i32 p)):
        (assign:i32 x 1:i32)
      (assign:i32 (deref:i32 p) x)
    """,
    """
    kernel k(p: ptr<i32>) -> void:
      let x: i32 = 0:i32
      if (convert:bool (deref:i32 p)):
        (assign:i32 x 1:i32)
      (assign:i32 (deref:i32 p) x)
    """,
)
case(
    "hoist_variables",
    "opencl",
    """
    __device__ int total;
    __device__ void add() { total += 1; }
    __global__ void k() { add(); }
    """,
    """
    global total: i32
    function add() -> void:
      (update:i32 add:i32 @total 1:i32)
    kernel k() -> void:
      (call:void add)
    """,
    """
    function add(total: ptr<global i32>) -> void:
      (update:i32 add:i32 (deref:i32 total) 1:i32)
    kernel k(total: ptr<global i32>) -> void:
      (call:void add total)
    """,
)
case(
    "lower_kernel_parameters",
    "opencl",
    """
    struct S { int* p; };
    __global__ void k(S s, bool b) { *s.p = b; }
    """,
    """
    struct S {p: ptr<i32>}
    kernel k(s: S, b: bool) -> void:
      (assign:i32 (deref:i32 (member:ptr<i32> p s)) (convert:i32 b))
    """,
    """
    struct S {p: ptr<i32>}
    struct S_argument {p: u64}
    kernel k(s_argument: S_argument, b_argument: u8, s_p: ptr<i32>) -> void:
      let s: S
      (assign:ptr<i32> (member:ptr<i32> p s) s_p)
      let b: bool = (convert:bool b_argument)
      (assign:i32 (deref:i32 (member:ptr<i32> p s)) (convert:i32 b))
    """,
)
case(
    "infer_spaces",
    "opencl",
    """
    __device__ void set(int* p) { *p = 1; }
    __global__ void k(int* p) { int x; set(&x); set(p); }
    """,
    """
    function set(p: ptr<i32>) -> void:
      (assign:i32 (deref:i32 p) 1:i32)
    kernel k(p: ptr<i32>) -> void:
      let x: i32
      (call:void set (addressof:ptr<i32> x))
      (call:void set p)
    """,
    """
    function set_private#set.0(p: ptr<private i32>) -> void:
      (assign:i32 (deref:i32 p) 1:i32)
    function set_global#set.1(p: ptr<global i32>) -> void:
      (assign:i32 (deref:i32 p) 1:i32)
    kernel k(p: ptr<global i32>) -> void:
      let x: i32
      (call:void set_private#set.0 (addressof:ptr<private i32> x))
      (call:void set_global#set.1 p)
    """,
)
case(
    "allow_punning",
    "opencl",
    "__global__ void k(float* p) { *(int*)p = 1; }",
    """
    kernel k(p: ptr<global f32>) -> void:
      (assign:i32 (deref:i32 (pointercast:ptr<global i32> p)) 1:i32)
    """,
    """
    kernel k(p: ptr<global f32>) -> void:
      (assign:i32 (deref:i32 (pointercast:ptr<global may_alias i32> p)) 1:i32)
    """,
)
case(
    "lower_fp64",
    "metal",
    "__global__ void k(float* p, double* d) { *p = *p * 0.5; *p = *p * 0.1; *d = *d + 0.1; }",
    """
    kernel k(p: ptr<global f32>, d: ptr<global f64>) -> void:
      (assign:f32 (deref:f32 p) (convert:f32 (mul:f64 (convert:f64 (deref:f32 p)) 0.5:f64)))
      (assign:f32 (deref:f32 p) (convert:f32 (mul:f64 (convert:f64 (deref:f32 p)) 0.1:f64)))
      (assign:f64 (deref:f64 d) (add:f64 (deref:f64 d) 0.1:f64))
    """,
    """
    kernel k(p: ptr<global f32>, d: ptr<global f64>) -> void:
      (assign:f32 (deref:f32 p) (mul:f32 (deref:f32 p) 0.5:f32))
      (assign:f32 (deref:f32 p) (call:f32 float_product#library (deref:f32 p) F64_0_1#4591870180066957722))
      (assign:f64 (deref:f64 d) (call:f64 double_add (deref:f64 d) F64_0_1#4591870180066957722))
    """,
)
case(
    "apply_rules",
    "opencl",
    "__global__ void k(float* p) { *p = rsqrtf(*p); }",
    """
    kernel k(p: ptr<global f32>) -> void:
      (assign:f32 (deref:f32 p) (builtin:f32 rsqrtf (deref:f32 p)))
    """,
    """
    kernel k(p: ptr<global f32>) -> void:
      (assign:f32 (deref:f32 p) (native:f32 rsqrt (deref:f32 p)))
    """,
)
case(
    "lower_vectors",
    "opencl",
    "__global__ void k(float3* a, float2* b) { b->y = a->z; }",
    """
    kernel k(a: ptr<global f32x3>, b: ptr<global f32x2>) -> void:
      (assign:f32 (member:f32 y (deref:f32x2 b)) (member:f32 z (deref:f32x3 a)))
    """,
    """
    struct cuda_float3 {x: f32, y: f32, z: f32}
    kernel k(a: ptr<global cuda_float3>, b: ptr<global f32x2>) -> void:
      (assign:f32 (index:f32 (pointercast:ptr<global f32> b) 1:i32) (member:f32 z (deref:cuda_float3 a)))
    """,
)
case(
    "divide_in_software",
    "opencl",
    "__global__ void k(float* p) { p[0] /= p[1]; }",
    """
    kernel k(p: ptr<global f32>) -> void:
      (update:f32 div:f32 (index:f32 p 0:i32) (index:f32 p 1:i32))
    """,
    """
    kernel k(p: ptr<global f32>) -> void:
      (assign:f32 (index:f32 p 0:i32) (call:f32 exact_divide#library (index:f32 p 0:i32) (index:f32 p 1:i32)))
    """,
    software_divide=True,
)
case(
    "call_work_item_functions",
    "opencl",
    "__global__ void k(unsigned* p) { *p = blockIdx.x * blockDim.x + threadIdx.x; }",
    """
    kernel k(p: ptr<global u32>) -> void:
      (assign:u32 (deref:u32 p) (add:u32 (mul:u32 blockIdx.x blockDim.x) threadIdx.x))
    """,
    """
    kernel k(p: ptr<global u32>) -> void:
      (assign:u32 (deref:u32 p) (native:u32 tp_global_id 0:i32))
    """,
)
case(
    "pass_positions_down",
    "metal",
    """
    __device__ unsigned t() { return threadIdx.y; }
    __global__ void k(unsigned* p) { *p = t(); }
    """,
    """
    function t() -> u32:
      return threadIdx.y
    kernel k(p: ptr<global u32>) -> void:
      (assign:u32 (deref:u32 p) (call:u32 t))
    """,
    """
    function t(threadIdx: u32x3) -> u32:
      return (member:u32 y threadIdx)
    kernel k(p: ptr<global u32>, threadIdx: u32x3) -> void:
      (assign:u32 (deref:u32 p) (call:u32 t threadIdx))
    """,
)
case(
    "let_buffers_overlap",
    "metal",
    "__global__ void k(int* a, int* b) { *a = 1; *b = *a; }",
    """
    kernel k(a: ptr<global i32>, b: ptr<global i32>) -> void:
      (assign:i32 (deref:i32 a) 1:i32)
      (assign:i32 (deref:i32 b) (deref:i32 a))
    """,
    """
    kernel k(a: ptr<global i32>, b: ptr<global i32>) -> void:
      // CUDA lets these buffers overlap. If they never do, these lines can go.
      (assign:ptr<global i32> a (native:ptr<global i32> tp_may_overlap a))
      (assign:ptr<global i32> b (native:ptr<global i32> tp_may_overlap b))
      (assign:i32 (deref:i32 a) 1:i32)
      (assign:i32 (deref:i32 b) (deref:i32 a))
    """,
)


def around(name, target, path, options):
    """The user's functions and the structs, just before and just after a pass."""
    settings = Options(**options)
    module = prune(porting.lower(porting.read(path, settings)).module)
    context = Context(TARGETS[target], settings, porting._compile_library)
    for step in PASSES[target]:
        before, module = module, step(module, context)
        if step.__name__ == name:
            return [
                dump(replace(each, functions=tuple(f for f in each.functions if not f.support)))
                for each in (before, module)
            ]
    raise LookupError(name)


@pytest.mark.parametrize("name", CASES)
def test_pass(tmp_path, name):
    target, source, before, after, options = CASES[name]
    assert around(name, target, write(tmp_path, source), options) == [before, after]
