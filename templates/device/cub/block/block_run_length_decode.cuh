// Each item finds its run by a search of the runs' starts. Items past the end belong to the last run.
#pragma once
#include <cub/block/block_scan.cuh>

namespace cub {

template <class Type, int Width, int Runs, int Items, class Offset = unsigned, int Height = 1, int Depth = 1> class BlockRunLengthDecode {
    using Block = detail::block_group<Width, Height, Depth>;
    using Scan = BlockScan<Offset, Width, BLOCK_SCAN_RAKING, Height, Depth>;

    template <class Start> __device__ void keep_runs(Type (&values)[Runs], Start (&starts)[Runs]) {
        for (int i = 0; i < Runs; ++i) {
            storage.values[Block::rank() * Runs + i] = values[i];
            storage.starts[Block::rank() * Runs + i] = starts[i];
        }
        __syncthreads();
    }

public:
    struct TempStorage {
        typename Scan::TempStorage scan;
        detail::stored<Type> values[Block::threads * Runs];
        Offset starts[Block::threads * Runs];
    };

    template <class Start> __device__ BlockRunLengthDecode(TempStorage& storage, Type (&values)[Runs], Start (&starts)[Runs]) : storage(storage) {
        keep_runs(values, starts);
    }
    template <class Length, class Total>
    __device__ BlockRunLengthDecode(TempStorage& storage, Type (&values)[Runs], Length (&lengths)[Runs], Total& total) : storage(storage) {
        Offset starts[Runs], sum;
        for (int i = 0; i < Runs; ++i) starts[i] = lengths[i];
        Scan(storage.scan).ExclusiveSum(starts, starts, sum);
        total = sum;
        keep_runs(values, starts);
    }

    template <class Place> __device__ void RunLengthDecode(Type (&items)[Items], Place (&places_in_runs)[Items], Offset first = 0) {
        for (int i = 0; i < Items; ++i) {
            Offset wanted = first + Block::rank() * Items + i;
            int run = 0;
            for (int step = 1 << Log2<Block::threads * Runs>::VALUE >> 1; step > 0; step /= 2)
                if (run + step < Block::threads * Runs && storage.starts[run + step] <= wanted) run += step;
            items[i] = storage.values[run];
            places_in_runs[i] = wanted - storage.starts[run];
        }
    }
    __device__ void RunLengthDecode(Type (&items)[Items], Offset first = 0) {
        Offset unused[Items];
        RunLengthDecode(items, unused, first);
    }

private:
    TempStorage& storage;
};

}
