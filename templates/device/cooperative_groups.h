// Cooperative groups, over the barrier and warp built-ins.
#pragma once
#include <transpile/barriers.h>

#include <type_traits>

namespace cooperative_groups {

struct thread_block {
    struct arrival_token {};

    __device__ static void sync() { __syncthreads(); }
    __device__ static arrival_token barrier_arrive() { return {}; }
    __device__ static void barrier_wait(arrival_token) { __syncthreads(); }
    __device__ static unsigned thread_rank() { return transpile::thread_rank(); }
    __device__ static unsigned size() { return transpile::block_size(); }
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
    __device__ static Count thread_rank() { return block_rank() * transpile::block_size() + transpile::thread_rank(); }
    __device__ static Count size() { return num_blocks() * transpile::block_size(); }
    __device__ static Count num_threads() { return size(); }
    __device__ static dim3 block_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ static dim3 group_dim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    __device__ static dim3 dim_blocks() { return group_dim(); }
    __device__ static dim3 dim_threads() { return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z); }
    __device__ static dim3 thread_index() {
        return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z);
    }
    // Whether the launch was cooperative. No other target has such launches.
    __device__ static bool is_valid() {
#ifdef __HIPCC__
        return compat_can_sync_grid();
#else
        return false;
#endif
    }
};

namespace detail {

// The lane that holds the given one of a mask's set bits, counting from 0.
__device__ inline unsigned lane_of_rank(unsigned mask, unsigned rank) {
    for (unsigned skipped = 0; skipped < rank; ++skipped) mask &= mask - 1;
    return __ffs(mask) - 1;
}

#if defined(__HIPCC__) || defined(EMU_SHARED)
// For each tile of 64 to 512 threads, how many of them have ever reached its barrier.
__device__ inline unsigned* wide_arrivals() {
    __shared__ unsigned arrivals[32];
    return arrivals;
}

__device__ inline void start_wide_tiles() {
    __syncthreads();
    if (transpile::thread_rank() < 32) wide_arrivals()[transpile::thread_rank()] = 0;
    __syncthreads();
}

__device__ inline void sync_wide_tile(unsigned size) {
    if (size >= transpile::block_size()) return __syncthreads();
    unsigned* arrivals = wide_arrivals() + (1024 + transpile::thread_rank()) / size;
    const unsigned awaited = (transpile::count_arrival(arrivals, 1) | (size - 1)) + 1;
    transpile::wait_until([arrivals, awaited] { return (int)(transpile::current(arrivals) - awaited) >= 0; });
}
#else
// These ports take the whole block through any code that has a barrier, so the block's barrier serves for a tile's.
__device__ inline void start_wide_tiles() {}
__device__ inline void sync_wide_tile(unsigned) { __syncthreads(); }
#endif

// How tiles wider than a warp meet: each warp offers one lane's value, and each thread takes that of some warp.
template <unsigned Size, class Type> __device__ Type from_warp(Type value, unsigned offering_lane, unsigned warp) {
    __shared__ transpile::words<Type> offered[32];
    if (transpile::lane() == offering_lane) offered[transpile::thread_rank() / 32] = transpile::to_words(value);
    sync_wide_tile(Size);
    transpile::words<Type> taken = offered[warp];
    sync_wide_tile(Size);
    memcpy(&value, &taken, sizeof(Type));
    return value;
}

// The first warp of the calling thread's tile.
__device__ inline unsigned first_warp(unsigned tile_size) { return (transpile::thread_rank() & ~(tile_size - 1)) / 32; }

}

// `Parent` is kept so that both spellings of the type are accepted. The tile knows its parent's size itself.
// Another size is an error at each use, where a `static_assert` would be one at the first alone.
template <unsigned Size, class Parent = void, class = std::enable_if_t<(Size <= 1024 && (Size & (Size - 1)) == 0)>>
struct thread_block_tile {
    unsigned parent_size;  // 0 for the block

    __device__ explicit thread_block_tile(unsigned parent_size) : parent_size(parent_size) {}
    __device__ operator thread_block_tile<Size>() const { return thread_block_tile<Size>(parent_size); }

