// The references of CUDA 11. Today's nvcc lacks them, so with OBJECTS defined this is the same program in objects,
// and that is what printed the expected text.
#include <cstdio>

#ifdef OBJECTS
__device__ cudaTextureObject_t image, palette, table;
__device__ cudaSurfaceObject_t canvas;
__device__ float at(cudaTextureObject_t from, float x) { return tex2D<float>(from, x, 0.5f); }
__device__ float look_up(int i) { return tex1Dfetch<float4>(palette, i).x + tex1Dfetch<int>(table, i); }

void bind(const cudaTextureObject_t& symbol, cudaResourceDesc resource, cudaTextureDesc settings) {
    cudaTextureObject_t object;
    cudaCreateTextureObject(&object, &resource, &settings, nullptr);
    cudaMemcpyToSymbol(symbol, &object, sizeof object);
}
#else
texture<float, 2, cudaReadModeElementType> image;
static texture<uchar4, cudaTextureType1D, cudaReadModeNormalizedFloat> palette, unused;
texture<int> table;
surface<void, cudaSurfaceType2D> canvas;
__device__ float at(texture<float, 2, cudaReadModeElementType> from, float x) { return tex2D(from, x, 0.5f); }
__device__ float look_up(int i) { return tex1Dfetch(palette, i).x + tex1Dfetch(table, i); }
#endif

__global__ void draw() { surf2Dwrite(at(image, 0.375f * threadIdx.x) + look_up(threadIdx.x), canvas, 4 * threadIdx.x, 0); }

void show(cudaArray* drawn) {
    float row[5];
    draw<<<1, 5>>>();
    cudaMemcpy2DFromArray(row, sizeof row, drawn, 0, 0, sizeof row, 1, cudaMemcpyDeviceToHost);
    printf("%.3f %.3f %.3f %.3f %.3f, error %d\n", row[0], row[1], row[2], row[3], row[4], (int)cudaGetLastError());
}

int main() {
    const float texels[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    const int numbers[4] = {51, 102, 153, 204};
    const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
    cudaArray *source, *drawn;
    int* memory;
    cudaMallocArray(&source, &floats, 4, 2), cudaMallocArray(&drawn, &floats, 5, 2, cudaArraySurfaceLoadStore);
    cudaMemcpy2DToArray(source, 0, 0, texels, 16, 16, 2, cudaMemcpyHostToDevice);
    cudaMalloc(&memory, sizeof numbers), cudaMemcpy(memory, numbers, sizeof numbers, cudaMemcpyHostToDevice);
#ifdef OBJECTS
    cudaResourceDesc array = {}, linear = {cudaResourceTypeLinear};
    cudaTextureDesc settings = {{cudaAddressModeWrap, cudaAddressModeClamp}}, scaled = {};
    cudaSurfaceObject_t surface;
    array.res.array.array = drawn, cudaCreateSurfaceObject(&surface, &array), cudaMemcpyToSymbol(canvas, &surface, sizeof surface);
    array.res.array.array = source, bind(image, array, settings);
    linear.res.linear = {memory, cudaCreateChannelDesc<int>(), sizeof numbers}, bind(table, linear, {});
    linear.res.linear.desc = cudaCreateChannelDesc<uchar4>(), scaled.readMode = cudaReadModeNormalizedFloat, bind(palette, linear, scaled);
    show(drawn);
    settings.filterMode = cudaFilterModeLinear, settings.normalizedCoords = true, bind(image, array, settings);
    show(drawn);
#else
    image.addressMode[0] = cudaAddressModeWrap;
    cudaBindTextureToArray(image, source, image.channelDesc), cudaBindSurfaceToArray(canvas, drawn);
    cudaBindTexture(0, table, memory, sizeof numbers), cudaBindTexture(NULL, &palette, memory, &palette.channelDesc, sizeof numbers);
    show(drawn);
    image.filterMode = cudaFilterModeLinear, image.normalized = true;  // These apply with no new binding.
    show(drawn);
    cudaUnbindTexture(table);
#endif
}
