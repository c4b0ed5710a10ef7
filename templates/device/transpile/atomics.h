// Atomic operations on any type of 4 or 8 bytes, over the built-ins for the few types that have them.
#pragma once
#include <transpile/warp.h>

#include <type_traits>

namespace transpile {

enum atomic_operation { atomic_sum, atomic_difference, atomic_both, atomic_either, atomic_one_of, atomic_least, atomic_greatest };

template <class Type> using atomic_word = std::conditional_t<sizeof(Type) == 8, unsigned long long, unsigned>;

template <class To, class From> __device__ To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "only types of 4 or 8 bytes can be changed atomically");
    if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
        return (To)from;
    } else {
        To to;
        memcpy(&to, &from, sizeof(To));
        return to;
    }
}

template <class Type> __device__ Type atomic_swap(Type* place, Type value) {
    using Word = atomic_word<Type>;
    return same_bits<Type>(atomicExch((Word*)place, same_bits<Word>(value)));
}

// Compares bits, and leaves in `expected` what was there.
template <class Type> __device__ bool atomic_swap_if(Type* place, Type& expected, Type value) {
    using Word = atomic_word<Type>;
    Word wanted = same_bits<Word>(expected), found = atomicCAS((Word*)place, wanted, same_bits<Word>(value));
    if (found != wanted) expected = same_bits<Type>(found);
    return found == wanted;
}

// Returns what was there.
template <atomic_operation Operation, class Type> __device__ Type atomic_update(Type* place, Type value) {
    using Word = atomic_word<Type>;
    using Ordered = std::conditional_t<std::is_signed_v<Type>, std::make_signed_t<Word>, Word>;
    static_assert(sizeof(Type) == sizeof(Word), "only types of 4 or 8 bytes can be changed atomically");
    if constexpr (std::is_integral_v<Type>) {
        if constexpr (Operation == atomic_sum) return atomicAdd((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_difference) return atomicAdd((Word*)place, 0 - (Word)value);
        else if constexpr (Operation == atomic_both) return atomicAnd((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_either) return atomicOr((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_one_of) return atomicXor((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_least) return atomicMin((Ordered*)place, (Ordered)value);
        else return atomicMax((Ordered*)place, (Ordered)value);
    } else if constexpr (Operation == atomic_sum || Operation == atomic_difference) {
        return atomicAdd(place, Operation == atomic_sum ? value : -value);
    } else {
        static_assert(Operation == atomic_least || Operation == atomic_greatest, "only integers have bitwise operations");
        Type seen = load_volatile(place);
        while ((Operation == atomic_least ? value < seen : seen < value) && !atomic_swap_if(place, seen, value)) {}
        return seen;
    }
}

}
