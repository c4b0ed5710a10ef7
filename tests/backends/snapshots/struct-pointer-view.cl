// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order.

// 2x2 max pooling of an image, staged through a padded tile.

#ifdef __AMDGCN__  // AMD's default limit is 256 work-items in a group, and CUDA's is 1024.
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

// PoCL 7 wrongly repeats loads after a barrier. This loop never runs, but selects its other way to compile barriers.
#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(get_sub_group_size)
void tp_barrier_7(uint flags) { barrier(flags); volatile int never = 0; if (never) for (;;) barrier(0); }
#undef barrier
#define barrier tp_barrier_7
#endif

typedef struct {
    __global float* data;
    int pitch;
} View_global;

typedef struct {
    __local float* data;
    int pitch;
} View_local;

static float get_global(View_global v, int row, int col)
{
    return v.data[row * v.pitch + col];
}

float get_local(View_local v, int row, int col)
{
    return v.data[row * v.pitch + col];
}

void put_local(const View_local* v, int row, int col, float value)
{
    v->data[row * v->pitch + col] = value;
}

static void put_global(const View_global* v, int row, int col, float value)
{
    v->data[row * v->pitch + col] = value;
}

static View_global crop_global(View_global v, int row, int col)
{
    View_global part;
    part.data = v.data + row * v.pitch + col;
    part.pitch = v.pitch;
    return part;
}

View_local crop_local(View_local v, int row, int col)
{
    View_local part;
    part.data = v.data + row * v.pitch + col;
    part.pitch = v.pitch;
    return part;
}

TP_MAX_THREADS(1024)
__kernel void max_pool(__global float* image, __global float* pooled, int in_pitch, int out_pitch)
{
    const uint blockIdx_x = get_group_id(0);
    const uint blockIdx_y = get_group_id(1);

    __local float storage[16 * 17] __attribute__((aligned(16)));
    const int r = get_local_id(1), c = get_local_id(0);

    View_global source = {image, in_pitch};
    View_local tile = {storage, 17};
    source = crop_global(source, blockIdx_y * 16, blockIdx_x * 16);
    put_local(&tile, r, c, get_global(source, r, c));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (r < 8 && c < 8) {
        View_local quad_ = crop_local(tile, 2 * r, 2 * c);
        float top = fmax(get_local(quad_, 0, 0), get_local(quad_, 0, 1));
        float bottom = fmax(get_local(quad_, 1, 0), get_local(quad_, 1, 1));
        View_global v = crop_global((View_global){pooled, out_pitch}, blockIdx_y * 8, blockIdx_x * 8);
        put_global(&v, r, c, fmax(top, bottom));
    }
}
