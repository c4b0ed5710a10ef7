// Reads cases from a file: a texture's settings, its texels and points. Writes what the texture gives at each point.
#include <cstdio>
#include <cstdlib>
#include <vector>

enum Call {
    FETCH, LINE, PLANE, VOLUME, LINE_LAYER, PLANE_LAYER, CUBE, CUBE_LAYER, GATHER,
    LINE_LOD, PLANE_LOD, VOLUME_LOD, LINE_LAYER_LOD, PLANE_LAYER_LOD, CUBE_LOD, CUBE_LAYER_LOD,
    LINE_GRAD, PLANE_GRAD, VOLUME_GRAD
};

struct Case {
    int call, resource, bits, channels, kind, width, height, depth, flags, levels;
    int address[3], filter, level_filter, read, normalized, srgb, seamless, anisotropy, whole_blends, points;
    float border[4], bias, min_level, max_level;
};

struct Point {
    float4 at, dx, dy;
};

__global__ void sample(cudaTextureObject_t t, int call, const Point *points, float4 *out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const float4 p = points[i].at, dx = points[i].dx, dy = points[i].dy;
    switch (call) {
    case FETCH: out[i] = tex1Dfetch<float4>(t, (int)p.x); break;
    case LINE: out[i] = tex1D<float4>(t, p.x); break;
    case PLANE: out[i] = tex2D<float4>(t, p.x, p.y); break;
    case VOLUME: out[i] = tex3D<float4>(t, p.x, p.y, p.z); break;
    case LINE_LAYER: out[i] = tex1DLayered<float4>(t, p.x, (int)p.w); break;
    case PLANE_LAYER: out[i] = tex2DLayered<float4>(t, p.x, p.y, (int)p.w); break;
    case CUBE: out[i] = texCubemap<float4>(t, p.x, p.y, p.z); break;
    case CUBE_LAYER: out[i] = texCubemapLayered<float4>(t, p.x, p.y, p.z, (int)p.w); break;
    case GATHER: out[i] = tex2Dgather<float4>(t, p.x, p.y, (int)p.w); break;
    case LINE_LOD: out[i] = tex1DLod<float4>(t, p.x, dx.w); break;
    case PLANE_LOD: out[i] = tex2DLod<float4>(t, p.x, p.y, dx.w); break;
    case VOLUME_LOD: out[i] = tex3DLod<float4>(t, p.x, p.y, p.z, dx.w); break;
    case LINE_LAYER_LOD: out[i] = tex1DLayeredLod<float4>(t, p.x, (int)p.w, dx.w); break;
    case PLANE_LAYER_LOD: out[i] = tex2DLayeredLod<float4>(t, p.x, p.y, (int)p.w, dx.w); break;
    case CUBE_LOD: out[i] = texCubemapLod<float4>(t, p.x, p.y, p.z, dx.w); break;
    case CUBE_LAYER_LOD: out[i] = texCubemapLayeredLod<float4>(t, p.x, p.y, p.z, (int)p.w, dx.w); break;
    case LINE_GRAD: out[i] = tex1DGrad<float4>(t, p.x, dx.x, dy.x); break;
    case PLANE_GRAD: out[i] = tex2DGrad<float4>(t, p.x, p.y, make_float2(dx.x, dx.y), make_float2(dy.x, dy.y)); break;
    case VOLUME_GRAD: out[i] = tex3DGrad<float4>(t, p.x, p.y, p.z, dx, dy); break;
    }
}

static FILE *in;

template <class T> std::vector<T> take(size_t count) {
    std::vector<T> values(count);
    if (fread(values.data(), sizeof(T), count, in) != count) exit(2);
    return values;
}

static size_t shrunk(int extent, int level) { return extent >> level ? extent >> level : 1; }

static void fill(cudaArray_t array, const Case &c, int level) {
    const bool is_stack = c.flags & (cudaArrayLayered | cudaArrayCubemap);
    const cudaExtent size = make_cudaExtent(shrunk(c.width, level), shrunk(c.height, level), shrunk(c.depth, is_stack ? 0 : level));
    const size_t row = size.width * c.channels * c.bits / 8;
    std::vector<char> texels = take<char>(row * size.height * size.depth);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(texels.data(), row, size.width, size.height);
    copy.dstArray = array, copy.extent = size, copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
}

