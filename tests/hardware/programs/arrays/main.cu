// Copies into, out of and between arrays; surfaces of every shape; and the error codes of the calls that make them.
#include <cstdio>
#include <vector>

#define SHOW(...) printf("%d: %s\n", (int)(__VA_ARGS__), #__VA_ARGS__), cudaGetLastError()

__global__ void paint(cudaSurfaceObject_t plane, cudaSurfaceObject_t volume, cudaSurfaceObject_t layers, cudaSurfaceObject_t cube) {
    const int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, value = 100 * z + 10 * y + x;
    if (!z) surf2Dwrite(make_uchar4(x, y, 7, 9), plane, 4 * x, y, cudaBoundaryModeZero);
    surf3Dwrite((short)-value, volume, 2 * x, y, z, cudaBoundaryModeZero);
    surf2DLayeredwrite(make_float2(value, 0.5f), layers, 8 * x, y, z, cudaBoundaryModeZero);
    surfCubemapwrite(value, cube, 4 * x, y, z, cudaBoundaryModeZero);
}

__global__ void look(cudaSurfaceObject_t plane, cudaSurfaceObject_t volume, cudaSurfaceObject_t layers, cudaSurfaceObject_t cube, int* out) {
    const int at = threadIdx.x / 2 - 2;
    const cudaSurfaceBoundaryMode mode = threadIdx.x % 2 ? cudaBoundaryModeClamp : cudaBoundaryModeZero;
    int* own = out + 6 * threadIdx.x;
    own[0] = surf2Dread<unsigned char>(plane, 5 * at, 1, mode);
    own[1] = surf2Dread<uint2>(plane, 8 * at, at, mode).y;
    own[2] = surf3Dread<short>(volume, 2, 1, at, mode);
    float2 pair;
    surf2DLayeredread(&pair, layers, 8 * at, 1, at, mode);
    own[3] = (int)(pair.x * pair.y * 4);
    own[4] = surfCubemapread<int>(cube, 4, at, at + 2, mode);
    own[5] = surf2Dread<short>(plane, 2, 2);
}

struct Scene {
    cudaTextureObject_t both[2];
    float scale;
};

__constant__ cudaTextureObject_t chosen;

__global__ void gather(Scene scene, const cudaTextureObject_t* all, float* out) {
    const int i = threadIdx.x;
    out[i] = scene.scale * tex1Dfetch<int>(scene.both[i % 2], i) + tex1Dfetch<unsigned>(all[1 - i % 2], i) + tex1Dfetch<int>(chosen, i);
}

template <class Texel> cudaSurfaceObject_t surface_of(cudaExtent extent, unsigned flags, cudaArray_t* array) {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>();
    cudaMalloc3DArray(array, &format, extent, flags | cudaArraySurfaceLoadStore);
    cudaResourceDesc resource = {};
    resource.res.array.array = *array;
    cudaSurfaceObject_t surface = 0;
    cudaCreateSurfaceObject(&surface, &resource);
    return surface;
}

template <class Type> void print(const std::vector<Type>& values) {
    for (Type value : values) printf("%d ", (int)value);
    puts("");
}

void surfaces() {
    cudaArray_t plane, volume, layers, cube;
    const cudaSurfaceObject_t a = surface_of<uchar4>({5, 3, 0}, 0, &plane), b = surface_of<short>({5, 3, 4}, 0, &volume);
    const cudaSurfaceObject_t c = surface_of<float2>({5, 3, 4}, cudaArrayLayered, &layers), d = surface_of<int>({3, 3, 6}, cudaArrayCubemap, &cube);
    int* out;
    std::vector<int> seen(6 * 18);
    cudaMalloc(&out, 4 * seen.size());
    paint<<<1, dim3(6, 4, 7)>>>(a, b, c, d);
    look<<<1, 18>>>(a, b, c, d, out);
    cudaMemcpy(seen.data(), out, 4 * seen.size(), cudaMemcpyDeviceToHost);
    print(seen);

    std::vector<short> box(4 * 3 * 3);
    cudaMemcpy3DParms copy = {};
    copy.srcArray = volume, copy.srcPos = make_cudaPos(2, 1, 1), copy.extent = make_cudaExtent(3, 2, 2), copy.kind = cudaMemcpyDeviceToHost;
    copy.dstPtr = make_cudaPitchedPtr(box.data(), 8, 4, 3), copy.dstPos = make_cudaPos(0, 1, 1);
    SHOW(cudaMemcpy3D(&copy));
    print(box);
    for (int x = 1; x < 5; ++x) {
        box.assign(box.size(), 0), copy.extent = make_cudaExtent(2, 1, 1), copy.dstPos = make_cudaPos(x, 0, 0);
        SHOW(cudaMemcpy3D(&copy));
        print(std::vector<short>(box.begin(), box.begin() + 8));
    }
    cudaResourceDesc resource;
    SHOW(cudaGetSurfaceObjectResourceDesc(&resource, b));
    SHOW(resource.res.array.array == volume);
}

