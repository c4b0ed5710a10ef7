// The collectives in which each item meets its neighbour in the tile.
#pragma once
#include <cub/thread/thread_operators.cuh>

namespace cub {

namespace detail {

template <class Type, class Block> struct edges {
    stored<Type> first[Block::threads], last[Block::threads];

    template <int Items> __device__ void publish(const Type (&items)[Items]) {
        first[Block::rank()] = items[0];
        last[Block::rank()] = items[Items - 1];
        __syncthreads();
    }
    template <int Items> __device__ void left_of(const Type (&items)[Items], Type (&left)[Items], Type before_tile) {
        left[0] = Block::rank() == 0 ? before_tile : (Type)last[Block::rank() - 1];
#pragma unroll
        for (int i = 1; i < Items; ++i) left[i] = items[i - 1];
    }
    template <int Items> __device__ void right_of(const Type (&items)[Items], Type (&right)[Items], Type after_tile) {
#pragma unroll
        for (int i = 1; i < Items; ++i) right[i - 1] = items[i];
        right[Items - 1] = Block::rank() == Block::threads - 1 ? after_tile : (Type)first[Block::rank() + 1];
    }
};

}

// The tile's first item is a head, and its last a tail, unless the neighbouring tile's item is given.
template <class Type, int Width, int Height = 1, int Depth = 1, int Architecture = 0> class BlockDiscontinuity {
    using Block = detail::block_group<Width, Height, Depth>;

    // The test may also take the second item's place in the tile.
    template <class Test> __device__ static auto apply(Test& test, Type a, Type b, int index) -> decltype(test(a, b, index)) {
        return test(a, b, index);
    }
    template <class Test> __device__ static auto apply(Test& test, Type a, Type b, long) -> decltype(test(a, b)) { return test(a, b); }
    template <int Items, class Flag, class Test>
    __device__ void heads_of(Flag (&heads)[Items], Type (&items)[Items], Test& test, bool continues, Type before_tile) {
        Type left[Items];
        storage.left_of(items, left, before_tile);
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            int index = Block::rank() * Items + i;
            heads[i] = index == 0 && !continues ? (Flag)1 : (Flag)apply(test, left[i], items[i], index);
        }
    }
    template <int Items, class Flag, class Test>
    __device__ void tails_of(Flag (&tails)[Items], Type (&items)[Items], Test& test, bool continues, Type after_tile) {
        Type right[Items];
        storage.right_of(items, right, after_tile);
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            int next = Block::rank() * Items + i + 1;
            tails[i] = next == Block::threads * Items && !continues ? (Flag)1 : (Flag)apply(test, items[i], right[i], next);
        }
    }

public:
    using TempStorage = detail::edges<Type, Block>;

    __device__ BlockDiscontinuity() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockDiscontinuity(TempStorage& storage) : storage(storage) {}

    template <int Items, class Flag, class Test> __device__ void FlagHeads(Flag (&heads)[Items], Type (&items)[Items], Test test) {
        storage.publish(items);
        heads_of(heads, items, test, false, items[0]);
    }
    template <int Items, class Flag, class Test>
    __device__ void FlagHeads(Flag (&heads)[Items], Type (&items)[Items], Test test, Type before_tile) {
        storage.publish(items);
        heads_of(heads, items, test, true, before_tile);
    }
    template <int Items, class Flag, class Test> __device__ void FlagTails(Flag (&tails)[Items], Type (&items)[Items], Test test) {
        storage.publish(items);
        tails_of(tails, items, test, false, items[0]);
    }
    template <int Items, class Flag, class Test>
    __device__ void FlagTails(Flag (&tails)[Items], Type (&items)[Items], Test test, Type after_tile) {
        storage.publish(items);
        tails_of(tails, items, test, true, after_tile);
    }
    template <int Items, class Flag, class Test>
    __device__ void FlagHeadsAndTails(Flag (&heads)[Items], Flag (&tails)[Items], Type (&items)[Items], Test test) {
        FlagHeads(heads, items, test);
        tails_of(tails, items, test, false, items[0]);
    }
    template <int Items, class Flag, class Test>
    __device__ void FlagHeadsAndTails(Flag (&heads)[Items], Flag (&tails)[Items], Type after_tile, Type (&items)[Items], Test test) {
        FlagHeads(heads, items, test);
        tails_of(tails, items, test, true, after_tile);
    }
    template <int Items, class Flag, class Test>
    __device__ void FlagHeadsAndTails(Flag (&heads)[Items], Type before_tile, Flag (&tails)[Items], Type (&items)[Items], Test test) {
        FlagHeads(heads, items, test, before_tile);
        tails_of(tails, items, test, false, items[0]);
    }
    template <int Items, class Flag, class Test>
    __device__ void FlagHeadsAndTails(Flag (&heads)[Items], Type before_tile, Flag (&tails)[Items], Type after_tile,
                                      Type (&items)[Items], Test test) {
        FlagHeads(heads, items, test, before_tile);
        tails_of(tails, items, test, true, after_tile);
    }

