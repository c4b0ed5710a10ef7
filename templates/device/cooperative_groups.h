// Cooperative groups, in plain CUDA over the barrier and warp built-ins.
#pragma once
#include <type_traits>

namespace cooperative_groups {

struct thread_block {
    __device__ static void sync() { __syncthreads(); }
    __device__ static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    __device__ static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    __device__ static unsigned num_threads() { return size(); }
    __device__ static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    __device__ static dim3 group_dim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    __device__ static dim3 dim_threads() { return group_dim(); }
};

struct grid_group {
    typedef unsigned long long Count;
    __device__ static void sync() { __grid_sync(); }
    __device__ static Count block_rank() { return ((Count)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    __device__ static Count num_blocks() { return (Count)gridDim.x * gridDim.y * gridDim.z; }
    __device__ static Count thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    __device__ static Count size() { return num_blocks() * thread_block::size(); }
    __device__ static Count num_threads() { return size(); }
    __device__ static dim3 block_index() { return thread_block::group_index(); }
    __device__ static dim3 group_dim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    __device__ static dim3 dim_blocks() { return group_dim(); }
};

namespace detail {
__device__ inline unsigned lane() { return thread_block::thread_rank() % 32; }

// The lanes of the calling thread's tile.
__device__ inline unsigned tile_mask(unsigned size) { return 0xffffffffu >> (32 - size) << (lane() & ~(size - 1)); }

// The lane that holds the given one of a mask's set bits, counting from 0.
__device__ inline unsigned lane_of_rank(unsigned mask, unsigned rank) {
    for (unsigned skipped = 0; skipped < rank; ++skipped) mask &= mask - 1;
    return __ffs(mask) - 1;
}

// A value of any type as words, which the shuffle built-ins can move.
template <class Type> struct words {
    static constexpr int count = (sizeof(Type) + 3) / 4;
    unsigned word[count];
};
}

#define TRANSPILE_GROUP_SHUFFLE(name, Lane, mask, width) \
    template <class Type> \
    __device__ static std::enable_if_t<std::is_arithmetic_v<Type>, Type> name(Type value, Lane lane) { \
        return __##name##_sync(mask, value, lane, width); \
    } \
    template <class Type> \
    __device__ static std::enable_if_t<!std::is_arithmetic_v<Type>, Type> name(Type value, Lane lane) { \
        detail::words<Type> parts = {}; \
        memcpy(&parts, &value, sizeof(Type)); \
        for (int i = 0; i < parts.count; ++i) parts.word[i] = __##name##_sync(mask, parts.word[i], lane, width); \
        memcpy(&value, &parts, sizeof(Type)); \
        return value; \
    }
// A whole warp's mask is a constant, which lets a port take its fastest path.
#define TRANSPILE_TILE_MASK (Size == 32 ? 0xffffffffu : detail::tile_mask(Size))

// `Parent` is kept so that both spellings of the type are accepted. The tile knows its parent's size itself.
// A larger tile is an error at each use, where a `static_assert` would be one at the first alone.
template <unsigned Size, class Parent = void, class = std::enable_if_t<Size <= 32 && (Size & (Size - 1)) == 0>>
struct thread_block_tile {
    unsigned parent_size;

    __device__ explicit thread_block_tile(unsigned parent_size) : parent_size(parent_size) {}
    __device__ operator thread_block_tile<Size>() const { return thread_block_tile<Size>(parent_size); }

    __device__ static void sync() { __syncwarp(TRANSPILE_TILE_MASK); }
    __device__ static constexpr unsigned size() { return Size; }
    __device__ static constexpr unsigned num_threads() { return Size; }
    __device__ static unsigned thread_rank() { return thread_block::thread_rank() % Size; }
    __device__ unsigned meta_group_size() const { return ((parent_size ? parent_size : thread_block::size()) + Size - 1) / Size; }
    __device__ unsigned meta_group_rank() const { return (thread_block::thread_rank() & (parent_size - 1)) / Size; }

    TRANSPILE_GROUP_SHUFFLE(shfl, int, TRANSPILE_TILE_MASK, Size)
    TRANSPILE_GROUP_SHUFFLE(shfl_up, unsigned, TRANSPILE_TILE_MASK, Size)
    TRANSPILE_GROUP_SHUFFLE(shfl_down, unsigned, TRANSPILE_TILE_MASK, Size)
    TRANSPILE_GROUP_SHUFFLE(shfl_xor, int, TRANSPILE_TILE_MASK, Size)

    __device__ static int any(int predicate) { return __any_sync(TRANSPILE_TILE_MASK, predicate); }
    __device__ static int all(int predicate) { return __all_sync(TRANSPILE_TILE_MASK, predicate); }
    __device__ static unsigned ballot(int predicate) { return by_rank(__ballot_sync(TRANSPILE_TILE_MASK, predicate)); }
    template <class Type>
    __device__ static unsigned match_any(Type value) { return by_rank(__match_any_sync(TRANSPILE_TILE_MASK, value)); }
    template <class Type>
    __device__ static unsigned match_all(Type value, int &predicate) {
        return by_rank(__match_all_sync(TRANSPILE_TILE_MASK, value, &predicate));
    }

private:
    __device__ static unsigned by_rank(unsigned lanes) {
        return (lanes & TRANSPILE_TILE_MASK) >> (detail::lane() & ~(Size - 1));
    }
};
#undef TRANSPILE_TILE_MASK
#undef TRANSPILE_GROUP_SHUFFLE

// Any set of one warp's lanes.
struct coalesced_group {
    unsigned mask;

    __device__ void sync() const { __syncwarp(mask); }
    __device__ unsigned size() const { return __popc(mask); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const { return __popc(mask & ((1u << detail::lane()) - 1)); }
    __device__ int any(int predicate) const { return __any_sync(mask, predicate); }
    __device__ int all(int predicate) const { return __all_sync(mask, predicate); }

    template <class Type>
    __device__ Type shfl(Type value, unsigned rank) const { return __shfl_sync(mask, value, detail::lane_of_rank(mask, rank % size())); }
    template <class Type>
    __device__ Type shfl_up(Type value, unsigned delta) const {
        unsigned rank = thread_rank();
        return shfl(value, delta <= rank ? rank - delta : rank);
    }
    template <class Type>
    __device__ Type shfl_down(Type value, unsigned delta) const {
        unsigned rank = thread_rank();
        return shfl(value, rank + delta < size() ? rank + delta : rank);
    }
    __device__ unsigned ballot(int predicate) const { return by_rank(__ballot_sync(mask, predicate)); }
    template <class Type> __device__ unsigned match_any(Type value) const { return by_rank(__match_any_sync(mask, value)); }
    template <class Type> __device__ unsigned match_all(Type value, int &predicate) const {
        return by_rank(__match_all_sync(mask, value, &predicate));
    }
    __device__ unsigned by_rank(unsigned lanes) const {
        unsigned ranks = 0;
        for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> detail::lane_of_rank(mask, rank) & 1) << rank;
        return ranks;
    }
};

// A block or a tile, chosen at run time.
struct thread_group {
    unsigned tile_size;  // 0 for the whole block

    __device__ explicit thread_group(unsigned tile_size) : tile_size(tile_size) {}
    __device__ thread_group(thread_block) : tile_size(0) {}
    template <unsigned Size, class Parent>
    __device__ thread_group(thread_block_tile<Size, Parent>) : tile_size(Size) {}

    __device__ void sync() const {
        if (tile_size) __syncwarp(detail::tile_mask(tile_size));
        else __syncthreads();
    }
    __device__ unsigned long long size() const { return tile_size ? tile_size : thread_block::size(); }
    __device__ unsigned long long num_threads() const { return size(); }
    __device__ unsigned long long thread_rank() const { return thread_block::thread_rank() & (tile_size - 1); }
};

__device__ inline thread_block this_thread_block() { return {}; }
__device__ inline grid_group this_grid() { return {}; }
__device__ inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(0); }
__device__ inline coalesced_group coalesced_threads() { return {__activemask()}; }

// A parent size of 0 stands for the block.
template <unsigned Size>
__device__ thread_block_tile<Size, thread_block> tiled_partition(thread_block) {
    return thread_block_tile<Size, thread_block>(0);
}
template <unsigned Size, unsigned ParentSize, class Parent>
__device__ thread_block_tile<Size, thread_block_tile<ParentSize, Parent>> tiled_partition(thread_block_tile<ParentSize, Parent>) {
    return thread_block_tile<Size, thread_block_tile<ParentSize, Parent>>(ParentSize);
}
__device__ inline thread_group tiled_partition(thread_group, unsigned size) { return thread_group(size); }

template <unsigned Size, class Parent>
__device__ coalesced_group binary_partition(thread_block_tile<Size, Parent>, bool predicate) {
    unsigned mask = detail::tile_mask(Size), chosen = __ballot_sync(mask, predicate);
    return {mask & (predicate ? chosen : ~chosen)};
}
__device__ inline coalesced_group binary_partition(coalesced_group group, bool predicate) {
    unsigned chosen = __ballot_sync(group.mask, predicate);
    return {group.mask & (predicate ? chosen : ~chosen)};
}
template <unsigned Size, class Parent, class Label>
__device__ coalesced_group labeled_partition(thread_block_tile<Size, Parent>, Label label) {
    return {__match_any_sync(detail::tile_mask(Size), label)};
}
template <class Label>
__device__ coalesced_group labeled_partition(coalesced_group group, Label label) {
    return {__match_any_sync(group.mask, label)};
}

template <class Group> __device__ void sync(Group group) { return group.sync(); }
template <class Group> __device__ auto thread_rank(Group group) { return group.thread_rank(); }
template <class Group> __device__ auto group_size(Group group) { return group.size(); }
}
