"""The runtime for Apple's GPUs, against a mock of PyObjC's Metal module. This shows the calls made, and no more."""

import struct
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import numpy as np
import pytest

import transpile
from tests.support import write
from transpile.runtimes import registry
from transpile.runtimes.base import BuildFailed, LaunchFailed, TimedOut, Unavailable
from transpile.runtimes.metal.gpu import list_gpus
from transpile.runtimes.module import Module

KERNEL = """__constant__ int table[2] = {7, 8};
__global__ void k(int* out, int n) {
    extern __shared__ int s[]; s[0] = n; *out = __shfl_sync(~0u, s[0], 0) + table[n];
}"""


def new_buffer(size, _options):
    memory = bytearray(size)
    contents = SimpleNamespace(as_buffer=lambda _: memory)
    return SimpleNamespace(memory=memory, contents=lambda: contents, gpuAddress=lambda: 4096)


@pytest.fixture
def metal():
    api, gpu = Mock(MTLCommandBufferStatusCompleted=4, MTLResourceUsageRead=1, MTLResourceUsageWrite=2), Mock()
    api.MTLCopyAllDevices.return_value, api.MTLSizeMake = [gpu], lambda *extents: extents
    gpu.newBufferWithLength_options_ = new_buffer
    gpu.maxThreadgroupMemoryLength.return_value = 32768
    gpu.newLibraryWithSource_options_error_.return_value = Mock(), "a warning"
    pipeline = Mock(threadExecutionWidth=lambda: 32, maxTotalThreadsPerThreadgroup=lambda: 512)
    pipeline.staticThreadgroupMemoryLength.return_value = 0
    gpu.newComputePipelineStateWithDescriptor_options_reflection_error_.return_value = pipeline, None
    commands = gpu.newCommandQueue().commandBuffer()
    commands.configure_mock(status=lambda: 4, GPUStartTime=lambda: 1.0, GPUEndTime=lambda: 1.25)
    commands.addCompletedHandler_.side_effect = lambda handler: handler(commands)
    return SimpleNamespace(
        pool=MagicMock(),
        api=api,
        gpu=gpu,
        pipeline=pipeline,
        commands=commands,
        encoder=commands.computeCommandEncoder(),
    )


def kernel(metal, folder, text=KERNEL, **options):
    (device,) = list_gpus(metal.api, metal.pool)
    return Module(transpile.port(write(folder, text), to="metal", **options).program, device).get_function("k")


def test_a_launch(metal, tmp_path):
    def bound():
        return {call.args[2]: call.args[0].memory for call in metal.encoder.setBuffer_offset_atIndex_.call_args_list}

    metal.commands.commit.side_effect = lambda: struct.pack_into("i", bound()[0], 0, 42)
    out = np.zeros(1, np.int32)
    assert kernel(metal, tmp_path)((2, 3), 64, (out, 1), shared_mem=20) == 0.25
    assert out[0] == 42
    assert bound()[2][:8] == struct.pack("2i", 7, 8)
    metal.encoder.setBytes_length_atIndex_.assert_called_once_with(struct.pack("i12x", 1), 16, 1)
    metal.encoder.setThreadgroupMemoryLength_atIndex_.assert_called_once_with(32, 0)
    metal.encoder.dispatchThreadgroups_threadsPerThreadgroup_.assert_called_once_with((2, 3, 1), (64, 1, 1))
    options = metal.gpu.newLibraryWithSource_options_error_.call_args.args[1]
    options.setMathMode_.assert_called_once_with(metal.api.MTLMathModeSafe)
    options.setMathFloatingPointFunctions_.assert_called_once_with(metal.api.MTLMathFloatingPointFunctionsPrecise)


def test_an_argument_buffer_holds_addresses(metal, tmp_path):
    text = "__global__ void k(int* a, int* b) { *a = *b; }"
    kernel(metal, tmp_path, text, overlap=True)(1, 32, (np.zeros(1, np.int32),) * 2)
    assert any(
        call.args[0].startswith(struct.pack("Q", 4096))
        for call in metal.encoder.setBytes_length_atIndex_.call_args_list
    )
    assert metal.encoder.useResource_usage_.call_args.args[1] == 3


def test_a_pipeline_is_rebuilt_for_a_larger_block(metal, tmp_path):
    descriptor = metal.api.MTLComputePipelineDescriptor.new()
    asked = descriptor.setMaxTotalThreadsPerThreadgroup_
    metal.pipeline.maxTotalThreadsPerThreadgroup = lambda: asked.call_args.args[0] or 512
    function = kernel(metal, tmp_path)
    asked.assert_not_called()
    for threads in (64, 1000, 64, 1024):
        function(1, threads, (np.zeros(1, np.int32), 1))
    assert [call.args[0] for call in asked.call_args_list] == [0, 1024]
    assert metal.pool().__exit__.call_count == 5


def test_a_launch_that_never_ends(metal, tmp_path):
    metal.commands.addCompletedHandler_.side_effect = None
    with pytest.raises(TimedOut):
        kernel(metal, tmp_path)(1, 32, (np.zeros(1, np.int32), 1), timeout=0.01)


def test_a_null_pointer_is_never_bound_as_a_buffer(metal, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_devices", lambda *_, **__: list(list_gpus(metal.api, metal.pool)))
    source = write(tmp_path, "__global__ void k(int* a, const int* b) { *a = b ? *b : 1; }")
    transpile.load(source, "metal").get_function("k")(1, 1, (np.zeros(1, np.int32), None))
    assert all(call.args[0] for call in metal.encoder.setBuffer_offset_atIndex_.call_args_list)
    assert metal.encoder.setBytes_length_atIndex_.call_args.args[0] == struct.pack("2Q", 4096, 0)


def test_failures(metal, tmp_path):
    function, arguments = kernel(metal, tmp_path), (np.zeros(1, np.int32), 1)
    with pytest.raises(Unavailable, match="allows it 512"):
        function(1, 1024, arguments)
    metal.commands.status = lambda: 5
    metal.commands.error().localizedDescription.return_value = "page fault"
    with pytest.raises(LaunchFailed, match="page fault"):
        function(1, 32, arguments)
    metal.pipeline.threadExecutionWidth = lambda: 64
    with pytest.raises(Unavailable, match="64 wide"):
        function(1, 32, arguments)
    metal.gpu.newLibraryWithSource_options_error_.return_value = (
        None,
        Mock(localizedDescription=lambda: "3:1: error: no"),
    )
    with pytest.raises(BuildFailed, match="3:1: error: no"):
        kernel(metal, tmp_path)
