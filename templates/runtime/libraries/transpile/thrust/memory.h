// Device memory as host code sees it: errors, allocators, and references that copy one element.
#pragma once
#include <cuda_runtime.h>
#include <transpile/thrust/iterators.h>

#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#ifndef __CUDA_ARCH__
// Programs get these through Thrust without asking.
#include <algorithm>
#include <iostream>
#include <limits>
#endif

namespace thrust {

struct error_category {};
inline error_category cuda_category() { return {}; }

struct error_code {
    int number;

    int value() const { return number; }
    std::string message() const { return cudaGetErrorString((cudaError_t)number); }
};

class system_error : public std::runtime_error {
    error_code cause;

public:
    system_error(int number, error_category, const std::string& what = "")
        : std::runtime_error(what + (what.empty() ? "" : ": ") + error_code{number}.message()), cause{number} {}
    const error_code& code() const { return cause; }
};

namespace system {
using thrust::system_error;
}

namespace detail {

inline void check(cudaError_t status) {
    if (status != cudaSuccess) throw system_error(status, cuda_category(), "Thrust failed");
}

inline void* allocated(size_t bytes, bool is_managed = false) {
    void* memory = nullptr;
    if (bytes == 0 || (is_managed ? cudaMallocManaged(&memory, bytes) : cudaMalloc(&memory, bytes)) == cudaSuccess) return memory;
    cudaGetLastError();
    throw std::bad_alloc();
}

using temporary = std::unique_ptr<void, cudaError_t (*)(void*)>;

// Either side may be the host or the device. The host may read a universal vector at once.
inline void copy_bytes(void* to, const void* from, size_t bytes) {
    if (bytes > 0 && to != from) check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)), check(cudaStreamSynchronize(0));
}

template <class Type> Type fetched(const Type* from) {
    alignas(Type) char bytes[sizeof(Type)];
    copy_bytes(bytes, from, sizeof(Type));
    return *(Type*)bytes;
}

}

template <class Type> device_ptr<Type> device_malloc(size_t count) { return device_ptr<Type>(detail::allocated(count * sizeof(Type))); }
inline device_ptr<void> device_malloc(size_t bytes) { return device_ptr<void>(detail::allocated(bytes)); }
inline void device_free(device_ptr<void> pointer) { detail::check(cudaFree(pointer.get())); }

template <class Type> struct device_allocator {
    typedef Type value_type;
    typedef device_ptr<Type> pointer;
    typedef device_ptr<const Type> const_pointer;
    typedef size_t size_type;

    pointer allocate(size_t count) { return device_malloc<Type>(count); }
    // A vector may outlive the runtime, so an error is ignored.
    void deallocate(pointer memory, size_t) { cudaFree(memory.get()); }
};

template <class Type> using device_malloc_allocator = device_allocator<Type>;

#ifndef __CUDA_ARCH__
template <class Type> class device_reference {
    Type* address;

    template <class Change> device_reference& changed(Change change) {
        value_type value = *this;
        change(value);
        return *this = value;
    }

public:
    typedef std::remove_cv_t<Type> value_type;

    explicit device_reference(Type& element) : address(&element) {}
    explicit device_reference(device_ptr<Type> pointer) : address(pointer.get()) {}
    device_reference(const device_reference&) = default;

    operator value_type() const { return detail::fetched(address); }
    device_ptr<Type> operator&() const { return device_ptr<Type>(address); }
    device_reference& operator=(const value_type& value) {
        detail::copy_bytes(address, &value, sizeof(Type));
        return *this;
    }
    device_reference& operator=(const device_reference& other) { return *this = (value_type)other; }
    template <class Other> device_reference& operator=(const device_reference<Other>& other) {
        return *this = (value_type)(std::remove_cv_t<Other>)other;
    }

#define TRANSPILE_UPDATE(update) \
    device_reference& operator update(const value_type& other) { return changed([&](auto& value) { value update other; }); }
    TRANSPILE_UPDATE(+=) TRANSPILE_UPDATE(-=) TRANSPILE_UPDATE(*=) TRANSPILE_UPDATE(/=) TRANSPILE_UPDATE(%=)
    TRANSPILE_UPDATE(&=) TRANSPILE_UPDATE(|=) TRANSPILE_UPDATE(^=) TRANSPILE_UPDATE(<<=) TRANSPILE_UPDATE(>>=)
#undef TRANSPILE_UPDATE
    device_reference& operator++() { return *this += 1; }
    device_reference& operator--() { return *this -= 1; }
    value_type operator++(int) { return exchanged(*this + 1); }
    value_type operator--(int) { return exchanged(*this - 1); }

    value_type exchanged(const value_type& value) {
        value_type old = *this;
        *this = value;
        return old;
    }
    friend void swap(device_reference a, device_reference b) { a = b.exchanged(a); }
};

template <class Type> void swap(device_reference<Type>&& a, device_reference<Type>&& b) { a = b.exchanged(a); }
template <class Type> Type& raw_reference_cast(device_reference<Type> element) { return *(&element).get(); }

template <class Type> std::ostream& operator<<(std::ostream& stream, const device_reference<Type>& element) {
    return stream << (std::remove_cv_t<Type>)element;
}

template <class Type> std::ostream& operator<<(std::ostream& stream, const device_ptr<Type>& pointer) {
    return stream << (const void*)pointer.get();
}
#endif

}
