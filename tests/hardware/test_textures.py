"""Textures and surfaces, through each way in. What they should give was recorded on an NVIDIA H200."""

import sys
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.hardware import texture_cases
from tests.programs.cases import assert_prints_expected, assert_runs, cases_in
from tests.support import command, write

PROGRAMS = Path(__file__).parent / "programs"
OWN = [PROGRAMS / "arrays", PROGRAMS / "references"]
NOT_SUPPORTED = 801
DEVICES = [("opencl", "pocl"), ("metal", "emulator"), ("hip", "emulator")]
KERNELS = """
struct Pair { cudaTextureObject_t first, second; };
__global__ void plane(cudaTextureObject_t t, const float4* at, float4* out) {
    out[threadIdx.x] = tex2D<float4>(t, at[threadIdx.x].x, at[threadIdx.x].y);
}
__global__ void cube(cudaTextureObject_t t, const float4* at, float4* out) {
    texCubemap(&out[threadIdx.x], t, at[threadIdx.x].x, at[threadIdx.x].y, at[threadIdx.x].z);
}
__global__ void mix(Pair pair, cudaSurfaceObject_t to, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const float texel = tex1DLayered<float>(pair.second, x + 0.25f, y);
    surf2Dwrite(make_float2(tex1Dfetch<unsigned char>(pair.first, x), texel * texel + 1), to, 8 * x, y);
}
texture<short, 3> volume;
__global__ void slice(int* out) { out[threadIdx.x] = tex3D(volume, threadIdx.x, 1, 2); }
"""


def recorded():
    """Each case, with the GPU's error code and results."""
    return split(np.load(texture_cases.RECORDING)["words"])


def split(words):
    for case in texture_cases.cases():
        end = 1 + 4 * len(case.points)
        yield case, words[0], words[1:end].reshape(-1, 4)
        words = words[end:]
    assert not words.size


def differing(case, got, want):
    """Bits must be equal, but for the sign of a filtered zero."""
    is_zero = (want == 0x80000000) & (got == 0) & case.filtered
    return np.flatnonzero(((got != want) & ~is_zero).any(axis=1))


@pytest.mark.parametrize(("target", "device"), DEVICES[::2])
def test_every_mode_gives_what_the_gpu_gave(target, device, tmp_path):
    words = [sys.executable, "-m", "transpile", "run", texture_cases.PROGRAM, "--to", target, "--device", device, "--"]
    wrong = []
    for (case, error, got), (_, code, want) in zip(split(texture_cases.run(words, tmp_path)), recorded(), strict=True):
        name = f"{case.call} of {case.levels[0].dtype}{case.levels[0].shape} under {case[3:]}"
        if case.anisotropy > 1 and case.blends_levels and not case.whole_blends:
            assert error == NOT_SUPPORTED, name
            continue
        wrong += [f"{name}: error {error}, not {code}"] * bool(error != code)
        wrong += [f"{name} at {case.points[i]}: {got[i]}, not {want[i]}" for i in differing(case, got, want)[:1]]
    assert "\n".join(wrong) == ""


@pytest.mark.parametrize(
    ("case", "device"),
    [pytest.param(case, DEVICES[n % 3], id=case.name) for n, case in enumerate([*cases_in("textures"), *OWN])],
)
def test_a_program_prints_what_it_did_on_a_gpu(case, device):
    assert_runs(case, *device)


def test_a_cupy_script_prints_what_it_did_on_a_gpu():
    done = command("run", "main.py", "--to", "opencl", cwd=PROGRAMS / "cupy-textures")
    assert_prints_expected(done.stdout + done.stderr, PROGRAMS / "cupy-textures")


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return write(tmp_path_factory.mktemp("textures"), KERNELS)


