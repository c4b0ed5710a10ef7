"""What scripts do with `cuda` around their extensions. It runs as it is on an NVIDIA GPU."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

(torch.ones(2, requires_grad=True) * 2).sum().backward()  # Autograd starts before the device is first used.
assert torch.cuda.is_available()
device = torch.device("cuda")

host = torch.arange(6.0).reshape(2, 3)
moved = host.cuda()
assert moved.is_cuda and not host.is_cuda
assert moved.device == torch.device("cuda", 0) and host.device.type == "cpu"
assert moved.cuda() is moved and moved.to(device) is moved and moved.to(0) is moved
assert repr(moved[0]) == "tensor([0., 1., 2.], device='cuda:0')"
before = moved.cpu()
moved += 1
assert host.tolist() == before.tolist() == [[0, 1, 2], [3, 4, 5]]
with pytest.raises(TypeError):
    moved.numpy()

moved.t()[1:].mul_(10)
assert moved.tolist() == [[1, 20, 30], [4, 50, 60]]
out = torch.empty(0, device=moved.device)
assert torch.cat([moved, moved], out=out) is out and out.shape == (4, 3) and out[3, 2].item() == 60
assert moved[moved > 25].tolist() == [30, 50, 60] and moved[[1], 1:].tolist() == [[50, 60]]
assert torch.empty(0, device="cuda").set_(moved).data_ptr() == moved.data_ptr()
assert torch.zeros_like(moved).is_cuda and moved.new_ones(2).is_cuda and torch.randn(3, device="cuda:0").is_cuda
assert torch.tensor([1j], device=device).conj().cpu().tolist() == [-1j]
assert host.pin_memory().to(device, non_blocking=True).to("cpu", non_blocking=False).equal(host)
assert isinstance(torch.cuda.IntTensor(2, 3), torch.cuda.IntTensor) and host.type(torch.cuda.LongTensor).is_cuda
assert torch.cuda.FloatTensor(moved).equal(moved)
pooled = nn.functional.avg_pool3d(moved.half()[None, None], (1, 2, 1))
assert pooled.dtype == torch.half and pooled.flatten().tolist() == [2.5, 35, 45]
assert nn.DataParallel(nn.Linear(3, 1)).cuda()(host).is_cuda
assert nn.parallel.data_parallel(nn.Linear(3, 1).cuda(), host, [0]).is_cuda

file = io.BytesIO()
torch.save({"weights": moved}, file)
assert b"cuda:0" in file.getvalue()
for place, is_cuda in ((None, True), ("cpu", False), (device, True), (lambda storage, _: storage.cuda(0), True)):
    file.seek(0)
    loaded = torch.load(file, map_location=place)["weights"]
    assert loaded.is_cuda == is_cuda and loaded.tolist() == moved.tolist()


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(2))
        self.attention = nn.TransformerEncoderLayer(9, 3, 8, dropout=0, batch_first=True)
        self.memory = nn.LSTM(9, 5, batch_first=True)

    def forward(self, x):
        return self.memory(self.attention(self.image(x)))[0][:, -1]


def losses(model, place):
    data = torch.linspace(-1, 1, 4 * 64, dtype=torch.double).sin().reshape(4, 1, 8, 8)
    loader = torch.utils.data.DataLoader(list(zip(data, torch.arange(4), strict=True)), batch_size=4)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for x, y in [*loader] * 3:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x.to(place)), y.to(place))
        loss.backward()
        optimizer.step()
        yield loss.item()


torch.manual_seed(1)
model = Model().double()
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
start.record()
with torch.cuda.device(0), torch.cuda.stream(torch.cuda.Stream()):
    on_device = list(losses(copy.deepcopy(copy.deepcopy(model).cuda()), device))
end.record()
torch.cuda.synchronize()
assert start.elapsed_time(end) > 0
assert on_device == pytest.approx(list(losses(model, "cpu")), rel=1e-9)


def autocast_has_cudas_policies():
    x, layer = torch.ones(4, 4, device="cuda"), nn.Linear(4, 4).cuda()
    for context, narrow in (
        (torch.autocast("cuda"), torch.half),
        (torch.cuda.amp.autocast(dtype=torch.bfloat16), torch.bfloat16),
    ):
        with context:
            assert torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") == narrow
            y = layer(x)
            assert y.dtype == (x @ y).dtype == y.relu().dtype == torch.einsum("ij,jk", x, x).dtype == narrow
            assert nn.functional.conv2d(x[None], x[None, None]).dtype == narrow
            assert y.exp().dtype == y.softmax(0).dtype == y.sum().dtype == y.norm().dtype == torch.float
            assert torch.ops.aten.norm.Scalar(y).dtype == torch.ops.aten.norm(y, 1, [0]).dtype == torch.float
            assert y.sum(dtype=narrow).dtype == torch.dot(y[0], y[0]).dtype == narrow
            assert torch.dot(x[0], y[0]).dtype == nn.functional.mse_loss(x, y).dtype == torch.float
            assert (x.double() @ x.double()).dtype == torch.double and x.int().sum().dtype == torch.long
            assert (host @ host.t()).dtype == torch.float
            assert nn.LSTM(4, 2).cuda()(y)[0].dtype == nn.RNN(4, 2).cuda()(x)[0].dtype == torch.half
            assert nn.GRUCell(4, 2).cuda()(x).dtype == narrow
            with torch.autocast("cuda", enabled=False):
                assert layer(x).dtype == torch.float
        assert layer(x).dtype == torch.float and not torch.is_autocast_enabled()


def a_scaler_skips_a_step_that_overflows():
    class Triple(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float)
        def forward(context, x):
            assert x.dtype == torch.float and not torch.is_autocast_enabled()
            return 3 * x

        @staticmethod
        @torch.amp.custom_bwd(device_type="cuda")
        def backward(context, gradient):
            assert gradient.is_cuda
            return 3 * gradient

    weight = torch.ones(1, 1, device="cuda", requires_grad=True)
    optimizer, scaler, steps = torch.optim.Adam([weight], 0.25), torch.amp.GradScaler(), []
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = Triple.apply(weight @ torch.ones_like(weight))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        steps.append((scaler.get_scale(), weight.item()))
    assert steps == [(32768, 1), (16384, 1), (16384, pytest.approx(0.75))]


def the_device_has_its_own_random_numbers():
    torch.manual_seed(3)
    on_host = torch.rand(8)
    torch.manual_seed(3)
    first = torch.rand(8, device="cuda")
    nn.functional.dropout(first)
    assert torch.rand(8).equal(on_host) and not first.cpu().equal(on_host)
    torch.cuda.manual_seed(3)
    assert torch.cuda.initial_seed() == torch.cuda.default_generators[0].initial_seed() == 3
    state = torch.cuda.get_rng_state()
    with torch.random.fork_rng():
        assert torch.rand(8, device="cuda").equal(first)
    assert torch.rand(8, device="cuda").equal(first)
    torch.cuda.set_rng_state(state)
    assert torch.rand(8, device="cuda").equal(first)
    generator = torch.Generator("cuda")
    assert isinstance(generator, torch.Generator) and isinstance(torch.default_generator, torch.Generator)
    assert torch.rand(8, device="cuda", generator=generator.manual_seed(3)).equal(first)


def cuda_means_the_same_in_threads_hooks_and_operators():
    def block(x):
        assert x.is_cuda and torch.is_autocast_enabled()
        return nn.functional.dropout(x @ torch.eye(4, device="cuda")).square()

    def work():
        x, seen = torch.ones(4, 4, device="cuda", requires_grad=True), []
        x.register_hook(lambda gradient: seen.append(gradient.device.type))
        with torch.autocast("cuda"):
            y = checkpoint(block, x, use_reentrant=False)
        y.sum().backward()
        return seen == ["cuda"] and x.grad.equal(2 * y.float())

    assert work() and ThreadPoolExecutor().submit(work).result()
    (batch,) = torch.utils.data.DataLoader(host, batch_size=2, pin_memory=True)
    assert batch.equal(host)

    @torch.library.custom_op("script::twice", mutates_args=(), device_types="cuda")
    def twice(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return 2 * x

    assert twice(host.cuda()).cpu().equal(2 * host)
    twice.register_autocast("cuda", torch.half)
    with torch.autocast("cuda"):
        assert twice(host.cuda()).dtype == torch.half


def torchscript_sees_cuda():
    @torch.jit.script
    class Half:
        def __init__(self, x):
            self.value = nn.functional.relu(x) / 2

    @torch.jit.script
    def where(x):
        return x.is_cuda, x.device.type, x.cpu().cuda()

    class Layer(torch.jit.ScriptModule):
        @torch.jit.script_method
        def halve(self, x):
            return Half(x).value

        @torch.jit.script_method
        def forward(self, x):
            return self.halve(x) if x.is_cuda else x

    assert where(moved)[:2] == (True, "cuda") and Layer()(moved).equal(moved / 2)
    torch.jit.save(torch.jit.script(nn.Linear(3, 1)), file := io.BytesIO())
    assert torch.jit.load(io.BytesIO(file.getvalue()), map_location="cuda")(moved).is_cuda


SCRIPTED = """
def forward(self, x):
    if x.is_cuda:
        x = x + torch.ones(3, device="cuda") + torch.ones(3).cuda() + torch.ones(3, device=torch.device(x.device.type))
    return x, x.device.type
