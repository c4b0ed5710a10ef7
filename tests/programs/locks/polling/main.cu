// Kernels that wait for the host and for another stream, and an address that is kept in an integer.
#include <cstdint>
#include <cstdio>
#include <initializer_list>

__global__ void answer(volatile int *mailbox) {
    mailbox[1] = 1;
    while (!mailbox[0]) {}
    mailbox[2] = mailbox[0] * 2;
}
__global__ void post(volatile int *mailbox, int value) { mailbox[0] = value; }
__global__ void through(uintptr_t address) { *reinterpret_cast<int *>(address) += 5; }

int main() {
    cudaStream_t first, second;
    int *mapped, *managed, *device, seen[3], three = 3;
    cudaMalloc(&device, 12);
    post<<<1, 1>>>(device, 0);  // CUDA cannot load a kernel while another runs.
    cudaDeviceSynchronize();

    // The stream that answers is made after the launch.
    answer<<<1, 1>>>(device);
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    post<<<1, 1, 0, first>>>(device, 1);
    cudaMemcpy(seen, device, 12, cudaMemcpyDefault), cudaStreamDestroy(first);
    if (seen[2] != 2) return 1;

    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaHostAlloc(&mapped, 12, cudaHostAllocMapped), cudaMallocManaged(&managed, 12);
    for (int *mailbox : {mapped, managed}) {
        cudaMemset(mailbox, 0, 12), cudaDeviceSynchronize();
        answer<<<1, 1>>>(mailbox);
        while (!((volatile int *)mailbox)[1]) {}
        ((volatile int *)mailbox)[0] = 21;
        cudaDeviceSynchronize();
        printf("from the host %d\n", mailbox[2]);
    }
    for (int *mailbox : {device, managed}) {
        for (bool by_copy : {false, true}) {
            cudaMemset(mailbox, 0, 12), cudaDeviceSynchronize();
            answer<<<1, 1, 0, first>>>(mailbox);
            post<<<1, 1, 0, first>>>(mailbox + 1, 9);
            if (by_copy && mailbox == device) cudaMemcpyAsync(mailbox, &three, 4, cudaMemcpyHostToDevice, second);
            else post<<<1, 1, 0, second>>>(mailbox, 4);
            cudaMemcpy(seen, mailbox, 12, cudaMemcpyDefault);
            printf("from a stream %d %d\n", seen[1], seen[2]);
        }
    }
    through<<<1, 1>>>(uintptr_t(managed + 1));
    cudaDeviceSynchronize();
    printf("%d\n", managed[1]);
}
