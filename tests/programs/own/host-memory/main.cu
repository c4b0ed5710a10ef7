// Memory that both sides use, with pointers stored in it by either.
#include <cstdio>
#include <vector>

struct Node { int value; Node *next; };
struct View { int *data; int size; };

__managed__ int counter = 5;
__device__ int *remembered;

__global__ void walk(Node *head, Node *spare) {
    Node *last = head;
    for (Node *node = head; node; node = node->next) counter += node->value, last = node;
    last->next = spare;
}
__global__ void add(View view, int amount) { if (threadIdx.x < view.size) view.data[threadIdx.x] += amount; }
__global__ void add_rows(int **rows) { rows[threadIdx.x][1] += 100; }
__global__ void add_remembered() { *remembered += 1000; }

int main() {
    Node *nodes[4];
    for (Node *&node : nodes) cudaMallocManaged(&node, sizeof(Node));
    for (int i = 0; i < 4; ++i) *nodes[i] = {i + 1, i < 2 ? nodes[i + 1] : nullptr};
    walk<<<1, 1>>>(nodes[0], nodes[3]);
    cudaDeviceSynchronize();
    int total = 0;
    for (Node *node = nodes[0]; node; node = node->next) total += node->value;
    printf("list %d %d %d\n", counter, total, nodes[2]->next == nodes[3]);

    add<<<1, 1>>>({&counter, 1}, 30);
    cudaDeviceSynchronize();
    printf("managed variable %d\n", counter);

    std::vector<int> plain(100, 1);
    int *pinned, *mapped, *managed, **rows;
    cudaHostRegister(plain.data(), 400, cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&mapped, plain.data(), 0);
    cudaMallocHost(&pinned, 16);
    cudaMallocManaged(&managed, 16);
    cudaMemset(pinned, 0, 16), cudaMemset(managed, 0, 16);
    add<<<1, 32>>>({mapped + 90, 10}, 2);
    add<<<1, 32>>>({pinned + 1, 3}, 3);

    int *table[] = {pinned, managed + 1}, *back[2];
    cudaMalloc(&rows, sizeof table);
    cudaMemcpy(rows, table, sizeof table, cudaMemcpyDefault);
    add_rows<<<1, 2>>>(rows);
    cudaMemcpyToSymbol(remembered, &managed, sizeof managed);
    add_remembered<<<1, 1>>>();
    cudaMemcpy(back, rows, sizeof back, cudaMemcpyDefault);
    printf("registered %d %d pinned %d %d managed %d %d table %d\n", plain[89], plain[99], pinned[1], pinned[3], managed[0],
           managed[2], back[0] == pinned && back[1] == managed + 1);
    printf("%d %d\n", cudaHostUnregister(plain.data()), cudaGetLastError());
}