"""


def a_saved_module_sees_cuda():
    (module := torch.jit.ScriptModule()).define(SCRIPTED)
    torch.jit.save(torch.jit._script.script(nn.Sequential(module)), file := io.BytesIO())
    torch.jit.save(module, alone := io.BytesIO())
    for saved in (file, alone):
        loaded = torch.jit.load(io.BytesIO(saved.getvalue()))
        result, place = loaded(moved)
        assert result.is_cuda and result.equal(moved + 1 + 1 + 1) and place == "cuda" and loaded(host)[1] == "cpu"


def operators_refuse_two_devices():
    x, index, functional = torch.ones(2, 2), torch.zeros(2, 2, dtype=torch.long), nn.functional
    y = x.cuda()
    mixed_calls = (
        *(lambda: x + y, lambda: y.clone().mul_(x), lambda: torch.where(x > 0, y, y), lambda: y.equal(x)),
        *(lambda: y @ x, lambda: y @ x[0], lambda: y[0] @ x[0], lambda: y[None] @ x[None], lambda: y[0].addmv(y, x[0])),
        *(lambda: y.baddbmm(y[None], x[None]), lambda: nn.Linear(2, 2)(y), lambda: nn.Conv1d(2, 2, 1)(y)),
        *(lambda: nn.BatchNorm1d(2)(y), lambda: nn.LayerNorm(2)(y), lambda: nn.Embedding(2, 2)(index.cuda())),
        *(lambda: y.gather(0, index), lambda: y.scatter(0, index, y), lambda: y.scatter_add(0, index, y)),
        *(lambda: torch.cat((y, x)), lambda: functional.mse_loss(y, x), lambda: functional.nll_loss(y, index[0])),
    )
    for number, mixed in enumerate(mixed_calls):
        try:
            mixed()
        except RuntimeError:
            continue
        raise AssertionError(number)
    assert (y + x[0, 0]).is_cuda and y[index].is_cuda and y[x > 0].is_cuda and y.clone().copy_(x).is_cuda
    assert torch.where(y > 0, y, x[0, 0]).is_cuda and y.masked_fill(y > 0, x[0, 0]).is_cuda


def moving_a_module_keeps_its_parameters():
    model = nn.Sequential(nn.Embedding(4, 2), nn.Linear(2, 4, bias=False))
    model[1].weight = weight = model[0].weight
    optimizer, before = torch.optim.SGD(model.parameters(), 0.1), weight.detach().clone()
    model.cuda().cpu().cuda()
    assert model[0].weight is model[1].weight is weight and weight.is_cuda
    model(torch.arange(4).cuda()).sum().backward()
    optimizer.step()
    assert not weight.cpu().equal(before)
    weight.data = before
    assert not weight.is_cuda


def storages_and_streams_behave():
    x = torch.ones(4, device="cuda")
    torch.cuda.FloatTensor(x).add_(1)
    x.untyped_storage().resize_(64)
    assert x.tolist() == [2] * 4 and x.type(torch.cuda.HalfTensor, True).dtype == torch.half
    x.untyped_storage().resize_(0)
    assert torch.cuda.current_stream() == torch.cuda.default_stream() != torch.cuda.Stream()
    seed = (generator := torch.Generator("cuda")).seed()
    first = torch.rand(4, device="cuda", generator=generator)
    assert torch.rand(4, device="cuda", generator=generator.manual_seed(seed)).equal(first)


def cuda_can_be_the_default():
    with torch.device("cuda"):
        assert torch.ones(2).is_cuda
    torch.set_default_device("cuda")
    assert nn.Linear(2, 2).weight.is_cuda and torch.get_default_device().type == "cuda"
    torch.set_default_device(None)
    torch.set_default_tensor_type("torch.cuda.DoubleTensor")
    assert torch.ones(2).type() == "torch.cuda.DoubleTensor"
    assert torch.Tensor([1, 2]).is_cuda and nn.Parameter(torch.Tensor(2)).is_cuda
    torch.set_default_tensor_type(torch.FloatTensor)
    assert not torch.Tensor([1, 2]).is_cuda
    assert torch.ones(2).type() == "torch.FloatTensor" and host.type("torch.cuda.IntTensor").is_cuda


def the_device_describes_itself():
    properties = torch.cuda.get_device_properties(0)
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability() and properties.total_memory > 0
    assert int(torch.version.cuda.split(".")[0]) >= 12
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with torch.cuda.nvtx.range("a megabyte"):
        torch.empty(1 << 20, dtype=torch.uint8, device="cuda").record_stream(torch.cuda.current_stream())
    assert torch.cuda.max_memory_allocated() - before == 1 << 20 and torch.cuda.memory_allocated() == before
    assert torch.cuda.memory_stats()["allocated_bytes.all.current"] == before and torch.cuda.memory_summary()


autocast_has_cudas_policies()
a_scaler_skips_a_step_that_overflows()
the_device_has_its_own_random_numbers()
cuda_means_the_same_in_threads_hooks_and_operators()
torchscript_sees_cuda()
a_saved_module_sees_cuda()
operators_refuse_two_devices()
moving_a_module_keeps_its_parameters()
storages_and_streams_behave()
cuda_can_be_the_default()
the_device_describes_itself()
print("done")
