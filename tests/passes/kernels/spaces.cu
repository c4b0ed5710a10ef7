// Every kernel takes 64 inputs and writes 64 outputs, in one block of 32 threads.
__constant__ int primes[4] = {2, 3, 5, 7};
static __device__ const int squares[4] = {0, 1, 4, 9};

struct Span { int* data; int size; };
struct Pair { int a, b; };
struct Node { int value; Node* next; };

__device__ int sum(const int* p, int n) { int s = 0; while (n--) s += *p++; return s; }
__device__ int* second(int* p) { return p + 1; }
__device__ const int* either(bool first, const int* a, const int* b) { return first ? a : b; }
__device__ void aim(int** p, int* to) { *p = to; }
__device__ void swap(int*& a, int*& b) { int* t = a; a = b; b = t; }
__device__ int last(Span s) { return s.data[s.size - 1]; }
__device__ int or_zero(const int* p) { return p ? *p : 0; }

__global__ void one_helper_four_spaces(const int* in, int* out)
{
    __shared__ int tile[32];
    int t = threadIdx.x, mine[2] = {t, in[t]};
    tile[t] = in[t + 32];
    __syncthreads();
    out[t] = sum(in, 3) + sum(tile, t) + sum(mine, 2) + sum(primes, 4) + sum(squares, 4);
    out[t] += (t & 1 ? "a'\\" : "é\n")[t % 3];
    *second(mine) = 5;
    *second(out + 31 + t) = mine[1] + *second(tile) + or_zero(nullptr) + or_zero(tile) + or_zero(in);
}

__global__ void chosen_at_run_time(const int* in, int* out)
{
    __shared__ int tile[64];
    int t = threadIdx.x, mine[2] = {3, 4};
    int* p = t % 3 == 0 ? tile + 2 * t : t % 3 == 1 ? out + 2 * t : mine;
    int* start = p;
    *p++ = in[t];
    p[0] = 7;
    *p += *start;
    ++*start;
    p -= 1;
    int total = p[0] * p[1] + (p == start) + 2 * (p + 1 > start) + 4 * int(&p[2] - start) + 100 * (p == mine);
    const int* table = either(t & 1, primes, p);
    out[2 * t] = total;
    out[2 * t + 1] = table[1] + sum(table, 2) + or_zero(t & 2 ? table : nullptr);
}

__global__ void atomics_and_structs_at_run_time(const int* in, int* out)
{
    __shared__ Pair pairs[1];
    int t = threadIdx.x;
    if (t == 0) pairs[0] = Pair{0, 0};
    __syncthreads();
    Pair* p = in[t] & 1 ? pairs : reinterpret_cast<Pair*>(out);
    atomicAdd(&p->b, t);
    __syncthreads();
    Pair fixed = {1, 2}, copy = t == 0 ? fixed : t == 1 ? pairs[0] : t == 2 ? Pair{3, 4} : *p;
    out[2 + t] = copy.b;
}

__global__ void pointers_to_pointers(const int* in, int* out)
{
    __shared__ int ping[32], pong[32];
    int t = threadIdx.x, own = 0, *a = ping, *b = pong, *c, *d;
    swap(a, b);
    aim(&c, out + t);
    aim(&d, &own);
    a[t] = in[t];
    b[t] = 2;
    *d = pong[t] - ping[t];
    *c = own;
    int* rows[2] = {ping, pong};
    out[t + 32] = rows[t & 1][t];
}

__global__ void parameter_moves_to_shared(const int* in, int* out)
{
    __shared__ int cache[32];
    cache[threadIdx.x] = 2 * in[threadIdx.x];
    __syncthreads();
    if (in[0] != 12345) in = cache;
    out[threadIdx.x] = in[31 - threadIdx.x];
}

__global__ void one_variable_two_spaces(const int* in, int* out)
{
    __shared__ int tile[32];
    int* p = tile;
    p[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    int value = p[31 - threadIdx.x];
    p = out + 32;
    p[threadIdx.x] = value;
}

__global__ void structs_of_pointers(const int* in, int* out)
{
    __shared__ int tile[32];
    int t = threadIdx.x, mine[3] = {1, 2, t};
    tile[t] = in[t];
    __syncthreads();
    Span near = {tile, t + 1}, far = {const_cast<int*>(in), 40}, own = {mine, 3};
    Span any = {t & 1 ? mine : tile, 2};
    Node c = {3, nullptr}, b = {t, &c}, a = {1, &b};
    int total = 0;
    for (Node* n = &a; n; n = n->next) total = total * 10 + n->value;
    out[t] = last(near) + last(far) + last(own) + last(any) + total + sizeof(Span);
}

__global__ void through_an_integer(const int* in, int* out)
{
    __shared__ int tile[40];
    unsigned long long address = (unsigned long long)(tile + 1);
    int* aligned = (int*)((address + 15) & ~15ull);
    aligned[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    *(int*)((size_t)out + 4 * threadIdx.x) = aligned[31 - threadIdx.x];
}