private:
    TempStorage& storage;
};

// An item that has no neighbour, or is not valid, is copied.
template <class Type, int Width, int Height = 1, int Depth = 1, int Architecture = 0> class BlockAdjacentDifference {
    using Block = detail::block_group<Width, Height, Depth>;

    // For the items from `first` up to `end`. `beyond` is the neighbour in the next tile on that side.
    template <bool IsLeft, int Items, class Result, class Operation>
    __device__ void subtract(Type (&items)[Items], Result (&results)[Items], Operation operation, int first, int end, Type beyond) {
        Type neighbours[Items];
        storage.publish(items);
        if constexpr (IsLeft) storage.left_of(items, neighbours, beyond);
        else storage.right_of(items, neighbours, beyond);
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            int index = Block::rank() * Items + i;
            if (first <= index && index < end) results[i] = operation(items[i], neighbours[i]);
            else results[i] = items[i];
        }
    }

public:
    using TempStorage = detail::edges<Type, Block>;

    __device__ BlockAdjacentDifference() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockAdjacentDifference(TempStorage& storage) : storage(storage) {}

    template <int Items, class Result, class Operation>
    __device__ void SubtractLeft(Type (&items)[Items], Result (&results)[Items], Operation operation) {
        subtract<true>(items, results, operation, 1, Block::threads * Items, items[0]);
    }
    template <int Items, class Result, class Operation>
    __device__ void SubtractLeft(Type (&items)[Items], Result (&results)[Items], Operation operation, Type before_tile) {
        subtract<true>(items, results, operation, 0, Block::threads * Items, before_tile);
    }
    template <int Items, class Result, class Operation>
    __device__ void SubtractLeftPartialTile(Type (&items)[Items], Result (&results)[Items], Operation operation, int valid) {
        subtract<true>(items, results, operation, 1, valid, items[0]);
    }
    template <int Items, class Result, class Operation>
    __device__ void SubtractLeftPartialTile(Type (&items)[Items], Result (&results)[Items], Operation operation, int valid,
                                            Type before_tile) {
        subtract<true>(items, results, operation, 0, valid, before_tile);
    }
    template <int Items, class Result, class Operation>
    __device__ void SubtractRight(Type (&items)[Items], Result (&results)[Items], Operation operation) {
        subtract<false>(items, results, operation, 0, Block::threads * Items - 1, items[0]);
    }
    template <int Items, class Result, class Operation>
    __device__ void SubtractRight(Type (&items)[Items], Result (&results)[Items], Operation operation, Type after_tile) {
        subtract<false>(items, results, operation, 0, Block::threads * Items, after_tile);
    }
    template <int Items, class Result, class Operation>
    __device__ void SubtractRightPartialTile(Type (&items)[Items], Result (&results)[Items], Operation operation, int valid) {
        subtract<false>(items, results, operation, 0, min(valid, Block::threads * Items) - 1, items[0]);
    }

private:
    TempStorage& storage;
};

// A result that would come from outside the tile is left as it is.
template <class Type, int Width, int Height = 1, int Depth = 1, int Architecture = 0> class BlockShuffle {
    using Block = detail::block_group<Width, Height, Depth>;

public:
    struct TempStorage {
        detail::stored<Type> values[Block::threads];
    };

    __device__ BlockShuffle() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockShuffle(TempStorage& storage) : storage(storage) {}

    __device__ void Offset(Type value, Type& result, int distance = 1) {
        int source = Block::rank() + distance;
        storage.values[Block::rank()] = value;
        __syncthreads();
        if (source >= 0 && source < Block::threads) result = storage.values[source];
    }
    __device__ void Rotate(Type value, Type& result, unsigned distance = 1) {
        Offset(value, result, (int)((Block::rank() + distance) % Block::threads) - Block::rank());
    }
    template <int Items> __device__ void Up(Type (&items)[Items], Type (&results)[Items]) {
        Type last = items[Items - 1];
#pragma unroll
        for (int i = Items - 1; i > 0; --i) results[i] = items[i - 1];
        Offset(last, results[0], -1);
    }
    template <int Items> __device__ void Up(Type (&items)[Items], Type (&results)[Items], Type& last_of_tile) {
        Up(items, results);
        last_of_tile = storage.values[Block::threads - 1];
    }
    template <int Items> __device__ void Down(Type (&items)[Items], Type (&results)[Items]) {
        Type first = items[0];
#pragma unroll
        for (int i = 1; i < Items; ++i) results[i - 1] = items[i];
        Offset(first, results[Items - 1], 1);
    }
    template <int Items> __device__ void Down(Type (&items)[Items], Type (&results)[Items], Type& first_of_tile) {
        Down(items, results);
        first_of_tile = storage.values[0];
    }

private:
    TempStorage& storage;
};

}