    __device__ static constexpr unsigned size() { return Size; }
    __device__ static constexpr unsigned num_threads() { return Size; }
    __device__ static unsigned thread_rank() { return transpile::thread_rank() % Size; }
    __device__ unsigned meta_group_size() const {
        return ((parent_size ? parent_size : transpile::block_size()) + Size - 1) / Size;
    }
    __device__ unsigned meta_group_rank() const { return (transpile::thread_rank() & (parent_size - 1)) / Size; }

    __device__ static void sync() {
        if constexpr (Size > 32) detail::sync_wide_tile(Size);
        else __syncwarp(transpile::part_mask<Size>());
    }
    template <class Type> __device__ static Type shfl(Type value, int rank) {
        if constexpr (Size > 32) return detail::from_warp<Size>(value, rank % 32, detail::first_warp(Size) + rank % Size / 32);
        else return transpile::shuffle(transpile::part_mask<Size>(), value, rank, Size);
    }
    template <class Type> __device__ static Type shfl_up(Type value, unsigned delta) {
        return transpile::shuffle_up(lane_mask(), value, delta, Size);
    }
    template <class Type> __device__ static Type shfl_down(Type value, unsigned delta) {
        return transpile::shuffle_down(lane_mask(), value, delta, Size);
    }
    template <class Type> __device__ static Type shfl_xor(Type value, unsigned flips) {
        return transpile::shuffle_xor(lane_mask(), value, flips, Size);
    }
    __device__ static int any(int predicate) {
        if constexpr (Size > 32) {
            unsigned warp = detail::first_warp(Size) + transpile::lane() % (Size / 32);
            return __any_sync(0xffffffffu, detail::from_warp<Size>(__any_sync(0xffffffffu, predicate), 0, warp));
        } else {
            return __any_sync(lane_mask(), predicate);
        }
    }
    __device__ static int all(int predicate) {
        if constexpr (Size > 32) return !any(!predicate);
        else return __all_sync(lane_mask(), predicate);
    }
    __device__ static unsigned ballot(int predicate) { return by_rank(__ballot_sync(lane_mask(), predicate)); }
    template <class Type> __device__ static unsigned match_any(Type value) {
        return by_rank(__match_any_sync(lane_mask(), value));
    }
    template <class Type> __device__ static unsigned match_all(Type value, int& predicate) {
        return by_rank(__match_all_sync(lane_mask(), value, &predicate));
    }
    __device__ static unsigned lane_mask() {
        static_assert(Size <= 32, "only a tile within a warp has this operation");
        return transpile::part_mask<Size>();
    }
    __device__ static unsigned by_rank(unsigned lanes) {
        return (lanes & lane_mask()) >> (transpile::lane() & ~(Size - 1));
    }
};

// Any lanes of one warp, ranked in order.
struct coalesced_group {
    unsigned mask;
    unsigned rank_in_parent, groups_in_parent;

    __device__ void sync() const { __syncwarp(mask); }
    __device__ unsigned lane_mask() const { return mask; }
    __device__ unsigned size() const { return __popc(mask); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const { return __popc(mask & ((1u << transpile::lane()) - 1)); }
    __device__ unsigned meta_group_rank() const { return rank_in_parent; }
    __device__ unsigned meta_group_size() const { return groups_in_parent; }
    __device__ int any(int predicate) const { return __any_sync(mask, predicate); }
    __device__ int all(int predicate) const { return __all_sync(mask, predicate); }
    template <class Type> __device__ Type shfl(Type value, unsigned rank) const {
        return transpile::shuffle(mask, value, detail::lane_of_rank(mask, rank % size()));
    }
    template <class Type> __device__ Type shfl_up(Type value, unsigned delta) const {
        unsigned rank = thread_rank();
        return shfl(value, delta <= rank ? rank - delta : rank);
    }
    template <class Type> __device__ Type shfl_down(Type value, unsigned delta) const {
        unsigned rank = thread_rank();
        return shfl(value, rank + delta < size() ? rank + delta : rank);
    }
    __device__ unsigned ballot(int predicate) const { return by_rank(__ballot_sync(mask, predicate)); }
    template <class Type> __device__ unsigned match_any(Type value) const {
        return by_rank(__match_any_sync(mask, value));
    }
    template <class Type> __device__ unsigned match_all(Type value, int& predicate) const {
        return by_rank(__match_all_sync(mask, value, &predicate));
    }
    __device__ unsigned by_rank(unsigned lanes) const {
        unsigned ranks = 0;
        for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> detail::lane_of_rank(mask, rank) & 1) << rank;
        return ranks;
    }
};

