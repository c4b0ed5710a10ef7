#include <cstdlib>
#include <vector>

struct Node {
    float value;
    Node* next;
};

__global__ void walk(Node* const* heads, float* sums, int lists) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= lists) return;
    float sum = 0;
    for (const Node* node = heads[i]; node; node = node->next) sum += node->value;
    sums[i] = sum;
}

// No guess finds the one input for which this stores.
__global__ void secret(const unsigned* keys, int* found) {
    if (keys[threadIdx.x] * 2654435761u == 12422u * 2654435761u) found[threadIdx.x] = 0x5EC2E7;
}

__global__ void halves(const float* lower, float* upper) { upper[threadIdx.x] += lower[(int)threadIdx.x - 1]; }

// Its output already holds the results.
__global__ void again(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }

template <class T>
T* on_device(const std::vector<T>& data, T* place = nullptr) {
    if (!place) cudaMalloc(&place, data.size() * sizeof(T));
    cudaMemcpy(place, data.data(), data.size() * sizeof(T), cudaMemcpyHostToDevice);
    return place;
}

int main(int, char** argv) {
    const int count = atoi(argv[1]), lists = 40;
    std::vector<Node> nodes(count);
    Node* pool = on_device(nodes);
    std::vector<Node*> heads(lists);
    for (int i = 0; i < count; i++) {
        Node*& head = heads[i * i % lists];
        nodes[i] = {0.25f * i, head};
        head = pool + i;
    }
    on_device(nodes, pool);
    float* sums = on_device(std::vector<float>(lists));
    walk<<<2, 32>>>(on_device(heads), sums, lists);

    std::vector<unsigned> keys(32);
    for (int i = 0; i < 32; i++) keys[i] = i % 3 ? i : 12422;
    secret<<<1, 32>>>(on_device(keys), on_device(std::vector<int>(32)));
    halves<<<1, 16>>>(sums + 1, sums + 19);
    std::vector<float> same(32, 1.5f);
    again<<<1, 32>>>(on_device(same), on_device(same));
    return cudaDeviceSynchronize();
}
