#include <float.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include "common.h"

#define SUM 2 + 3
#define WIDTH 4
#define AREA (WIDTH * WIDTH)
#define EACH(i, n) for (i = 0; i < (n);)
#define FOREVER for (;;)

TEST(for_with_absent_parts) {
    int i = 0, n = 0;
    for (; i < 3;) n += in[i++];
    for (i = 1;; ++i) if (i > 4) break;
    for (;; n++) if (n % 4 == 0) break;
    for (i = 7;;) { n += i; break; }
    for (; i < 9; i++) n += i;
    for (n++; n < 0;) n += 50;
    EACH(i, 3) n += in[i++];
    FOREVER { if (++i > 5) break; }
    for (int a = 0, b = 5; a < b; a++, b--) PUT(a * b);
    for (int a = 0, *p = &n; a < 2; a++) *p += a;
    for (int k = 3; int left = k - 1; k -= 1) PUT(left);
    PUT(n); PUT(i);
}

TEST(statements_with_initialisers) {
    int n = in[0];
    if (n += 2; n > 3) PUT(1);
    if (n > 3) PUT(2); else PUT(3);
    if (bool b = n & 1; b) PUT(4);
    if (int q = in[1]; int r = q % 2) PUT(q + r); else PUT(q - r);
    switch (int a = in[2] & 3, b = 2; a) { case 0: PUT(b); break; default: PUT(a + b); }
    switch (int a = in[3] & 1) { case 0: PUT(7); break; case 1: PUT(a); }
    while (int left = n % 5) { PUT(left); n++; }
}

TEST(switches) {
    for (int k = 0; k < 6; ++k) {
        switch ((in[k] & 7) - 1) {
            int kept;
        case -1: kept = 4; PUT(kept);
        case 0: case 1: kept = 5; PUT(kept); continue;
        default: PUT(100); break;
        case WIDTH: { int own = k; PUT(own); }
        case 'a' - 92: PUT(6); if (k & 1) break; PUT(7);
        }
        PUT(-k);
    }
    switch ((char)in[0]) {}
    for (int k = -3; k < 6; ++k) switch (k) { case -2: case 1: PUT(k); case 3: case 4: PUT(9); break; default: PUT(8); }
    switch ((long long)in[1]) case 2: PUT(2);
}

TEST(gotos) {
    for (int i = 0; i < 4; ++i) {
        switch (in[i] & 3) { case 0: goto next; case 1: goto done; }
        PUT(i);
    next:;
    }
    PUT(50);
done:
    PUT(60);
}

