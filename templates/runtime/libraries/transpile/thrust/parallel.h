// The algorithms that the others are made of, as host code runs them on the device. Each returns when its work is done.
#pragma once
#include <transpile/parallel/merge.h>
#include <transpile/parallel/radix_sort.h>
#include <transpile/thrust/memory.h>

#include <functional>

namespace thrust::detail {

template <class In, class Stencil, class Out, class Function, class Test> struct transforming_if {
    In in;
    Stencil stencil;
    Out out;
    Function function;
    Test test;

    __device__ void operator()(ptrdiff_t index) {
        if (test(stencil[index])) out[index] = function(in[index]);
    }
};

template <class In, class Other> struct swapping {
    In in;
    Other other;

    __device__ void operator()(ptrdiff_t index) {
        value_t<In> value = in[index];
        in[index] = other[index];
        other[index] = value;
    }
};

template <class In, class Test> struct index_if {
    In in;
    Test test;
    ptrdiff_t otherwise;
    __device__ ptrdiff_t operator[](ptrdiff_t index) { return test(in[index]) ? index : otherwise; }
};

// Whether an element of a sorted range has a partner in another. Equal elements are paired in order.
template <class In, class Other, class Less> struct partnered {
    In in;
    Other other, other_last;
    Less less;
    bool wanted;

    __device__ bool operator[](ptrdiff_t index) {
        value_t<In> value = in[index];
        ptrdiff_t earlier = in + index - thrust::lower_bound(seq, in, in + index, value, less);
        Other partner = thrust::lower_bound(seq, other, other_last, value, less) + earlier;
        return (partner < other_last && !less(value, value_at(partner, 0))) == wanted;
    }
};

}

