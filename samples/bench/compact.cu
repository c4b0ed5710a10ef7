// Moves the values above a cut to the front of each warp's 32 places, in order, and counts them.
__global__ void compact(const float* __restrict__ in, float* __restrict__ out, int* __restrict__ counts, float cut, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned lane = threadIdx.x % 32;
    const bool keep = i < n && in[i] > cut;

    const unsigned votes = __ballot_sync(0xffffffff, keep);
    if (keep) out[i - lane + __popc(votes & ((1u << lane) - 1))] = in[i];
    if (lane == 0 && i < n) counts[i / 32] = __popc(votes);
}