// A block or some lanes of a warp, chosen at run time.
struct thread_group {
    unsigned mask;  // 0 for the whole block

    __device__ explicit thread_group(unsigned mask) : mask(mask) {}
    __device__ thread_group(thread_block) : mask(0) {}
    template <class Lanes, class = decltype(&Lanes::lane_mask)>
    __device__ thread_group(Lanes lanes) : mask(lanes.lane_mask()) {}

    __device__ void sync() const {
        if (mask) __syncwarp(mask);
        else __syncthreads();
    }
    __device__ unsigned long long size() const { return mask ? __popc(mask) : transpile::block_size(); }
    __device__ unsigned long long num_threads() const { return size(); }
    __device__ unsigned long long thread_rank() const {
        return mask ? __popc(mask & ((1u << transpile::lane()) - 1)) : transpile::thread_rank();
    }
};

// Older GPUs need this memory for wide tiles. These tiles have their own.
template <unsigned... Limits> struct block_tile_memory {};

__device__ inline thread_block this_thread_block() { return {}; }
template <unsigned... Limits> __device__ thread_block this_thread_block(block_tile_memory<Limits...>&) { return {}; }
__device__ inline grid_group this_grid() { return {}; }
__device__ inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(1); }
__device__ inline coalesced_group coalesced_threads() { return {__activemask(), 0, 1}; }

template <unsigned Size> __device__ thread_block_tile<Size, thread_block> tiled_partition(thread_block) {
    if constexpr (Size > 32) detail::start_wide_tiles();
    return thread_block_tile<Size, thread_block>(0);
}

template <unsigned Size, unsigned ParentSize, class Parent>
__device__ auto tiled_partition(thread_block_tile<ParentSize, Parent>) {
    return thread_block_tile<Size, thread_block_tile<ParentSize, Parent>>(ParentSize);
}

__device__ inline coalesced_group tiled_partition(coalesced_group parent, unsigned size) {
    unsigned tile = parent.thread_rank() / size, mask = 0;
    for (unsigned rank = tile * size; rank < (tile + 1) * size && rank < parent.size(); ++rank)
        mask |= 1u << detail::lane_of_rank(parent.mask, rank);
    return {mask, tile, (parent.size() + size - 1) / size};
}

// The last tile of a block may be short.
__device__ inline thread_group tiled_partition(thread_group, unsigned size) {
    unsigned in_warp = transpile::block_size() - (transpile::thread_rank() & ~31u);
    return thread_group(transpile::part_mask(size) & (in_warp < 32 ? (1u << in_warp) - 1 : 0xffffffffu));
}

template <class Lanes> __device__ coalesced_group binary_partition(Lanes parent, bool predicate) {
    unsigned lanes = parent.lane_mask(), chosen = __ballot_sync(lanes, predicate) & lanes;
    if (chosen == 0 || chosen == lanes) return {lanes, 0, 1};
    return {predicate ? chosen : lanes & ~chosen, predicate, 2};
}

template <class Lanes, class Label> __device__ coalesced_group labeled_partition(Lanes parent, Label label) {
    unsigned mask;
    if constexpr (std::is_pointer_v<Label>) mask = __match_any_sync(parent.lane_mask(), (unsigned long long)label);
    else mask = __match_any_sync(parent.lane_mask(), label);
    unsigned leader = __ffs(mask) - 1, leaders = __ballot_sync(parent.lane_mask(), transpile::lane() == leader);
    return {mask, (unsigned)__popc(leaders & ((1u << leader) - 1)), (unsigned)__popc(leaders)};
}

template <class Group, class Function, class... Arguments>
__device__ void invoke_one(Group group, Function&& function, Arguments&&... arguments) {
    if (group.thread_rank() == 0) function(arguments...);
}

template <class Group, class Function, class... Arguments>
__device__ auto invoke_one_broadcast(Group group, Function&& function, Arguments&&... arguments) {
    std::decay_t<decltype(function(arguments...))> result = {};
    if (group.thread_rank() == 0) result = function(arguments...);
    return group.shfl(result, 0);
}

template <class Group> __device__ void sync(Group group) { return group.sync(); }
template <class Group> __device__ auto thread_rank(Group group) { return group.thread_rank(); }
template <class Group> __device__ auto group_size(Group group) { return group.size(); }

}
