#include <utility>
#include "common.h"

struct Point {
    int x, y;
    __device__ Point(int x = 1, int y = 2) : x(x), y(y) {}
    __device__ Point(float both) : Point(int(both), int(both * 2)) { y += 100; }
    __device__ operator int() const { return x * 1000 + y; }
    __device__ Point& operator+=(const Point& o) { x += o.y; y += o.x; return *this; }
    __device__ Point operator++(int) { Point old = *this; ++x; return old; }
    __device__ int& operator[](int i) { return i ? y : x; }
    __device__ static int origin() { return scale; }
    static constexpr int scale = 3;
};

struct Defaults { int a = 4; int b = a + 1; Point p{7}; int rest[2]; };
struct Holder { Point p; int n; Point more[2]; };

TEST(braces_convert_and_construct) {
    Point list[4] = {{3, 4}, 2.5f, in[0]};
    for (const Point& p : list) PUT(p);
    Defaults d{}, e{in[0]}, f = {1, 2, {3, 4}, 5};
    Defaults g;
    PUT(d.b); PUT(e.b); PUT(e.p); PUT(f.p); PUT(f.rest[0] + f.rest[1]); PUT(g.b + g.p);
    Holder h = {1.5f, list[0], {list[1]}};
    PUT(h.p); PUT(h.n); PUT(h.more[0]); PUT(h.more[1]);
    float narrow[] = {in[0] / 2, true, 'a'};
    PUT(narrow[0] * 2 + narrow[1] + narrow[2]);
    Point grid[2][2]; PUT(grid[1][1]);
}

__device__ int read_late(const int& a, int) { return a; }
__device__ int read_after_write(const int& a, int* b) { *b += 5; return a; }
__device__ bool same(const int& a, const int& b) { return &a == &b; }
__device__ const int& larger(const int& a, const int& b) { return a < b ? b : a; }

TEST(references_alias) {
    Point p(in[0], in[1]);
    p += p; PUT(p);
    p[in[2] & 1] = 9; PUT(p++); PUT(p); PUT(p.origin() + p.scale);
    int a = in[0];
    PUT(read_after_write(a, &a)); PUT(read_after_write(+a, &a)); PUT(read_after_write((int)a, &a));
    PUT(read_late(a, a += 3)); PUT(same(a, a)); PUT(same(a, a + 0)); PUT(larger(a, 12)); PUT(larger(in[0], in[1]));
    const float& converted = a; const int& copy = a + 0; int&& moved = std::move(a);
    a = 40; PUT(converted); PUT(copy); PUT(moved);
    int b = 1; std::swap(a, b); PUT(a); PUT(b);
}

struct Noisy {
    int*& out; int id;
    __device__ Noisy(int*& out, int id) : out(out), id(id) { PUT(id); }
    __device__ Noisy(const Noisy& o) : out(o.out), id(o.id + 100) { PUT(id); }
    __device__ Noisy(Noisy&& o) : out(o.out), id(o.id + 200) { PUT(id); o.id = 0; }
    __device__ ~Noisy() { PUT(-id); }
    __device__ int get() const { return id; }
};
struct Pair { Noisy first, second; };
struct Child : Noisy {
    Noisy extra;
    __device__ Child(int*& out) : Noisy(out, 1), extra(out, 2) { PUT(3); }
    __device__ ~Child() { PUT(-3); }
};
__device__ Noisy make(int*& out, int id) { return Noisy(out, id); }
__device__ Noisy named(int*& out, int id) { Noisy other(out, 50); Noisy result(out, id); result.id++; return result; }
__device__ int consume(Noisy n) { return n.id += 10; }

TEST(destructors_on_every_exit) {
    Noisy outer(out, 1);
    for (Noisy counter(out, 2); counter.id < 6; counter.id++) {
        Noisy turn(out, 10);
        switch (in[counter.id] & 3) {
        case 0: { Noisy inner(out, 20); continue; }
        case 1: { Noisy inner(out, 21); break; }
        case 2: if (in[0] & 1) goto end; else return;
        }
        PUT(99);
    }
    { Noisy list[2] = {{out, 30}, {out, 31}}; Child child(out); }
end:
    PUT(0);
}

