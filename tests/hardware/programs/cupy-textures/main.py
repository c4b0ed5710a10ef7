"""CuPy's textures over an array, linear memory and pitched memory, and a surface that writes the array."""

import cupy as cp
import numpy as np
from cupy.cuda import runtime, texture

SOURCE = r"""
typedef cudaTextureObject_t Texture;
extern "C" __global__ void look(Texture image, Texture table, Texture pitched, float* out) {
    const int i = threadIdx.x;
    out[i] = tex2D<float>(image, i * 0.75f, 1.25f) + tex1Dfetch<float2>(table, i).y + tex2D<float>(pitched, i, 1);
}
extern "C" __global__ void paint(cudaSurfaceObject_t image) {
    surf2Dwrite(100.0f + threadIdx.x, image, 4 * threadIdx.x, 1);
}
"""
module = cp.RawModule(code=SOURCE)
single = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
double = texture.ChannelFormatDescriptor(32, 32, 0, 0, runtime.cudaChannelFormatKindFloat)
array = texture.CUDAarray(single, 5, 3, flags=runtime.cudaArraySurfaceLoadStore)
array.copy_from(cp.arange(15, dtype=cp.float32).reshape(3, 5))
pairs, rows = cp.arange(12, dtype=cp.float32), cp.arange(16, dtype=cp.float32) * 1000
in_array = texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
linear = texture.ResourceDescriptor(runtime.cudaResourceTypeLinear, arr=pairs, chDesc=double, sizeInBytes=pairs.nbytes)
pitched = texture.ResourceDescriptor(
    runtime.cudaResourceTypePitch2D, arr=rows, chDesc=single, width=6, height=2, pitchInBytes=32
)
smooth = texture.TextureDescriptor((runtime.cudaAddressModeBorder,) * 2, runtime.cudaFilterModeLinear)
nearest = texture.TextureDescriptor((runtime.cudaAddressModeClamp,) * 2, runtime.cudaFilterModePoint)
textures = [texture.TextureObject(*each) for each in ((in_array, smooth), (linear, nearest), (pitched, nearest))]
out = cp.zeros(8, cp.float32)
module.get_function("look")((1,), (8,), (*textures, out))
print(*out.get())

module.get_function("paint")((1,), (5,), (texture.SurfaceObject(in_array),))
pairs += 0.5
module.get_function("look")((1,), (8,), (*textures, out))
array.copy_to(painted := np.zeros((3, 5), np.float32))
print(*out.get())
print(*painted.ravel())
