// Cooperative groups over warps of 32. ROCm's own follow the wavefront, and lack votes, reductions and scans.
// `basics.h` describes the form of this file.

//@ compat_groups
namespace compat_groups {

struct thread_block {
    __device__ static void sync() { __syncthreads(); }
    __device__ static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    __device__ static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    __device__ static unsigned size() { return num_threads(); }
    __device__ static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    __device__ static dim3 dim_threads() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    __device__ static dim3 group_dim() { return dim_threads(); }
};

template <unsigned Size, class Parent = void> struct thread_block_tile;

template <unsigned Size> struct thread_block_tile<Size, void> {
    static_assert(Size <= 32, "a tile is at most a warp");
    unsigned rank_in_parent, tiles_in_parent;

    __device__ static unsigned first_lane() { return compat_laneid() & -Size; }
    __device__ static unsigned mask() { return ~0u >> (32 - Size) << first_lane(); }
    __device__ static void sync() { compat_syncwarp(); }
    __device__ static unsigned thread_rank() { return compat_laneid() % Size; }
    __device__ static constexpr unsigned num_threads() { return Size; }
    __device__ static constexpr unsigned size() { return Size; }
    __device__ unsigned meta_group_rank() const { return rank_in_parent; }
    __device__ unsigned meta_group_size() const { return tiles_in_parent; }
    template <class T> __device__ T shfl(T value, int rank) const { return compat_shfl_sync<T, T>(mask(), value, rank, Size); }
    template <class T> __device__ T shfl_up(T value, unsigned by) const { return compat_shfl_up_sync<T, T>(mask(), value, by, Size); }
    template <class T> __device__ T shfl_down(T value, unsigned by) const { return compat_shfl_down_sync<T, T>(mask(), value, by, Size); }
    template <class T> __device__ T shfl_xor(T value, unsigned flips) const { return compat_shfl_xor_sync<T, T>(mask(), value, flips, Size); }
    __device__ unsigned ballot(int vote) const { return compat_ballot_sync(mask(), vote) >> first_lane(); }
    __device__ int any(int vote) const { return ballot(vote) != 0; }
    __device__ int all(int vote) const { return ballot(!vote) == 0; }
    template <class T> __device__ unsigned match_any(T value) const { return compat_match_any_sync(mask(), value) >> first_lane(); }
    template <class T> __device__ unsigned match_all(T value, int& alike) const {
        return compat_match_all_sync(mask(), value, &alike) >> first_lane();
    }
};

template <unsigned Size, class Parent> struct thread_block_tile : thread_block_tile<Size> {};

// A group whose kind is known only at run time.
class thread_group {
    unsigned rank, count;
    bool is_block;

public:
    __device__ thread_group(unsigned rank, unsigned count) : rank(rank), count(count), is_block(false) {}
    __device__ thread_group(thread_block block) : rank(block.thread_rank()), count(block.size()), is_block(true) {}
    template <class Lanes, class = decltype(&Lanes::mask)>
    __device__ thread_group(const Lanes& lanes) : thread_group(lanes.thread_rank(), lanes.size()) {}
    __device__ void sync() const { is_block ? __syncthreads() : compat_syncwarp(); }
    __device__ unsigned long long thread_rank() const { return rank; }
    __device__ unsigned long long num_threads() const { return count; }
    __device__ unsigned long long size() const { return count; }
};

__device__ inline thread_block this_thread_block() { return {}; }
__device__ inline thread_block_tile<1> this_thread() { return {0, 1}; }

template <unsigned Size, class Parent> __device__ thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
    return {{unsigned(parent.thread_rank() / Size), unsigned((parent.size() + Size - 1) / Size)}};
}

__device__ inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
    unsigned rank = parent.thread_rank() % size, left = parent.size() - (parent.thread_rank() - rank);
    return thread_group(rank, left < size ? left : size);
}

template <class Group> __device__ void sync(const Group& group) { group.sync(); }
template <class Group> __device__ auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> __device__ auto group_size(const Group& group) { return group.size(); }

}  // namespace compat_groups

//@ coalesced_groups
namespace compat_groups {

// Any lanes of one warp, ranked in order.
struct coalesced_group {
    unsigned lanes;

