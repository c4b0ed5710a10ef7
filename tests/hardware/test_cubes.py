"""The texel that an H100 read for each of many directions: huge, subnormal, infinite, NaN, tied and random."""

from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.support import write

KERNEL = """__global__ void look(cudaTextureObject_t cube, const float3* at, float* out, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) out[i] = texCubemap<float>(cube, at[i].x, at[i].y, at[i].z);
}"""


@pytest.mark.parametrize(("target", "address"), [("opencl", "clamp"), ("metal", "wrap")])
def test_a_direction_finds_the_texel_that_the_gpu_found(tmp_path, target, address):
    recorded = np.load(Path(__file__).with_name("cube_directions.npz"))
    directions, got = recorded["directions"], np.zeros(len(recorded[address]), np.float32)
    texels = np.arange(1, 385, dtype=np.float32).reshape(6, 8, 8)
    cube = transpile.Texture(texels, layout="cube", address=address, normalized=True)
    transpile.load(write(tmp_path, KERNEL), target).get_function("look")(1, 64, (cube, directions, got, got.size))
    assert got.tolist() == recorded[address].tolist()