def test_python_makes_the_same_textures_as_the_runtime(kernels):
    module = transpile.load(kernels, to="metal")
    for case, error, want in recorded():
        if error or case.call not in ("2D", "Cubemap") or len(case.levels) > 1 or case.read_by:
            continue
        [texels] = case.levels
        texture = transpile.Texture(
            texels if texels.shape[-1] > 1 else texels[..., 0],
            layout="array" if case.call == "2D" else "cube",
            channels=texels.shape[-1],
            filter="linear" if case.filtered else "point",
            address=("wrap", "clamp", "mirror", "border")[case.address],
            normalized=case.normalized,
            read="srgb" if case.srgb else "normalized" if case.scaled else "element",
            border=case.border,
            seamless=case.seamless,
        )
        points, got = np.pad(case.points, ((0, 0), (0, 4)))[:, :4].astype(np.float32), np.zeros_like(want)
        module.get_function("plane" if case.call == "2D" else "cube")(1, len(got), (texture, points, got))
        assert not differing(case, got, want).size, case


@pytest.mark.parametrize("target", ["cuda", "metal"])
def test_a_surface_shows_what_a_kernel_wrote(kernels, target):
    module = transpile.load(kernels, to=target)
    table = transpile.Texture(np.array([7, 8, 9], np.uint8), layout="linear")
    layers = transpile.Texture(np.array([[0, 4, 8, 12], [2, 2, 2, 2]], np.float32), layout="layered", filter="linear")
    surface = transpile.Surface(np.zeros((2, 5, 2), np.float32), channels=2)
    module.get_function("mix")(1, (4, 2), ((table, module.to_device(layers)), surface, 4, 2))
    assert surface.array[..., 0].tolist() == [[7, 8, 9, 0, 0]] * 2
    assert surface.array[..., 1].tolist() == [[1, 10, 50, 122, 0], [5, 5, 5, 5, 0]]


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_a_reference_is_bound_as_a_variable(kernels, target):
    module, out = transpile.load(kernels, to=target), np.zeros(4, np.int32)
    for sign in (1, -1):
        module.set_global("volume", transpile.Texture(sign * np.arange(27, dtype=np.int16).reshape(3, 3, 3)))
        module.get_function("slice")(1, 4, (out,))
        assert out.tolist() == [21 * sign, 22 * sign, 23 * sign, 23 * sign]


@pytest.mark.parametrize(
    ("texels", "settings", "message"),
    [
        (np.zeros(4), {}, "not float64"),
        (np.zeros(4, np.int32), {"filter": "linear"}, "can be filtered only"),
        (np.zeros(4, np.float32), {"read": "normalized"}, "cannot be read as"),
        (np.zeros((4, 3), np.float32), {"channels": 4}, "the last axis"),
        (np.zeros((6, 2, 3), np.float32), {"layout": "cube"}, "six square faces"),
        (np.zeros((0, 2), np.float32), {}, "needs texels"),
        (np.zeros(4, np.float32), {"address": "repeat"}, "one of wrap, clamp"),
    ],
)
def test_bad_settings_are_named(texels, settings, message):
    with pytest.raises(transpile.InputError, match=message):
        transpile.Texture(texels, **settings)


def test_a_plain_array_is_no_texture(kernels):
    plane, points = transpile.load(kernels, to="cuda").get_function("plane"), np.zeros(4, np.float32)
    for wrong in (np.zeros(256, np.uint8), transpile.Surface(points), 1):
        with pytest.raises(transpile.InputError, match=r"transpile\.Texture"):
            plane(1, 1, (wrong, points, points))


def test_check_guesses_textures_and_finds_a_changed_port(kernels, tmp_path):
    source = write(tmp_path, KERNELS)
    texture = '{ shape = [3, 5, 4], dtype = "uint8", sampling = { channels = 4, read = "normalized" } }'
    write(tmp_path, f'[[launch]]\nkernel = "plane"\nargs.t = {texture}\n', "kernel.launch.toml")
    assert command(source, "--to", "opencl", "-o", tmp_path).returncode == 0
    done = command("check", source, "--to", "opencl")
    assert done.stdout.count("equivalent ") == 4, done.stdout + done.stderr
    port = tmp_path / "kernel.cl"
    port.write_text(port.read_text().replace("+ 0.25f", "+ 0.75f"))
    assert command("check", source, "--to", "opencl", "--against", port, "-k", "mix").stdout.startswith("different")
