// Deals tiles out to a grid's blocks: to each a run of them, or one in turn.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

enum GridMappingStrategy { GRID_MAPPING_RAKE, GRID_MAPPING_STRIP_MINE };

template <class Offset> struct GridEvenShare {
    Offset num_items = 0, block_offset = 0, block_end = 0, block_stride = 0;
    int grid_size = 0;
    Offset tiles = 0;

    __host__ __device__ void DispatchInit(Offset items, int most_blocks, int tile_items) {
        num_items = block_offset = block_end = items;
        tiles = DivideAndRoundUp(items, tile_items);
        grid_size = tiles < (Offset)most_blocks ? (int)tiles : most_blocks;
    }
    // The first blocks get a tile more than the others.
    template <int TileItems, GridMappingStrategy Strategy> __device__ void BlockInit() {
        const Offset block = blockIdx.x, share = tiles / grid_size, spare = tiles % grid_size;
        if constexpr (Strategy == GRID_MAPPING_STRIP_MINE) {
            block_offset = block * TileItems, block_end = num_items, block_stride = (Offset)grid_size * TileItems;
        } else if (block_stride = TileItems; block < tiles) {
            block_offset = (block * share + (block < spare ? block : spare)) * TileItems;
            const Offset wanted = (share + (block < spare)) * TileItems;
            block_end = wanted < num_items - block_offset ? block_offset + wanted : num_items;
        }
    }
    template <int TileItems> __device__ void BlockInit(Offset begin, Offset end) { block_offset = begin, block_end = end, block_stride = TileItems; }
};

}
