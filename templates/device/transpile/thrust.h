// What kernels can use of Thrust. Its headers include one another freely, so each of them means all of this.
// A whole program finds the file of this name in templates/runtime/libraries first.
#pragma once
#include <transpile/thrust/bijection.h>
#include <transpile/thrust/placeholders.h>
#include <transpile/thrust/without_policy.h>

namespace thrust {

template <class In, class Out> __host__ __device__ Out copy(In first, In last, Out out) { return thrust::copy(seq, first, last, out); }

// Enough to give the type of a pointer that host code takes from one for a launch.
template <class Type> struct device_vector {
    template <class... Arguments> device_vector(const Arguments&...);
    device_ptr<Type> data();
    device_ptr<const Type> data() const;
    device_ptr<Type> begin() const;
    device_ptr<Type> end() const;
    Type& operator[](size_t) const;
    size_t size() const;
    void resize(size_t, const Type& = Type());
};

template <class Type> using universal_vector = device_vector<Type>;

}
