#include "common.h"

struct Tagged { int tag = 5; };
struct Shape {
    int scale;
    __device__ explicit Shape(int scale = 1) : scale(scale) {}
    __device__ virtual int area() const { return -1; }
    __device__ virtual void grow(int& by, int times = 2) { by *= times; }
    __device__ virtual int operator()(int x) const { return x; }
    __device__ int scaled() const { return scale * area(); }
};
struct Square : Tagged, Shape {
    int side;
    __device__ Square(int side) : Shape(3), side(side) {}
    __device__ int area() const override { return side * side + tag; }
    __device__ void grow(int& by, int times = 9) override { side += by; Shape::grow(by, times); }
};
struct Cube final : Square {
    using Square::Square;
    __device__ int area() const noexcept override { return 6 * Square::area(); }
    __device__ int operator()(int x) const override { return x + side; }
};
template <int N> struct Fixed : Shape { __device__ int area() const override { return N; } };
__device__ int area_of_copy(Shape copy) { return copy.scaled(); }
__device__ int area_of(const Shape& shape) { return shape.area(); }

TEST(virtual_calls) {
    Square square(in[0]); Cube cube(in[1]); Fixed<7> fixed[2]; Shape plain;
    Shape* shapes[] = {&square, &cube, &fixed[1], &plain};
    int by = in[2];
    for (Shape* each : shapes) { PUT(each->scaled()); each->grow(by); PUT(area_of(*each)); PUT((*each)(by)); }
    PUT(shapes[in[3] % 4]->area()); PUT(area_of_copy(cube));
    Square sliced = cube;
    PUT(area_of(sliced));
    static_cast<Square&>(cube) = square;
    PUT(area_of(cube)); PUT(static_cast<Square*>(shapes[1])->side);
    int (Shape::*method)() const = &Shape::area;
    PUT((cube.*method)());
}

struct Stage {
    int* log;
    __device__ Stage(int* log) : log(log) { report(); }
    __device__ virtual ~Stage() { report(); }
    __device__ void report() { *log = *log * 10 + number(); }
    __device__ virtual int number() { return 1; }
};
struct LaterStage : Stage {
    __device__ LaterStage(int* log) : Stage(log) { report(); }
    __device__ ~LaterStage() { report(); }
    __device__ int number() override { return 2; }
};
struct Interface { __device__ virtual int& slot() = 0; };
struct Holder : Interface { int held = 4; __device__ int& slot() override; __device__ virtual void uncalled(); };
__device__ int& Holder::slot() { return held; }
__device__ void Holder::uncalled() {}

TEST(virtual_calls_while_an_object_is_built) {
    *out = 0;
    { LaterStage later(out++); later.report(); }
    Holder holder;
    Interface& any = holder;
    any.slot() += in[0];
    PUT(holder.held);
}