TEST(conversions) {
    unsigned char c = in[0] * 70; short s = in[1] * 9000; bool b = in[2]; unsigned u = -in[3];
    c += 200; s *= 3; b |= 2; c >>= 1; s /= 1.5f; u /= 7; c -= 1.5f;
    PUT(c); PUT(s); PUT(b); PUT(u); PUT(-c); PUT(~c); PUT(!s); PUT(u > -1); PUT(s < 1u); PUT(b + b);
    PUT((1ll << 40) >> (35 + (in[0] & 3))); PUT(0xffffffff > 0); PUT(-2147483648 < 0); PUT('\xff'); PUT(017 + 0b11 + 1'000);
    PUT(in[0] / 2 * 2.5f); PUT((signed char)200); PUT(in[b]); PUT(1[in]); PUT(*(2 + in)); PUT(+c);
    PUT(in[0] ?: 9); PUT(int()); PUT(float() == 0); PUT(sizeof(long) + sizeof c + alignof(short));
}

TEST(macros_keep_their_precedence) {
    PUT(in[0] * SUM); PUT(SUM * in[0]); PUT(-SUM); PUT(SUM * SUM); PUT(AREA / WIDTH); PUT(WIDTH * WIDTH);
    PUT(INT_MIN / 4); PUT(UINT_MAX / 2); PUT(FLT_MAX > 1e38f); PUT(-FLT_MAX < 0);
#undef WIDTH
#define WIDTH 5
    PUT(AREA + WIDTH);
}

__device__ int total(const int values[], int grid[2][3]) {
    auto first = values;
    values += 1;
    return *first + values[0] + *(values + 1) + grid[1][2] + (*grid)[1] + (values != nullptr);
}

TEST(arrays) {
    int grid[2][3] = {1, in[0], 3, 4, {5}};
    int rows[][2] = {{1}, {2, 3}, 4};
    char text[8] = "a\tb\n", wrapped[] = {"xy"};
    PUT(total(in, grid)); PUT(sizeof rows / sizeof rows[0]); PUT(rows[2][0] + rows[0][1]);
    for (char c : text) PUT(c);
    PUT(wrapped[1]); PUT("hello"[in[0] & 3]);
    int (*row)[3] = &grid[1];
    PUT((*row)[1]); PUT(&grid[1][2] - &grid[0][0]);
    PUT((in[0] & 1 ? grid[0] : grid[1])[1]);
}

struct Flags { unsigned low : 3; int mid : 5; bool on : 1; unsigned : 0; unsigned long long wide : 40; char tail; };
struct Beside { char head; int bits : 9; short more : 4; char tail; };

TEST(bit_fields) {
    Flags f = {9, -3, true, 1ull << 35, 7};
    f.low += in[0]; f.mid = in[1] * 3; f.on = in[2] & 2; f.wide -= in[3]; PUT(f.mid++); PUT(--f.low);
    PUT(f.low); PUT(f.mid); PUT(f.on); PUT(f.wide >> 20); PUT(f.tail); PUT(f.low - 8 < 0); PUT(f.mid = 17); PUT(sizeof f);
    f.low = 6; f.low /= -2; PUT(f.low);
    Beside list[2] = {};
    int i = 0;
    list[i++].bits = in[0] * 60; list[0].more = -2; list[0].head = 1; list[0].tail = 2; list[--i].bits /= 3;
    int raw[2]; memcpy(raw, &list[0], sizeof(Beside));
    PUT(i); PUT(list[0].bits); PUT(list[0].more); PUT(raw[0]);
}

union Word { int whole; unsigned char bytes[4]; struct { short low, high; }; };
struct Tagged { char tag; union { int i; float f; }; struct { int a, b; } pair; };
#pragma pack(push, 2)
struct Packed { char c; int i; short s; };
#pragma pack(pop)
struct Spaced { char c; alignas(16) int i; };

TEST(unions_and_layout) {
    Word w = {in[0] * 0x01020304};
    w.bytes[1] ^= 0xff; PUT(w.low); PUT(w.high);
    Tagged t = {1, {2}, {3, 4}}, d = {.tag = 5, .pair = {in[1]}};
    t.f = 1.5f; PUT(t.i); PUT(d.pair.a + d.pair.b + d.i + d.tag);
    Packed p[2] = {{1, 2, 3}, {4, in[0], 6}};
    PUT((char*)&p[1].s - (char*)p); PUT(p[1].i); PUT(sizeof(Spaced)); PUT(offsetof(Spaced, i));
    Spaced s{1, 2}; PUT(((int*)&s)[4]);
    float x = in[0]; PUT((int&)x); PUT(*(unsigned*)&x >> 23); PUT(__builtin_bit_cast(int, x));
}

TEST(objects_from_operators) {
    int a = in[0], b = in[1];
    (a > b ? a : b) = 0; PUT(a); PUT(b);
    (a += 2) *= 3; ++++b; (a, b)--; PUT(a); PUT(b);
    int* p = &(a = 4); *p += 1; PUT(a);
    int& r = in[2] & 1 ? a : b; r = 77; PUT(a); PUT(b);
    int v[3] = {1, 2, 3}, i = 0; (v[i++] += 5) *= 2; PUT(v[0]); PUT(i);
    PUT(({ int twice = a * 2; twice + 1; }));
}

__device__ int next(int* counter) { return ++*counter; }

TEST(order_of_evaluation) {
    int i = 0, v[6] = {};
    v[i] = ++i; v[i++] = i; PUT(v[0]); PUT(v[1]); PUT(v[2]);
    i = i++ + 2; PUT(i);
    i = 1; v[next(&i)] = i; PUT(v[2]);
    i += next(&i); PUT(i);
    i = 0; int list[3] = {next(&i), i * 10, next(&i)}; PUT(list[0]); PUT(list[1]); PUT(list[2]);
    i = 1; PUT(next(&i) << next(&i));
    i = 0; in[0] & 1 && next(&i); in[1] & 1 || next(&i); in[2] & 1 ? next(&i) : i--; PUT(i);
}

static __device__ const int squares[] = {0, 1, 4, 9};
enum Colour { RED, GREEN = 5, BLUE };
enum Big { HUGE_ONE = 0x80000000u };

TEST(enums_and_tables) {
    static const short steps[3] = {7, BLUE, -1};
    const int n = 2 * GREEN;
    int v[n]; for (int k = 0; k < n; k++) v[k] = k;
    Colour c = in[0] & 1 ? RED : BLUE;
    PUT(squares[in[0] & 3]); PUT(steps[in[1] & 1]); PUT(c - 7 < 0); PUT(HUGE_ONE > 0); PUT(v[c]); PUT(*&n);
}

TEST(bit_counts_of_the_compiler) {
    unsigned long long wide = (in[0] + 1ull) << 37;
    PUT(__builtin_popcount(-in[0])); PUT(__builtin_popcountll(-wide)); PUT(__builtin_popcountll(wide));
    PUT(__builtin_clz(in[1] + 1)); PUT(__builtin_clz(~in[1])); PUT(__builtin_clzll(wide));
    PUT(__builtin_ffs(in[2])); PUT(__builtin_ffsll(wide));
}

struct Counted { short count; int items[]; };
struct OldCounted { int count; int items[0][2]; };

TEST(flexible_arrays) {
    int storage[5] = {0, in[0], in[1], in[2], in[3]};
    Counted* list = (Counted*)storage;
    list->items[in[4] % 4] += 100;
    const int* second = list->items + 1;
    PUT(*second), PUT(list->items[3]), PUT(sizeof(Counted)), PUT(((const OldCounted*)in)->items[1][1]);
}

__device__ int greatest_divisor(const int a, const int b) { return b ? greatest_divisor(b, a % b) : a; }

template <int Step> __device__ long search(const int* items, int low, int high, int wanted)
{
    for (int tries = 0; tries < 2; ++tries) {
        if (low >= high) return -low;
        const int middle = (low + high) / 2;
        if (items[middle] < wanted) return search<Step>(items, middle + Step, high, wanted);
        --high;
    }
    return low < 2 ? low : search<Step>(items + 1, low - 1, high - 2, wanted);
}

TEST(calls_that_end_their_own_function) {
    PUT(greatest_divisor(6 * in[0], 4 * in[1])), PUT(search<1>(in, 0, 7, in[7]));
}
