// Drives the runtime's Metal device. The mock runs the functions of `mock::kernels` in place of these kernels' ports.
#include <cstdio>
#include <cstring>
#ifndef __CUDA_ARCH__
#include <transpile/runtime.h>
#endif

#include "metal.h"

struct Table { int values[2000]; };
struct Node { Node* next; int value; };

__global__ void add(int* to, const int* from) { to[threadIdx.x] += from ? from[threadIdx.x] : 100; }
__global__ void set_if_given(int* to) { if (to) to[1] = 7; }
__global__ void pick(int* to, Table table) { *to = table.values[1999]; }
__global__ void walk(Node* node) { node->value = node->next->value; }
__global__ void unsupported() {}
__global__ void faults() {}
__global__ void hangs() {}
__global__ void much_shared(int* to) { extern __shared__ int all[]; all[0] = 1; __syncthreads(); *to = all[0]; }

std::map<std::string, std::function<void(const mock::Dispatch&)>>& mock::kernels() {
    static std::map<std::string, std::function<void(const Dispatch&)>> all = {
        {"add", [](auto& launch) {
            for (size_t i = 0; i < launch.threads; ++i) launch.packed(0)[i] += launch.packed(1) ? launch.packed(1)[i] : 100;
        }},
        {"set_if_given", [](auto& launch) { if (launch.packed(0)) launch.packed(0)[1] = 7; }},
        {"pick", [](auto& launch) { *launch.packed(0) = reinterpret_cast<Table*>(launch.slots.at(0) + 8)->values[1999]; }},
        {"walk", [](auto& launch) {
            Node* node = reinterpret_cast<Node*>(launch.packed(0));
            node->value = reinterpret_cast<Node*>(launch.at(uint64_t(node->next)))->value;
        }},
        {"faults", [](auto&) { outcome = FAILED; }},
        {"hangs", [](auto&) { outcome = SCHEDULED; }},
        {"much_shared", [](auto&) {}},
    };
    return all;
}

int read(const int* place) {
    int value = -1;
    cudaMemcpy(&value, place, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

void use_another_librarys_buffer(int* shared) {
    transpile::set_metal_encoder_source(mock::lend_commands, mock::run_lent_commands);
    char* const bytes = static_cast<char*>(transpile::register_device_buffer(mock::private_buffer(16)));
    cudaMemcpy(bytes, "abcdefghijklmno", 16, cudaMemcpyHostToDevice);
    const size_t living = mock::living_objects();
    cudaMemset(bytes + 1, '-', 2);
    cudaMemcpy(bytes + 5, bytes + 13, 2, cudaMemcpyDeviceToDevice);
    cudaMemset(shared, 0, 4), cudaMemset(shared, 1, 1);
    add<<<1, 1>>>(reinterpret_cast<int*>(bytes + 8), shared);
    char text[16] = "";
    cudaMemcpy(text, bytes + 1, 13, cudaMemcpyDeviceToHost);
    printf("private %s leaked %zu\n", text, mock::living_objects() - living);
}

int main(int argc, char** argv) {
    const std::string ending = argc > 1 ? argv[1] : "";
    int *a, *b;
    cudaMalloc(&a, 8192), cudaMalloc(&b, 8192);
    cudaMemset(a, 0, 8192), cudaMemset(b + 1, 1, 1);
    add<<<1, 1000>>>(a + 3, nullptr);
    add<<<1, 2>>>(a + 3, b);
    cudaMemcpy(b, a + 3, 8, cudaMemcpyDeviceToDevice);
    printf("offsets %d %d %d %d\n", read(a + 2), read(b), read(b + 1), read(a + 1002));

    set_if_given<<<1, 1>>>(nullptr);
    set_if_given<<<1, 1>>>(a);
    static Table table;
    table.values[1999] = 5;
    pick<<<1, 1>>>(a, table);
    printf("arguments %d %d\n", read(a), read(a + 1));

    Node *first, *second;
    cudaMallocManaged(&first, sizeof *first), cudaMallocManaged(&second, sizeof *second);
    *first = {second, 1}, *second = {nullptr, 2};
    walk<<<1, 1>>>(first);
    cudaDeviceSynchronize();
    printf("stored pointers %d %d\n", first->value, first->next == second);

    const size_t living = mock::living_objects();
    for (int i = 0; i < 200; ++i) pick<<<1, 1>>>(a, table), cudaFree(b), cudaMalloc(&b, 8192), cudaMemset(b, 0, 4);
    cudaDeviceSynchronize();
    printf("leaked %zu\n", mock::living_objects() - living);

    if (ending == "foreign") use_another_librarys_buffer(a);
    if (ending == "unsupported") unsupported<<<1, 1>>>();
    if (ending == "faults") faults<<<1, 1>>>();
    if (ending == "hangs") hangs<<<1, 1>>>();
    if (ending == "much_shared") much_shared<<<1, 1, 40000>>>(a);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