TEST(temporaries_die_in_order) {
    int sum = Noisy(out, 1).get() + make(out, 2).id;
    PUT(sum);
    make(out, 3);
    (void)Noisy(out, 4);
    { const Noisy& kept = make(out, 5); const int& part = make(out, 6).id; PUT(kept.id + part); }
    sum = in[0] & 1 ? Noisy(out, 7).get() : 0;
    if (in[1] & 1 && Noisy(out, 8).get()) PUT(80);
    for (int k = 0; k < Noisy(out, 2).get(); k += Noisy(out, 1).get()) { if (k) continue; PUT(70); }
    do { if (++sum & 1) continue; PUT(71); } while (Noisy(out, 9).get() > sum + 6);
}

TEST(copies_and_moves) {
    Noisy a = named(out, 1), b = a, c = std::move(b);
    int got = consume(a); PUT(got);
    got = consume(make(out, 7)); PUT(got);
    Pair p{a, make(out, 9)};
    Pair q = p, r = std::move(p);
    Noisy chosen = in[0] & 1 ? make(out, 11) : make(out, 12);
}

struct Empty { __device__ int one() const { return 1; } };
struct Left { int l; __device__ int twice() { return 2 * l; } };
struct Right { int r = 6; __device__ Right() {} __device__ Right(int r, int s) : r(r * s) {} __device__ void bump() { ++r; } };
struct Both : Empty, Left, Right { int own; __device__ int sum() { bump(); return twice() + r + own + one(); } };
struct Heir : Right { using Right::Right; int mine = 8; };
struct Padded { long long a; char b; __device__ Padded() : a(1), b(2) {} };
struct InPadding : Padded { char c = 3; };
template <class D> struct Shape { __device__ int doubled() const { return 2 * static_cast<const D*>(this)->area(); } };
struct Square : Shape<Square> { int side; __device__ int area() const { return side * side; } };

TEST(inheritance) {
    Both b; b.l = in[0]; b.own = 3; PUT(b.sum());
    Right* right = &b; right->bump(); PUT(static_cast<Both*>(right)->l); PUT(b.r);
    Right& ref = b; PUT(static_cast<Both&>(ref).own);
    Both* none = in[0] > 100 ? &b : nullptr; right = none; PUT(right == nullptr);
    Left sliced = b; sliced.l++; static_cast<Left&>(b) = sliced; static_cast<Empty&>(b) = Empty(); PUT(b.l);
    Heir h(in[1], 3); PUT(h.r + h.mine);
    InPadding p; static_cast<Padded&>(p) = Padded(); PUT(p.a + p.b + p.c);
    Square s{{}, in[2]}; PUT(s.doubled());
}

struct Cursor { int data[3]; int* at; __device__ Cursor(int n) : data{n, n + 1}, at(data) {} __device__ int take() { return *at++; } };
struct Cached { mutable int reads = 0; int value; __device__ int get() const { return value + reads++; } };
struct Counted { int n; __device__ Counted& operator=(const Counted& o) { n = o.n + 1; return *this; } };
struct Wrapper { Counted c[2]; int plain[2]; };
struct Arrow { Point p; __device__ Point* operator->() { return &p; } };

TEST(special_members) {
    Cursor c(in[0]); c.data[1] = 50; PUT(c.take()); PUT(c.take()); PUT(c.take());
    const Cached cached{0, 5}; PUT(cached.get()); PUT(cached.get());
    Wrapper a{{{1}, {2}}, {3, 4}}, b{}; b = a; PUT(b.c[1].n); PUT(b.plain[1]);
    Arrow arrow; arrow->x = 5; PUT(arrow->operator int()); arrow.p.operator=(Point(8, 9)); PUT(arrow.p);
    struct Local { int v; __device__ int get() { return v * 2; } }; PUT(Local{in[0]}.get());
}