static cudaResourceDesc resource_of(const Case &c) {
    const int more = c.channels == 4 ? c.bits : 0;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc(c.bits, c.channels > 1 ? c.bits : 0, more, more, (cudaChannelFormatKind)c.kind);
    const cudaExtent size = make_cudaExtent(c.width, c.height, c.depth);
    const size_t row = c.width * c.channels * c.bits / 8;
    cudaResourceDesc r = {};
    r.resType = (cudaResourceType)c.resource;
    if (r.resType == cudaResourceTypeArray) {
        cudaMalloc3DArray(&r.res.array.array, &format, size, c.flags);
        fill(r.res.array.array, c, 0);
    } else if (r.resType == cudaResourceTypeMipmappedArray) {
        cudaMallocMipmappedArray(&r.res.mipmap.mipmap, &format, size, c.levels, c.flags);
        for (int level = 0; level < c.levels; ++level) {
            cudaArray_t array = nullptr;
            cudaGetMipmappedArrayLevel(&array, r.res.mipmap.mipmap, level);
            fill(array, c, level);
        }
    } else if (r.resType == cudaResourceTypeLinear) {
        r.res.linear.desc = format, r.res.linear.sizeInBytes = row;
        cudaMalloc(&r.res.linear.devPtr, row);
        cudaMemcpy(r.res.linear.devPtr, take<char>(row).data(), row, cudaMemcpyHostToDevice);
    } else {
        auto &pitched = r.res.pitch2D;
        pitched.desc = format, pitched.width = c.width, pitched.height = c.height;
        cudaMallocPitch(&pitched.devPtr, &pitched.pitchInBytes, row, c.height);
        cudaMemcpy2D(pitched.devPtr, pitched.pitchInBytes, take<char>(row * c.height).data(), row, row, c.height, cudaMemcpyHostToDevice);
    }
    return r;
}

int main(int, char **argv) {
    in = fopen(argv[1], "rb");
    FILE *out = fopen(argv[2], "wb");
    for (Case c; fread(&c, sizeof c, 1, in);) {
        const cudaResourceDesc resource = resource_of(c);
        cudaTextureDesc d = {};
        for (int axis = 0; axis < 3; ++axis) d.addressMode[axis] = (cudaTextureAddressMode)c.address[axis];
        for (int channel = 0; channel < 4; ++channel) d.borderColor[channel] = c.border[channel];
        d.filterMode = (cudaTextureFilterMode)c.filter, d.mipmapFilterMode = (cudaTextureFilterMode)c.level_filter;
        d.readMode = (cudaTextureReadMode)c.read, d.normalizedCoords = c.normalized, d.sRGB = c.srgb, d.seamlessCubemap = c.seamless;
        d.maxAnisotropy = c.anisotropy, d.disableTrilinearOptimization = c.whole_blends;
        d.mipmapLevelBias = c.bias, d.minMipmapLevelClamp = c.min_level, d.maxMipmapLevelClamp = c.max_level;
        const std::vector<Point> points = take<Point>(c.points);
        std::vector<float4> results(c.points);
        cudaTextureObject_t texture = 0;
        int error = cudaGetLastError();
        if (!error) error = cudaCreateTextureObject(&texture, &resource, &d, nullptr);
        if (!error) {
            Point *where;
            float4 *values;
            cudaMalloc(&where, c.points * sizeof(Point)), cudaMalloc(&values, c.points * sizeof(float4));
            cudaMemcpy(where, points.data(), c.points * sizeof(Point), cudaMemcpyHostToDevice);
            sample<<<(c.points + 63) / 64, 64>>>(texture, c.call, where, values, c.points);
            error = cudaMemcpy(results.data(), values, c.points * sizeof(float4), cudaMemcpyDeviceToHost);
            cudaFree(where), cudaFree(values), cudaDestroyTextureObject(texture);
        }
        cudaGetLastError();
        fwrite(&error, sizeof error, 1, out), fwrite(results.data(), sizeof(float4), c.points, out);
    }
    fclose(out);
}
