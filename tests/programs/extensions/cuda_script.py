"""What scripts do with `cuda` around their extensions. It runs as it is on an NVIDIA GPU."""

import copy
import io

import pytest
import torch
from torch import nn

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

file = io.BytesIO()
torch.save({"weights": moved}, file)
assert b"cuda:0" in file.getvalue()
for place, is_cuda in ((None, True), ("cpu", False), (device, True)):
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
print("done")
