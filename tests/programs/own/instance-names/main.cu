// A launch runs the instance that the host names, however a compiler would print its template arguments.
#include <cstdio>
#include <utility>

int *x;
void show(const char *what) { cudaDeviceSynchronize(); printf("%s %d\n", what, *x); }

struct Cell { char bytes[9]; };
namespace solver {
struct Cell { char bytes[3]; };
template <class Type> __global__ void size_of(int *out) { *out = sizeof(Type); }
}

template <char Letter> __global__ void letter(int *out) { *out = Letter; }

template <auto Value> struct Constant { char bytes[sizeof Value * Value]; };

template <class Item, int Count> struct Row { Item items[Count]; };
template <template <class, int> class Container> __global__ void size_of_three(int *out) { *out = sizeof(Container<short, 3>); }

int main() {
    cudaMallocManaged(&x, sizeof *x);
    solver::size_of<Cell><<<1, 1>>>(x), show("global");
    solver::size_of<solver::Cell><<<1, 1>>>(x), show("inner");
    letter<','><<<1, 1>>>(x), show("comma");
    letter<(char)-3><<<1, 1>>>(x), show("negative");
    solver::size_of<Constant<(short)3>><<<1, 1>>>(x), show("short");
    solver::size_of<Constant<3L>><<<1, 1>>>(x), show("long");
    solver::size_of<std::pair<Constant<2L>, char>><<<1, 1>>>(x), show("nested");
    size_of_three<Row><<<1, 1>>>(x), show("template");
}
