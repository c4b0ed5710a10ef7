// Closes library_start.h.
#undef __builtin_popcountg
#undef __builtin_clzg
#undef __builtin_ctzg
#undef __builtin_memchr
#undef __builtin_wmemchr
#undef __builtin_memcmp
#undef __builtin_memmove
#undef __builtin_mul_overflow
#undef __builtin_strlen
#pragma clang force_cuda_host_device end