    __device__ unsigned mask() const { return lanes; }
    __device__ void sync() const { compat_syncwarp(); }
    __device__ unsigned thread_rank() const { return __builtin_popcount(lanes & ((1u << compat_laneid()) - 1)); }
    __device__ unsigned num_threads() const { return __builtin_popcount(lanes); }
    __device__ unsigned size() const { return num_threads(); }
    template <class T> __device__ T shfl(T value, unsigned rank) const {
        unsigned later = lanes;
        for (rank %= size(); rank; rank--) later &= later - 1;
        return compat_from_lane(value, __builtin_ctz(later));
    }
    template <class T> __device__ T shfl_up(T value, unsigned by) const {
        return shfl(value, thread_rank() - (thread_rank() < by ? 0 : by));
    }
    template <class T> __device__ T shfl_down(T value, unsigned by) const {
        return shfl(value, thread_rank() + (thread_rank() + by < size() ? by : 0));
    }
    __device__ unsigned by_rank(unsigned by_lane) const {
        unsigned ranks = 0, rank = 0;
        for (unsigned later = lanes; later; later &= later - 1) ranks |= (by_lane >> __builtin_ctz(later) & 1) << rank++;
        return ranks;
    }
    __device__ unsigned ballot(int vote) const { return by_rank(compat_ballot(vote)); }
    __device__ int any(int vote) const { return compat_any_sync(lanes, vote); }
    __device__ int all(int vote) const { return compat_all_sync(lanes, vote); }
    template <class T> __device__ unsigned match_any(T value) const { return by_rank(compat_match_any_sync(lanes, value)); }
    template <class T> __device__ unsigned match_all(T value, int& alike) const {
        return by_rank(compat_match_all_sync(lanes, value, &alike));
    }
};

__device__ inline coalesced_group coalesced_threads() { return {compat_activemask()}; }

template <class Lanes, class Label> __device__ coalesced_group labeled_partition(const Lanes& parent, Label label) {
    return {compat_match_any_sync(parent.mask(), label)};
}

template <class Lanes> __device__ coalesced_group binary_partition(const Lanes& parent, bool side) {
    return labeled_partition(parent, side);
}

}  // namespace compat_groups

//@ grid_groups
#include <hip/hip_cooperative_groups.h>
namespace compat_groups {

struct grid_group {
    __device__ static void sync() { cooperative_groups::this_grid().sync(); }
    __device__ static bool is_valid() { return cooperative_groups::this_grid().is_valid(); }
    __device__ static unsigned long long block_rank() { return (blockIdx.z * 1ull * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    __device__ static unsigned long long num_blocks() { return gridDim.x * 1ull * gridDim.y * gridDim.z; }
    __device__ static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    __device__ static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    __device__ static unsigned long long size() { return num_threads(); }
    __device__ static dim3 block_index() { return thread_block::group_index(); }
    __device__ static dim3 dim_blocks() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    __device__ static dim3 group_dim() { return dim_blocks(); }
};

__device__ inline grid_group this_grid() { return {}; }

}  // namespace compat_groups

//@ group_copies
namespace compat_groups {

// Each thread copies its share at once, so waiting is only a barrier.
template <class Group> __device__ void memcpy_async(const Group& group, void* to, const void* from, size_t bytes) {
    for (size_t i = group.thread_rank(); i < bytes; i += group.size()) ((char*)to)[i] = ((const char*)from)[i];
}
template <class Group, class T> __device__ void memcpy_async(const Group& group, T* to, size_t room, const T* from, size_t count) {
    memcpy_async(group, to, from, sizeof(T) * (room < count ? room : count));
}
template <class Group> __device__ void wait(const Group& group) { group.sync(); }
template <unsigned Stages, class Group> __device__ void wait_prior(const Group& group) { group.sync(); }

}  // namespace compat_groups

//@ group_operations
namespace compat_groups {

template <class T> struct plus { __device__ T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { __device__ T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { __device__ T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { __device__ T operator()(T a, T b) const { return a ^ b; } };

template <class Lanes, class T, class Combine = plus<T>>
__device__ T inclusive_scan(const Lanes& group, T value, Combine combine = {}) {
    for (unsigned by = 1; by < group.size(); by *= 2) {
        T earlier = group.shfl_up(value, by);
        if (group.thread_rank() >= by) value = combine(value, earlier);
    }
    return value;
}

}  // namespace compat_groups

//@ group_reduce group_operations
namespace compat_groups {

template <class Lanes, class T, class Combine> __device__ T reduce(const Lanes& group, T value, Combine combine) {
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

template <unsigned Size, class Parent, class T, class Combine>
__device__ T reduce(const thread_block_tile<Size, Parent>& tile, T value, Combine combine) {
    for (unsigned flips = Size / 2; flips; flips /= 2) value = combine(value, tile.shfl_xor(value, flips));
    return value;
}

}  // namespace compat_groups

//@ group_scans group_operations
namespace compat_groups {

template <class Lanes, class T, class Combine = plus<T>>
__device__ T exclusive_scan(const Lanes& group, T value, Combine combine = {}) {
    T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? earlier : T{};
}

}  // namespace compat_groups
