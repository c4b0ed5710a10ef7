// Metal's keywords and built-in scalar types.
#pragma once
#pragma GCC system_header

#ifdef METAL_CHECK
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
#pragma OPENCL EXTENSION __cl_clang_non_portable_kernel_param_types : enable
// OpenCL's own constant space is the one that a struct cannot be copied from, so its global space stands in.
#define constant const __global
#define device __attribute__((address_space(1)))
#define threadgroup __local
#define thread __private
#define kernel __kernel __attribute__((annotate("kernel")))
#define METAL_STRING(...) #__VA_ARGS__
#define METAL_ATTRIBUTE(name, ...) __attribute__((annotate(#name " " METAL_STRING(__VA_ARGS__))))
#define METAL_BODY(...) ;

// Words that only OpenCL reserves.
#define global metal_word_global
#define local metal_word_local
#define generic metal_word_generic
#define pipe metal_word_pipe
#define read_only metal_word_read_only
#define write_only metal_word_write_only
#define read_write metal_word_read_write
#define vec_step metal_word_vec_step
#define event_t metal_word_event_t
#define queue_t metal_word_queue_t
#define sampler_t metal_word_sampler_t
#define image1d_t metal_word_image1d_t
#define image2d_t metal_word_image2d_t
#define image3d_t metal_word_image3d_t
#define atomic_int metal_word_atomic_int
#define atomic_uint metal_word_atomic_uint
#define atomic_ulong metal_word_atomic_ulong
#define atomic_float metal_word_atomic_float
#define assert(...) ((void)(__VA_ARGS__))
#else
#include "undefined.h"
#define kernel
#define constant const
#define device
#define threadgroup
#define thread
#define METAL_ATTRIBUTE(name, ...)
#define METAL_BODY(...) { __VA_ARGS__ }
#define assert(...) ((__VA_ARGS__) ? (void)0 : emu_assert_failed(#__VA_ARGS__))
typedef _Float16 half;
#endif

// The emulator's memory is coherent anyway, so only the scope is checked.
#define coherent(scope) METAL_COHERENT_##scope
#define METAL_COHERENT_device
#define METAL_COHERENT_threadgroup
#define __METAL_VERSION__ 320
#define METAL_FUNC inline

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned int uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t, uintptr_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, ptrdiff_t, intptr_t;