struct Span { const int* first; int n; __device__ const int* begin() const { return first; } __device__ const int* end() const { return first + n; } };
struct Counter { int i; __device__ int operator*() const { return i; } __device__ Counter& operator++() { i += 2; return *this; } __device__ bool operator!=(const Counter& o) const { return i < o.i; } };
struct Evens { int n; __device__ Counter begin() { return {0}; } __device__ Counter end() { return {n}; } };
struct Entry { int key; float weight; };

TEST(ranges_and_bindings) {
    for (int v : Span{in, 3}) PUT(v);
    for (auto v : Evens{7}) { if (v == 2) continue; PUT(v); }
    for (int v : {5, in[0], 7}) PUT(v);
    Entry entries[] = {{1, 2.5f}, {in[0], 4}};
    for (auto& [key, weight] : entries) weight += key;
    for (auto [key, weight] : entries) { key = 0; PUT(weight * 2); }
    int pair[2] = {in[1], in[2]};
    auto [a, b] = pair; auto& [c, d] = pair; c = 30; PUT(a + b); PUT(pair[0] + d);
    const auto& [k, w] = Entry{3, 4}; PUT(k + w); PUT(entries[0].key);
}

struct Linked { int& target; __device__ Linked(int& to) : target{to} {} };
struct Stack { int items[16]; int top = 0; __device__ void push(int v) { items[top++] = v; } };
struct Loose { int v; __device__ Loose() {} };
struct Zeroed { Loose inner; };
template <class D> struct Reader { __device__ int first() const { return at(0); } __device__ int at(int i) const { return static_cast<const D&>(*this).data[i]; } };
struct Buffer : Reader<Buffer> { const int* data; __device__ Buffer(const int* data) : data(data) {} };
__device__ int if_present(bool present, const int& v) { return present ? v : -1; }

TEST(copies_stay_copies_and_references_references) {
    Point p(in[0], 2), q(3, 4);
    Point(p) += q; (in[1] & 1 ? Point(p) : Point(q))[0] = 50; PUT(p); PUT(q);
    int a = 1; int& braced{a}; const int& viewed = {a}; braced = 5; Linked{a}.target++; PUT(viewed);
    Both b; Right& base{b}; base.bump(); PUT(b.r);
    Stack s; s.push(in[0]); s.push(7); PUT(s.top + s.items[0]);
    PUT(Zeroed().inner.v); PUT(Buffer(in).first());
    const int* missing = in[0] > 100 ? in : in + (1ll << 40); PUT(if_present(in[0] > 100, *missing));
}

TEST(explicit_destructor_calls) {
    Pair pair{{out, 1}, {out, 2}};
    pair.~Pair();
    PUT(0);
}

namespace strides {
struct Cursor {
    int at;
    __device__ int operator*() const { return at; }
};
struct Limit { int at; };
struct Range { int from, to; };
__device__ Cursor& operator++(Cursor& cursor) { return cursor.at += 3, cursor; }
__device__ bool operator!=(Cursor cursor, Limit limit) { return cursor.at < limit.at; }
__device__ bool operator!=(Cursor, Cursor) { return false; }
__device__ Cursor begin(Range range) { return {range.from}; }
__device__ Limit end(const Range& range) { return {range.to}; }
}

template <class T> struct Countdown {
    struct Step {
        T left;
        __device__ Step(T left);
        __device__ T operator*() const;
        __device__ void operator++() { --left; }
        friend __device__ bool operator!=(const Step& a, const Step& b) { return a.left != b.left; }
    };
    T from;
    __device__ Step begin() const { return from; }
    __device__ Step end() const { return 0; }
};
template <class T> __device__ Countdown<T>::Step::Step(T left) : left(left) {}
template <class T> __device__ T Countdown<T>::Step::operator*() const { return 2 * left; }

TEST(ranges_with_free_functions)
{
    PUT(0);
    for (int i : strides::Range{in[0], 20}) PUT(i);
    for (int i : Countdown<int>{in[1]}) PUT(i);
}

struct Splat {
    float x, y;
    template <class T> __device__ Splat(T both) : x(both), y(both) {}
    __device__ Splat(float x, float y) : x(x), y(y) {}
};

TEST(braces_that_no_constructor_template_fits)
{
    Splat pairs[] = {{1, 2}, {3.0, 1.0f * in[0]}};
    PUT(pairs[0].y + pairs[1].y);
}

