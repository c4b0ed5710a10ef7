// Runs the OpenCL port of blur.cu through its launch functions. From the top of the repository:
//
//     transpile samples/host/blur.cu --to opencl --host -o out
//     cc samples/host/main.c -I out -lOpenCL -o out/blur
//     out/blur out/blur.cl
#define CL_TARGET_OPENCL_VERSION 120
#include <stdio.h>
#include <stdlib.h>

#include "blur.cl.h"

enum { N = 1000, BLOCK = 128, RADIUS = 2 };

static void require(cl_int status, const char* what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", what, status);
        exit(1);
    }
}

int main(int argc, char** argv)
{
    static char source[1 << 16];
    FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file || !fread(source, 1, sizeof source - 1, file)) {
        fprintf(stderr, "usage: blur PATH/blur.cl\n");
        return 2;
    }
    fclose(file);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    require(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "making a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    require(status, "making a queue");

    // One spike, which falls where two blocks meet.
    float signal[N] = {0};
    signal[BLOCK] = 16.0f;
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof signal, signal, &status);
    require(status, "making the input");
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof signal, NULL, &status);
    require(status, "making the output");

    blur_module module;
    require(blur_load(&module, context, device, source), "building the port");
    const float taps[] = {1 / 16.0f, 4 / 16.0f, 6 / 16.0f, 4 / 16.0f, 1 / 16.0f};
    require(blur_set_taps(&module, queue, taps, sizeof taps), "setting the taps");

    const transpile_dim3 grid = {(N + BLOCK - 1) / BLOCK, 1, 1}, block = {BLOCK, 1, 1};
    require(blur_launch_blur(&module, queue, grid, block, (BLOCK + 2 * RADIUS) * sizeof(float), in, out, N), "launching");
    require(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof signal, signal, 0, NULL, NULL), "reading the result");
    for (int i = BLOCK - 3; i <= BLOCK + 3; ++i) printf("%g%c", signal[i], i < BLOCK + 3 ? ' ' : '\n');

    blur_release(&module);
    clReleaseMemObject(in);
    clReleaseMemObject(out);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
