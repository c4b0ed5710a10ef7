#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include "probe.h"
namespace cg = cooperative_groups;

// launch: block 8x4x2
extern "C" __global__ void places(unsigned* out) {
    Rows<unsigned> rows(out);
    cg::thread_block block = cg::this_thread_block();
    cg::grid_group grid = cg::this_grid();
    rows.put(block.thread_rank(), block.size(), block.num_threads(), block.group_index().x, block.thread_index().y);
    rows.put(block.group_dim().z, block.dim_threads().y, cg::thread_rank(block), cg::group_size(block));
    rows.put(grid.thread_rank(), grid.size(), grid.num_threads(), grid.block_rank(), grid.num_blocks());
    rows.put(grid.block_index().y, grid.group_dim().x, grid.dim_blocks().z, grid.is_valid());
    auto warp = cg::tiled_partition<32>(block);
    cg::thread_block_tile<4> quad = cg::tiled_partition<4>(warp);
    rows.put(warp.thread_rank(), warp.meta_group_rank(), warp.meta_group_size(), warp.size(), warp.num_threads());
    rows.put(quad.thread_rank(), quad.meta_group_rank(), quad.meta_group_size(), cg::this_thread().size());
    cg::thread_group whole = block, eight = cg::tiled_partition(block, 8), fixed = quad;
    rows.put(whole.size(), whole.thread_rank(), eight.size(), eight.thread_rank(), fixed.size(), fixed.thread_rank());
}

// launch: block 64
extern "C" __global__ void tiles(const unsigned* n, const float* x, unsigned* out, float* sums) {
    Rows<unsigned> rows(out);
    Rows<float> floats(sums);
    unsigned v = n[threadIdx.x];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    auto tile = cg::tiled_partition<8>(warp);
    rows.put(tile.shfl(v, 3), tile.shfl_up(v, 2), tile.shfl_down(v, 3), tile.shfl_xor(v, 5));
    Affine a = {v | 1, v >> 3};
    rows.put(tile.shfl(a, 11).shift, tile.shfl_up(a, 1).scale, tile.shfl_down(a, 1).shift, tile.shfl_xor(a, 1).scale);
    int same;
    rows.put(tile.any(v % 9 == 0), tile.all(v % 9), tile.ballot(v & 1), tile.match_any(v % 3));
    rows.put(tile.match_all(threadIdx.x / 12, same));
    rows.put(same != 0);
    tile.sync();
    rows.put(cg::reduce(warp, v, cg::plus<unsigned>()), cg::reduce(tile, v, cg::less<unsigned>()));
    rows.put(cg::reduce(tile, v, cg::greater<unsigned>()), cg::reduce(tile, v | 0xff0, cg::bit_and<unsigned>()));
    rows.put(cg::reduce(tile, v & 0x1111, cg::bit_or<unsigned>()), cg::reduce(tile, v, cg::bit_xor<unsigned>()));
    rows.put(cg::inclusive_scan(tile, v), cg::exclusive_scan(warp, v), cg::exclusive_scan(tile, v, cg::greater<unsigned>()));
    rows.put(cg::inclusive_scan(tile, a, Compose()).shift, cg::reduce(tile, a, Compose()).shift);
    rows.put(cg::invoke_one_broadcast(tile, [&] { return v; }) != 0);
    floats.put(cg::reduce(warp, x[threadIdx.x], cg::plus<float>()), cg::inclusive_scan(warp, x[threadIdx.x]));
}

// launch: block 256
extern "C" __global__ void wide_tiles(const unsigned* n, const float* x, unsigned* out, float* sums) {
    Rows<unsigned> rows(out);
    Rows<float> floats(sums);
    __shared__ cg::block_tile_memory<256> memory;
    auto tile = cg::tiled_partition<128>(cg::this_thread_block(memory));
    unsigned v = n[threadIdx.x];
    tile.sync();
    rows.put(tile.thread_rank(), tile.meta_group_rank(), tile.meta_group_size(), tile.shfl(v, 77));
    rows.put(tile.any(threadIdx.x == 200) != 0, tile.all(threadIdx.x != 40) != 0);
    rows.put(cg::reduce(tile, v, cg::plus<unsigned>()), cg::inclusive_scan(tile, v), cg::exclusive_scan(tile, v));
    floats.put(cg::reduce(tile, x[threadIdx.x], cg::plus<float>()), cg::inclusive_scan(tile, x[threadIdx.x]));
    floats.put(cg::exclusive_scan(tile, x[threadIdx.x]));
}

// launch: block 256
extern "C" __global__ void tiles_apart(const unsigned* n, unsigned* out) {
    __shared__ unsigned totals[4];
    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<64>(block);
    unsigned v = n[threadIdx.x];
    for (unsigned i = 0; i < tile.meta_group_rank(); ++i) v = cg::reduce(tile, v, cg::plus<unsigned>()) + tile.thread_rank();
    if (tile.thread_rank() == 0) totals[tile.meta_group_rank()] = v;
    block.sync();
    out[threadIdx.x] = v + totals[3 - tile.meta_group_rank()];
}

// launch: block 64
extern "C" __global__ void partitions(const unsigned* n, const float* x, unsigned* out, float* sums) {
    Rows<unsigned> rows(out);
    Rows<float> floats(sums);
    unsigned v = n[threadIdx.x];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    cg::coalesced_group side = cg::binary_partition(warp, v % 3 == 0), label = cg::labeled_partition(warp, v % 5);
    rows.put(side.size(), side.thread_rank(), side.meta_group_rank(), side.meta_group_size());
    rows.put(label.num_threads(), label.thread_rank(), label.meta_group_rank(), label.meta_group_size());
    rows.put(side.shfl(v, 1), side.shfl_up(v, 1), side.shfl_down(v, 2), side.ballot(v & 4), side.any(v % 16 == 0), side.all(v % 16));
    int same;
    rows.put(side.match_any(v % 4), side.match_all(v % 3, same));
    rows.put(same != 0);
    side.sync();
    cg::coalesced_group four = cg::tiled_partition(side, 4), all = cg::binary_partition(warp, true);
    rows.put(four.size(), four.thread_rank(), four.meta_group_rank(), four.meta_group_size(), all.meta_group_rank(), all.meta_group_size());
    rows.put(cg::reduce(side, v, cg::plus<unsigned>()), cg::inclusive_scan(side, v), cg::exclusive_scan(side, v));
    floats.put(cg::reduce(side, x[threadIdx.x], cg::plus<float>()), cg::reduce(all, x[threadIdx.x], cg::plus<float>()));
    if (v & 8) {
        cg::coalesced_group active = cg::coalesced_threads();
        rows.put(active.size(), active.thread_rank());
    }
}

// launch: block 64
extern "C" __global__ void copies(const unsigned* n, unsigned* out) {
    __shared__ unsigned staged[192], calls;
    cg::thread_block block = cg::this_thread_block();
    Rows<unsigned> rows(out);
    if (threadIdx.x == 0) calls = 0;
    cg::memcpy_async(block, staged, n + 5, 128 * sizeof(unsigned));
    cg::memcpy_async(block, staged + 128, 64, n + 300, 100);
    cg::wait_prior<0>(block);
    cg::wait(block);
    rows.put(staged[127 - threadIdx.x], staged[191 - threadIdx.x]);
    cg::invoke_one(block, [&] { atomicAdd(&calls, 1u); });
    auto token = block.barrier_arrive();
    block.barrier_wait(static_cast<decltype(token)&&>(token));
    cg::sync(block);
    rows.put(calls);
}