// Device code gets the sequential ones, whatever the policy.
#ifndef __CUDA_ARCH__
namespace thrust {

namespace detail {

namespace parallel = transpile::parallel;
using parallel::workspace;

template <class Iterator> Iterator raw(Iterator iterator) { return iterator; }
template <class Type> Type* raw(device_ptr<Type> pointer) { return pointer.get(); }
template <class Type> Type* raw(universal_ptr<Type> pointer) { return pointer.get(); }

// The algorithm returns where its result is.
template <class Algorithm> auto result_from(Algorithm algorithm) {
    size_t bytes = parallel::bytes_for(algorithm);
    temporary memory(allocated(bytes), cudaFree);
    workspace work{(char*)memory.get(), 0};
    auto* result = algorithm(work);
    check(cudaDeviceSynchronize());
    return fetched(result);
}

template <class Algorithm> void run(Algorithm algorithm) {
    size_t bytes = parallel::bytes_for(algorithm);
    temporary memory(bytes > 1 ? allocated(bytes) : nullptr, cudaFree);
    char none;
    workspace work{memory ? (char*)memory.get() : &none, 0};
    algorithm(work);
    check(cudaDeviceSynchronize());
}

template <class Function> void visit(ptrdiff_t count, Function function) {
    run([&](workspace& work) { parallel::for_each_index(work, count, function); });
}

template <class Flags, class In, class Out> ptrdiff_t* select(workspace& work, Flags flags, In in, ptrdiff_t count, Out out) {
    ptrdiff_t* selected = work.take<ptrdiff_t>(1);
    parallel::select(work, flags, in, count, out, selected);
    return selected;
}

template <class In, class Test> auto passing(In in, Test test) { return parallel::passing<decltype(raw(in)), Test>{raw(in), test}; }
template <class In, class Same> auto run_heads(In in, Same same) { return parallel::run_heads<decltype(raw(in)), Same>{raw(in), same}; }

template <class Flags, class In, class Out> Out select_to(Flags flags, In in, ptrdiff_t count, Out out) {
    return out + result_from([&](workspace& work) {
        if constexpr (std::is_same_v<In, Out>) {
            if (in == out) return select(work, parallel::stored_flags(work, flags, count), parallel::copy_of(work, raw(in), count), count, raw(out));
        }
        return select(work, flags, raw(in), count, raw(out));
    });
}

template <class Flags, class In> In select_in_place(Flags flags, In first, ptrdiff_t count) {
    return first + result_from([&](workspace& work) {
        return select(work, parallel::stored_flags(work, flags, count), parallel::copy_of(work, raw(first), count), count, raw(first));
    });
}

template <class Type, class In, class Out, class Operation>
Out scan(In first, In last, Out out, Operation operation, parallel::scan_kind kind, const Type& initial) {
    run([&](workspace& work) {
        parallel::scan(work, raw(first), last - first, operation, kind, initial, parallel::writing<decltype(raw(out))>{raw(out)});
    });
    return out + (last - first);
}

template <class Key, class Less>
constexpr bool is_ascending = std::is_same_v<Less, less<>> || std::is_same_v<Less, less<Key>> ||
    std::is_same_v<Less, std::less<>> || std::is_same_v<Less, std::less<Key>>;

template <class Key, class Less>
constexpr bool is_descending = std::is_same_v<Less, greater<>> || std::is_same_v<Less, greater<Key>> ||
    std::is_same_v<Less, std::greater<>> || std::is_same_v<Less, std::greater<Key>>;

template <class Key, class Less>
constexpr bool has_radix_order = std::is_arithmetic_v<Key> && (is_ascending<Key, Less> || is_descending<Key, Less>);

// An array that holds a range's elements, which is the range itself if that is one.
template <class In> value_t<In>* as_array(workspace& work, In in, ptrdiff_t count) {
    if constexpr (std::is_pointer_v<In>) return in;
    else return const_cast<value_t<In>*>(parallel::copy_of(work, in, count));
}

template <class Keys, class Values> void radix_sort(Keys keys, Values values, ptrdiff_t count, bool descending) {
    if (count > parallel::most_radix_keys) check(cudaErrorInvalidValue);
    run([&](workspace& work) {
        auto* key_array = as_array(work, keys, count);
        auto* value_array = as_array(work, values, count);
        parallel::radix_sort(work, key_array, value_array, count, key_array, value_array, descending);
        parallel::copy(work, key_array, count, keys);
        parallel::copy(work, value_array, count, values);
    });
}

template <int Wanted, class In, class Type, class Less> In bound(In first, In last, const Type& value, Less less) {
    using Search = searching<Wanted, decltype(raw(first)), Less>;
    return first + result_from([&](workspace& work) {
        ptrdiff_t* place = work.take<ptrdiff_t>(1);
        Search search{raw(first), raw(last), less};
        parallel::for_each_index(work, 1, parallel::transforming<ptrdiff_t*, Search, constant_iterator<Type>>{value, place, search});
        return place;
    });
}

// The elements that pass, and then the others backwards.
template <class In, class Stencil, class Test> In split(In first, In last, Stencil stencil, Test test) {
    ptrdiff_t count = last - first;
    return first + result_from([&](workspace& work) {
        ptrdiff_t* selected = work.take<ptrdiff_t>(1);
        parallel::select(work, parallel::stored_flags(work, passing(stencil, test), count), parallel::copy_of(work, raw(first), count),
                         count, raw(first), selected, thrust::make_reverse_iterator(raw(last)));
        return selected;
    });
}

}

template <class In, class Function> In for_each(device_policy, In first, In last, Function function) {
    detail::visit(last - first, detail::parallel::applying<decltype(detail::raw(first)), Function>{detail::raw(first), function});
    return last;
}

template <class In, class Out, class Function> Out transform(device_policy, In first, In last, Out out, Function function) {
    using detail::raw;
    detail::visit(last - first, detail::parallel::transforming<decltype(raw(out)), Function, decltype(raw(first))>{raw(first), raw(out), function});
    return out + (last - first);
}

template <class In, class Other, class Out, class Function>
Out transform(device_policy, In first, In last, Other other, Out out, Function function) {
    using detail::raw;
    using Transform = detail::parallel::transforming<decltype(raw(out)), Function, decltype(raw(first)), decltype(raw(other))>;
    detail::visit(last - first, Transform{thrust::make_zip_iterator(raw(first), raw(other)), raw(out), function});
    return out + (last - first);
}

template <class In, class Stencil, class Out, class Function, class Test>
Out transform_if(device_policy, In first, In last, Stencil stencil, Out out, Function function, Test test) {
    detail::visit(last - first, detail::transforming_if<In, Stencil, Out, Function, Test>{first, stencil, out, function, test});
    return out + (last - first);
}

template <class In, class Out> Out copy(device_policy, In first, In last, Out out) {
    detail::run([&](detail::workspace& work) { detail::parallel::copy(work, detail::raw(first), last - first, detail::raw(out)); });
    return out + (last - first);
}

template <class In, class Other> Other swap_ranges(device_policy, In first, In last, Other other) {
    detail::visit(last - first, detail::swapping<In, Other>{first, other});
    return other + (last - first);
}

template <class In, class Stencil, class Out, class Test>
Out copy_if(device_policy, In first, In last, Stencil stencil, Out out, Test test) {
    return detail::select_to(detail::passing(stencil, test), first, last - first, out);
}

template <class In, class Stencil, class Test> In remove_if(device_policy, In first, In last, Stencil stencil, Test test) {
    return detail::select_in_place(detail::passing(stencil, detail::negated<Test>{test}), first, last - first);
}

template <class In, class Out, class Same = equal_to<>> Out unique_copy(device_policy, In first, In last, Out out, Same same = {}) {
    return detail::select_to(detail::run_heads(first, same), first, last - first, out);
}

template <class In, class Same = equal_to<>> In unique(device_policy, In first, In last, Same same = {}) {
    return detail::select_in_place(detail::run_heads(first, same), first, last - first);
}

template <class In, class Stencil, class Test> In partition(device_policy, In first, In last, Stencil stencil, Test test) {
    return detail::split(first, last, stencil, test);
}

template <class In, class Test> In partition(device_policy, In first, In last, Test test) { return detail::split(first, last, first, test); }

template <class In, class Stencil, class Test> In stable_partition(device_policy, In first, In last, Stencil stencil, Test test) {
    In middle = detail::split(first, last, stencil, test);
    thrust::reverse(device, middle, last);
    return middle;
}

template <class In, class Test> In stable_partition(device_policy, In first, In last, Test test) {
    return thrust::stable_partition(device, first, last, first, test);
}

template <class In, class Type = detail::value_t<In>, class Operation = plus<Type>>
Type reduce(device_policy, In first, In last, Type initial = Type(), Operation operation = {}) {
    using namespace detail;
    using Total = accumulator<Operation, Type, value_t<In>>;
    return result_from([&](workspace& work) {
        Type* total = work.take<Type>(1);
        parallel::reduce(work, raw(first), last - first, operation, (Total)initial, true, parallel::writing<Type*>{total});
        return total;
    });
}

template <class In, class Test> In find_if(device_policy, In first, In last, Test test) {
    return first + detail::result_from([&](detail::workspace& work) {
        ptrdiff_t *found = work.take<ptrdiff_t>(1), count = last - first;
        detail::index_if<In, Test> indices{first, test, count};
        detail::parallel::reduce(work, indices, count, cub::Min(), count, false, detail::parallel::writing<ptrdiff_t*>{found});
        return found;
    });
}

template <class In, class Less = less<>> In min_element(device_policy, In first, In last, Less less = {}) {
    using namespace transpile::parallel;
    using Found = cub::KeyValuePair<ptrdiff_t, value_t<In>>;
    return first + detail::result_from([&](workspace& work) {
        Found* found = work.take<Found>(1);
        indexed<ptrdiff_t, value_t<In>, In> values{first};
        transpile::parallel::reduce(work, values, last - first, first_least<Less>{less}, Found(), false, writing<Found*>{found});
        return found;
    }).key;
}

template <class In, class Out, class Operation = plus<>>
Out inclusive_scan(device_policy, In first, In last, Out out, Operation operation = {}) {
    return detail::scan(first, last, out, operation, detail::parallel::inclusive, detail::value_t<In>());
}

template <class In, class Out, class Type, class Operation>
Out inclusive_scan(device_policy, In first, In last, Out out, Type initial, Operation operation) {
    using Total = detail::accumulator<Operation, Type, detail::value_t<In>>;
    return detail::scan(first, last, out, operation, detail::parallel::inclusive_from_initial, (Total)initial);
}

template <class In, class Out, class Type = detail::value_t<In>, class Operation = plus<>>
Out exclusive_scan(device_policy, In first, In last, Out out, Type initial = Type(), Operation operation = {}) {
    return detail::scan(first, last, out, operation, detail::parallel::exclusive, initial);
}

template <class Keys, class In, class Out, class Same = equal_to<>, class Operation = plus<>>
Out inclusive_scan_by_key(device_policy, Keys keys, Keys last, In in, Out out, Same same = {}, Operation operation = {}) {
    using namespace detail;
    run([&](workspace& work) { parallel::inclusive_scan_by_key<value_t<In>>(work, raw(keys), raw(in), last - keys, raw(out), same, operation); });
    return out + (last - keys);
}

template <class Keys, class In, class Out, class Type = detail::value_t<In>, class Same = equal_to<>, class Operation = plus<>>
Out exclusive_scan_by_key(device_policy, Keys keys, Keys last, In in, Out out, Type initial = Type(), Same same = {}, Operation operation = {}) {
    using namespace detail;
    run([&](workspace& work) { parallel::exclusive_scan_by_key(work, raw(keys), raw(in), last - keys, raw(out), same, operation, initial); });
    return out + (last - keys);
}

template <class Keys, class In, class KeysOut, class Out, class Same = equal_to<>, class Operation = plus<>>
pair<KeysOut, Out> reduce_by_key(device_policy, Keys keys, Keys last, In in, KeysOut keys_out, Out out, Same same = {}, Operation operation = {}) {
    using namespace detail;
    ptrdiff_t count = result_from([&](workspace& work) {
        ptrdiff_t* runs = work.take<ptrdiff_t>(1);
        parallel::reduce_by_key<value_t<In>>(work, raw(keys), raw(in), last - keys, raw(keys_out), raw(out), runs, same, operation);
        return runs;
    });
    return {keys_out + count, out + count};
}

template <class In, class Out, class Operation = minus<>>
Out adjacent_difference(device_policy, In first, In last, Out out, Operation operation = {}) {
    using namespace detail;
    run([&](workspace& work) { parallel::adjacent_difference<-1>(work, raw(first), last - first, raw(out), operation); });
    return out + (last - first);
}

template <class In, class Type, class Less = less<>> In lower_bound(device_policy, In first, In last, const Type& value, Less less = {}) {
    return detail::bound<0>(first, last, value, less);
}

template <class In, class Type, class Less = less<>> In upper_bound(device_policy, In first, In last, const Type& value, Less less = {}) {
    return detail::bound<1>(first, last, value, less);
}

template <class In, class Other, class Out, class Less = less<>>
Out merge(device_policy, In first, In last, Other other, Other other_last, Out out, Less less = {}) {
    using namespace detail;
    run([&](workspace& work) { parallel::merge(work, raw(first), last - first, raw(other), other_last - other, raw(out), less); });
    return out + (last - first) + (other_last - other);
}

template <class In, class Less = less<>> void stable_sort(device_policy, In first, In last, Less less = {}) {
    using namespace detail;
    if constexpr (has_radix_order<value_t<In>, Less>) radix_sort(raw(first), (cub::NullType*)nullptr, last - first, is_descending<value_t<In>, Less>);
    else run([&](workspace& work) { parallel::merge_sort(work, raw(first), last - first, raw(first), less); });
}

template <class Keys, class Values, class Less = less<>>
void stable_sort_by_key(device_policy, Keys keys, Keys last, Values values, Less less = {}) {
    using namespace detail;
    if constexpr (has_radix_order<value_t<Keys>, Less>) radix_sort(raw(keys), raw(values), last - keys, is_descending<value_t<Keys>, Less>);
    else run([&](workspace& work) { parallel::merge_sort_by_key(work, raw(keys), raw(values), last - keys, raw(keys), raw(values), less); });
}

namespace detail {

template <class In, class Other, class Out, class Less>
Out select_by_partner(In first, In last, Other other, Other other_last, Out out, Less less, bool has_one) {
    partnered<In, Other, Less> flags{first, other, other_last, less, has_one};
    return out + result_from([&](workspace& work) {
        return select(work, parallel::stored_flags(work, flags, last - first), raw(first), last - first, raw(out));
    });
}

template <bool OnlyFirst, bool Both, bool OnlySecond, class In, class Other, class Out, class Less>
Out combine_sets(device_policy, kept<OnlyFirst, Both, OnlySecond>, In first, In last, Other other, Other other_last, Out out, Less less) {
    if constexpr (!OnlySecond) {
        return select_by_partner(first, last, other, other_last, out, less, Both);
    } else {
        temporary memory(allocated((other_last - other) * sizeof(value_t<Other>)), cudaFree);
        auto* right = (value_t<Other>*)memory.get();
        auto* right_last = select_by_partner(other, other_last, first, last, right, less, false);
        if constexpr (Both) {
            return thrust::merge(device, first, last, right, right_last, out, less);
        } else {
            temporary more(allocated((last - first) * sizeof(value_t<In>)), cudaFree);
            auto* left = (value_t<In>*)more.get();
            return thrust::merge(device, left, select_by_partner(first, last, other, other_last, left, less, false), right, right_last, out, less);
        }
    }
}

}

}
#endif
