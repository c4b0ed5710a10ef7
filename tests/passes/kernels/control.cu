// Every kernel takes 64 inputs and writes 64 outputs, in one block of 32 threads.
__device__ int find(const int* in, int key)
{
    int i;
    for (i = 0; i < 64; ++i)
        if ((in[i] & 15) == key) goto found;
    i = -1;
found:
    return i;
}

__global__ void goto_out_of_loops(const int* in, int* out)
{
    int t = threadIdx.x, steps = 0;
    for (int i = 0; i < 4; ++i) {
        int j = 0;
        do {
            switch ((in[t + i] + j) & 7) {
            case 0: goto next;
            case 1: if (j) goto done;
            case 2: steps += 100; break;
            case 3: continue;
            default: if (t & 1) { steps += 7; goto late; } else steps += 9;
            }
            ++steps;
        } while (++j < 3);
        steps *= 2;
    late:
        steps += 1000;
    next:;
    }
    steps = -steps;
done:
    out[t] = steps + find(in, t);
}

__global__ void goto_past_a_declaration(const int* in, int* out)
{
    int t = threadIdx.x;
    if (t > 28) goto end;
    out[t] = 1;
    if (in[t] & 1) goto middle;
    int kept;
    out[t] = 2;
middle:
    kept = in[t] & 6;
    if (kept == 2) goto end;
    out[t + 32] = kept;
end:
    __syncthreads();
}

__global__ void declarations_in_cases(const int* in, int* out)
{
    int t = threadIdx.x;
    switch (in[t] & 3) {
    case 0:
        int shared_by_cases;
        shared_by_cases = 1;
        out[t] = shared_by_cases;
        break;
    case 1:
        shared_by_cases = 2;
        out[t] = shared_by_cases;
    case 2:
    default:
        int own = t;
        out[t + 32] = own;
    }
    for (int i = 0, *p = out + t; i < 2; ++i) *p += i;
}

__global__ void values_for_nobody(const int* in, int* out)
{
    int t = threadIdx.x, n = 0;
    (void)t;
    in[n++];
    t & 1 && ++n;
    t & 2 || (n += 10);
    t & 4 ? n *= 2 : n;
    for (int i = 0; i < 2; i, ++i) n += (t, 3);
    out[t] = n;
}

__global__ void goto_between_cases(const int* in, int* out)
{
    int t = threadIdx.x, steps = 0;
    for (int i = 0; i < 3; ++i) {
        switch (in[t + i] & 7) {
        case 0:
            if (t & 1) goto common;
            steps += 1;
            break;
        case 1:
            steps += 10;
            goto last;
            if (t) goto last;
        case 2:
            steps += 100;
        common:
            steps *= 2;
            if (t & 2) continue;
        case 5:
            steps += 1000;
            break;
        last:
            steps = -steps;
        }
        steps += 3;
    }
    out[t] = steps;
}
