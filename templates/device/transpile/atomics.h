// Atomic operations on any type of up to 8 bytes, over the built-ins for the few types that have them.
#pragma once
#include <transpile/warp.h>

#include <type_traits>

namespace transpile {

enum atomic_operation { atomic_sum, atomic_difference, atomic_both, atomic_either, atomic_one_of, atomic_least, atomic_greatest };

template <class Type> using atomic_word = std::conditional_t<sizeof(Type) == 8, unsigned long long, unsigned>;

template <class To, class From> __device__ To bits_as(From from) {
    static_assert(sizeof(To) == sizeof(From), "only types of 1, 2, 4 or 8 bytes can be changed atomically");
    if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
        return (To)from;
    } else {
        To to;
        memcpy(&to, &from, sizeof(To));
        return to;
    }
}

// Changes one or two bytes within their word, and returns what they were.
template <class Type, class Change> __device__ Type atomic_change_narrow(Type* place, Change change) {
    using Bits = std::conditional_t<sizeof(Type) == 1, unsigned char, unsigned short>;
    unsigned offset = (size_t)place % 4, shift = 8 * offset, *word = (unsigned*)((char*)place - offset);
    unsigned seen = *(volatile unsigned*)word, expected;
    do {
        expected = seen;
        Bits old = expected >> shift, changed = bits_as<Bits>((Type)change(bits_as<Type>(old)));
        seen = atomicCAS(word, expected, expected ^ (unsigned)(old ^ changed) << shift);
    } while (seen != expected);
    return bits_as<Type>((Bits)(seen >> shift));
}

template <class Type> __device__ Type atomic_swap(Type* place, Type value) {
    using Word = atomic_word<Type>;
    if constexpr (sizeof(Type) < 4) return atomic_change_narrow(place, [value](Type) { return value; });
    else return bits_as<Type>(atomicExch((Word*)place, bits_as<Word>(value)));
}

// Compares bits, and leaves in `expected` what was there.
template <class Type> __device__ bool atomic_swap_if(Type* place, Type& expected, Type value) {
    using Word = std::conditional_t<sizeof(Type) == 1, unsigned char, std::conditional_t<sizeof(Type) == 2, unsigned short, atomic_word<Type>>>;
    Word wanted = bits_as<Word>(expected), given = bits_as<Word>(value), found;
    if constexpr (sizeof(Type) < 4) found = atomic_change_narrow((Word*)place, [wanted, given](Word old) { return old == wanted ? given : old; });
    else found = atomicCAS((Word*)place, wanted, given);
    if (found != wanted) expected = bits_as<Type>(found);
    return found == wanted;
}

template <atomic_operation Operation, class Type> __device__ Type combined(Type old, Type value) {
    if constexpr (Operation == atomic_sum) return old + value;
    else if constexpr (Operation == atomic_difference) return old - value;
    else if constexpr (Operation == atomic_both) return old & value;
    else if constexpr (Operation == atomic_either) return old | value;
    else if constexpr (Operation == atomic_one_of) return old ^ value;
    else if constexpr (Operation == atomic_least) return value < old ? value : old;
    else return old < value ? value : old;
}

// It is written out, so that a port to Metal knows the loop for a minimum or a maximum.
template <bool IsLeast> __device__ double atomic_extreme(double* place, double value) {
    unsigned long long seen = *(volatile unsigned long long*)place;
    while (IsLeast ? value < __longlong_as_double(seen) : value > __longlong_as_double(seen)) {
        const unsigned long long expected = seen;
        if ((seen = atomicCAS((unsigned long long*)place, expected, __double_as_longlong(value))) == expected) break;
    }
    return __longlong_as_double(seen);
}

// Returns what was there.
template <atomic_operation Operation, class Type> __device__ Type atomic_update(Type* place, Type value) {
    using Word = atomic_word<Type>;
    using Ordered = std::conditional_t<std::is_signed_v<Type>, std::make_signed_t<Word>, Word>;
    if constexpr (sizeof(Type) < 4) {
        return atomic_change_narrow(place, [value](Type old) { return combined<Operation>(old, value); });
    } else if constexpr (std::is_integral_v<Type>) {
        if constexpr (Operation == atomic_sum) return atomicAdd((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_difference) return atomicAdd((Word*)place, 0 - (Word)value);
        else if constexpr (Operation == atomic_both) return atomicAnd((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_either) return atomicOr((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_one_of) return atomicXor((Word*)place, (Word)value);
        else if constexpr (Operation == atomic_least) return atomicMin((Ordered*)place, (Ordered)value);
        else return atomicMax((Ordered*)place, (Ordered)value);
    } else if constexpr (Operation == atomic_sum || Operation == atomic_difference) {
        return atomicAdd(place, Operation == atomic_sum ? value : -value);
    } else if constexpr (std::is_same_v<Type, double> && (Operation == atomic_least || Operation == atomic_greatest)) {
        return atomic_extreme<Operation == atomic_least>(place, value);
    } else {
        static_assert(Operation == atomic_least || Operation == atomic_greatest, "only integers have bitwise operations");
        Type seen = load_volatile(place);
        while ((Operation == atomic_least ? value < seen : seen < value) && !atomic_swap_if(place, seen, value)) {}
        return seen;
    }
}

}