#include <new>

template <class T, int N> struct FixedVector {
    alignas(T) unsigned char bytes[N * sizeof(T)];
    int size = 0;
    __device__ T* data() { return reinterpret_cast<T*>(bytes); }
    template <class... A> __device__ T& emplace(A&&... args) { return *::new ((void*)(data() + size++)) T(args...); }
    __device__ ~FixedVector() { while (size) data()[--size].~T(); }
};

struct Lodger {
    int id, *log;
    __device__ Lodger(int id, int* log) : id(id), log(log) { *log += id; }
    __device__ ~Lodger() { *log = 10 * *log + id; }
};

struct Anchored {
    int value, *own;
    __device__ Anchored(int value) : value(value), own(&this->value) {}
};

template <class A, class B> struct Couple { A a; B b; };
#define RENEW(p, T, value) new (p) T(value)

TEST(placement_new)
{
    int log = 0, *total = out++;
    *total = 0;
    {
        FixedVector<Lodger, 3> lodgers;
        PUT(lodgers.emplace(in[0], total).id);
        lodgers.emplace(in[1], total);
    }
    FixedVector<float, 2> numbers;
    PUT(numbers.emplace(in[2]) + 1);
    PUT(numbers.emplace());
    PUT(*new (numbers.bytes) short(in[6]));

    Anchored room(0);
    Anchored* anchored = new (&room) Anchored(in[3]);
    anchored->value += 5;
    PUT(*anchored->own);

    Couple<int, Couple<short, short>> pairs[2], *next = pairs;
    new (next++) Couple<int, Couple<short, short>>{in[4], {2, 3}};
    RENEW(next, int, 4);
    new (&log) decltype(log)(7);
    PUT(log);
    new (&next->b) Couple<short, short>();
    PUT(next - pairs), PUT(pairs[0].a), PUT(pairs[0].b.b), PUT(pairs[1].b.a);
    PUT(new (pairs) Couple<int, Couple<short, short>> == pairs);
    PUT(*new (&log) const int{in[5]});
    PUT(pairs[1].a);
}

#define ZEROED_COUPLE Couple<int, int>()

TEST(placement_new_whose_parentheses_a_macro_hides)
{
    Couple<int, int> couple{in[0] + 1, 2};
    new (&couple) ZEROED_COUPLE;
    PUT(couple.a), PUT(couple.b);
}

namespace pointed {
struct Padded { char tag; };
struct Particle : Padded {
    int x;
    float mass;
    int z;
    __device__ int shifted(int by) const { return x + by; }
    __device__ int scaled(int by) const { return z * by; }
    __device__ int& first() { return x; }
    __device__ int& last() { return z; }
};
struct Heavy : Padded, Particle {};
template <int Particle::*Field> __device__ int& get(Particle& p) { return p.*Field; }
template <int (Particle::*Method)(int) const> __device__ int apply(const Particle* p) { return (p->*Method)(2); }
}

TEST(pointers_to_members) {
    using namespace pointed;
    Heavy heavy{};
    Particle& p = heavy;
    p.x = in[0], p.z = in[1];
    int Particle::*field = in[2] % 2 ? &Particle::x : &Particle::z, Particle::*none = nullptr;
    heavy.*field += 30;
    get<&Particle::z>(p)++;
    PUT(p.x), PUT((&p)->*field), PUT(p.z), PUT(!none + 2 * (field == &Particle::x) + 4 * (field != nullptr));
    int (Particle::*const methods[])(int) const = {&Particle::shifted, &Particle::scaled};
    PUT((heavy.*methods[in[3] % 2])(3)), PUT(apply<&Particle::scaled>(&p));
    const auto end = in[4] % 2 ? &Particle::first : &Particle::last;
    (p.*end)() = 77;
    PUT(p.x), PUT(p.z);
    float float2::*axis = in[5] % 2 ? &float2::x : &float2::y;
    const float2 at = make_float2(1, 2);
    PUT(at.*axis), PUT(int2({in[0], in[1]}).y);
}