void copies() {
    const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<unsigned char>();
    std::vector<unsigned char> counting(64), back(21);
    for (int i = 0; i < 64; ++i) counting[i] = i;
    cudaArray_t a, b;
    cudaMallocArray(&a, &bytes, 7, 3), cudaMallocArray(&b, &bytes, 7, 3);
    SHOW(cudaMemcpy2DToArray(a, 0, 0, counting.data(), 10, 7, 3, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyToArray(b, 0, 0, counting.data() + 40, 21, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyToArray(b, 5, 0, counting.data(), 11, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DArrayToArray(b, 4, 1, a, 1, 0, 2, 2));
    SHOW(cudaMemcpyFromArray(back.data(), b, 0, 0, 21, cudaMemcpyDeviceToHost));
    print(back);
    SHOW(cudaMemcpy2DToArray(a, 0, 1, counting.data(), 7, 7, 3, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DToArray(a, 0, 0, counting.data(), 4, 7, 3, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DToArray(a, 0, 0, counting.data(), 7, 7, 3, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToArray(a, 1, 0, counting.data(), 21, cudaMemcpyHostToDevice));

    cudaPitchedPtr memory;
    SHOW(cudaMalloc3D(&memory, make_cudaExtent(5, 3, 2)));
    SHOW(cudaMemset3D(memory, 99, make_cudaExtent(5, 3, 2)));
    SHOW(cudaMemset3D(memory, 77, make_cudaExtent(2, 1, 2)));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = memory, copy.dstPtr = make_cudaPitchedPtr(back.data(), 3, 3, 2), copy.extent = make_cudaExtent(3, 2, 2), copy.kind = cudaMemcpyDefault;
    SHOW(cudaMemcpy3D(&copy));
    print(back);
}

void objects() {
    int *managed, *plain;
    float* out;
    cudaTextureObject_t* all;
    cudaMallocManaged(&managed, 32), cudaMalloc(&plain, 32), cudaMallocManaged(&out, 32), cudaMalloc(&all, 16);
    Scene scene = {{}, 0.5f};
    cudaResourceDesc resource = {};
    cudaTextureDesc settings = {};
    resource.resType = cudaResourceTypeLinear, resource.res.linear.desc = cudaCreateChannelDesc<int>(), resource.res.linear.sizeInBytes = 24;
    SHOW(cudaCreateTextureObject(&scene.both[0], &resource, &settings, NULL));
    for (int i = 0; i < 2; ++i) resource.res.linear.devPtr = i ? plain : managed, cudaCreateTextureObject(&scene.both[i], &resource, &settings, 0);
    for (int i = 0; i < 8; ++i) managed[i] = 1000 * i;
    cudaMemset(plain, 0, 32), cudaMemset(plain + 3, 2, 1);
    cudaMemcpy(all, scene.both, 16, cudaMemcpyHostToDevice), cudaMemcpyToSymbol(chosen, &scene.both[0], 8);
    gather<<<1, 8>>>(scene, all, out);
    cudaDeviceSynchronize();
    print(std::vector<float>(out, out + 8));
    SHOW(cudaGetTextureObjectResourceDesc(&resource, scene.both[0]));
    SHOW(resource.res.linear.devPtr == managed);
    SHOW(cudaDestroyTextureObject(scene.both[0]));
    SHOW(cudaDestroyTextureObject(0));
}

void errors() {
    const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>(), triples = cudaCreateChannelDesc<float3>();
    cudaChannelFormatDesc format;
    cudaArray_t array;
    cudaMipmappedArray_t mipmap;
    cudaExtent extent;
    SHOW(cudaMallocArray(&array, &floats, 0, 4));
    SHOW(cudaMallocArray(&array, &floats, 4, 1 << 17));
    SHOW(cudaMallocArray(&array, &triples, 4, 4));
    SHOW((cudaMalloc3DArray(&array, &floats, make_cudaExtent(4, 0, 4)), cudaGetLastError()));
    SHOW(cudaMalloc3DArray(&array, &floats, make_cudaExtent(4, 3, 6), cudaArrayCubemap));
    SHOW(cudaMallocMipmappedArray(&mipmap, &floats, make_cudaExtent(8, 4, 0), 9));
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 4));
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 2));
    SHOW(cudaArrayGetInfo(&format, &extent, nullptr, array));
    printf("%zu %zu %zu %d %d\n", extent.width, extent.height, extent.depth, format.x, (int)format.f);
    SHOW(cudaFreeMipmappedArray(mipmap));
    SHOW(cudaFreeArray(nullptr));
}

int main() { surfaces(), copies(), objects(), errors(); }
