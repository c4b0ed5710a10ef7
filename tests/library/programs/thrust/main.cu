#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/find.h>
#include <thrust/gather.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/remove.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

#include <iostream>
#include <iterator>

#include "../show.h"

using Ints = thrust::device_vector<int>;
using namespace thrust::placeholders;

template <class Type> void show(const char* name, const thrust::device_vector<Type>& values, long count = -1) {
    thrust::host_vector<Type> copied = values;
    show_values(name, copied.data(), count < 0 ? copied.size() : count);
}

struct AddInto {
    template <class Tuple> __host__ __device__ void operator()(Tuple parts) const { thrust::get<1>(parts) += thrust::get<0>(parts); }
};

void vectors() {
    Ints small(5, 7), empty;
    small[1] = 3;
    small[2] += small[1];
    small.push_back(small[2]++);
    small.insert(small.begin() + 1, 2, -4);
    small.erase(small.begin());
    small.resize(9);
    std::cout << small.front() << " " << small.back() << " " << *(small.begin() + 3) << " " << (small == empty) << " " << empty.size() << "\n";
    thrust::copy(small.begin(), small.end(), std::ostream_iterator<int>(std::cout, " "));
    std::cout << std::endl;
    thrust::host_vector<float> wider = small;
    thrust::sort(wider.begin(), wider.end());
    show_values("host sort", thrust::raw_pointer_cast(&wider[0]), wider.size());
    thrust::host_vector<bool> flags(3, true);
    thrust::device_vector<bool> on_device = flags;
    show("flags", on_device);
    thrust::device_ptr<int> raw = thrust::device_malloc<int>(9);
    thrust::copy(wider.begin(), wider.end(), raw);
    printf("raw %d, empty %d\n", (int)raw[8], thrust::reduce(empty.begin(), empty.end(), 11));
    thrust::device_free(raw);
}

int main() {
    vectors();
    const int count = 9001;
    const Ints data = numbers(count, 3000, 1), few = numbers(count, 3, 2);
    Ints a = data, b(count), c(2 * count);
    int step = 3;
    thrust::transform(a.begin(), a.end(), few.begin(), b.begin(), 2 * _1 - _2);
    thrust::for_each(thrust::device, b.data().get(), b.data().get() + 99, [=] __device__(int& value) { value *= step; });
    thrust::for_each(thrust::make_zip_iterator(a.begin(), b.begin()), thrust::make_zip_iterator(a.end(), b.end()), AddInto());
    show("transformed", b);
    printf("reduced %d %lld\n", thrust::reduce(a.begin(), a.end()), thrust::inner_product(a.begin(), a.end(), b.begin(), 0ll));
    printf("found %d %d\n", (int)(thrust::max_element(few.begin(), few.end()) - few.begin()), (int)(thrust::find(a.begin(), a.end(), 17) - a.begin()));

    thrust::inclusive_scan(a.begin(), a.end(), b.begin(), Compose());
    show("ordered scan", b);
    thrust::exclusive_scan_by_key(few.begin(), few.end(), a.begin(), b.begin(), 5);
    show("scan by key", b);
    auto ends = thrust::reduce_by_key(few.begin(), few.end(), a.begin(), thrust::make_discard_iterator(), b.begin());
    show("reduce by key", b, ends.second - b.begin());
    thrust::adjacent_difference(a.begin(), a.end(), a.begin());
    show("differences", a);

    a = data;
    show("removed", a, thrust::remove_if(a.begin(), a.end(), IsOdd()) - a.begin());
    a = data;
    printf("split at %d\n", (int)(thrust::partition(a.begin(), a.end(), IsOdd()) - a.begin()));
    show("partitioned", a);
    a = data;
    thrust::stable_partition(a.begin(), a.end(), IsOdd());
    show("stably partitioned", a);

    a = data;
    thrust::sequence(b.begin(), b.end());
    thrust::stable_sort_by_key(a.begin(), a.end(), b.begin(), ByLastDigit());
    show("merge sorted", b);
    thrust::gather(b.begin(), b.end(), data.begin(), c.begin());
    show("gathered", c, count);
    thrust::sort_by_key(a.begin(), a.end(), b.begin());
    show("radix sorted", b);
    printf("bound %d\n", (int)(thrust::upper_bound(a.begin(), a.end(), 1000) - a.begin()));
    thrust::lower_bound(a.begin(), a.end(), thrust::counting_iterator<int>(0), thrust::counting_iterator<int>(count), b.begin());
    show("bounds", b);
    show("union", c, thrust::set_union(a.begin(), a.end(), b.begin(), b.end(), c.begin()) - c.begin());
    show("unique", a, thrust::unique(a.begin(), a.end()) - a.begin());
}
