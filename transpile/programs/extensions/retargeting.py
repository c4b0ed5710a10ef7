"""Edits an extension's preprocessed host code, so that what it calls CUDA is the device that its tensors are on."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import Span, reject
from transpile.core.splicing import Edit, spliced
from transpile.host.texts import Region, regions_of

TensorDevice = Literal["PrivateUse1", "MPS"]
"""As PyTorch's C++ names it. The first is templates/torch/device.cpp."""

_DEVICE_OF = {
    "c10/core/Device.h": "type_",
    "c10/core/TensorImpl.h": "device_type()",
    "ATen/core/TensorBase.h": "device().type()",
    "ATen/core/DeprecatedTypeProperties.h": "device_type()",
}
"""PyTorch's classes that have an `is_cuda`, and how each knows its device."""
_TENSOR = "ATen/core/TensorBase.h"
_CUDA_METHOD = "ATen/core/TensorBody.h"
"""It defines `Tensor::cuda`, and is the one header of PyTorch's in which CUDA gets its new meaning."""
_IS_CUDA = re.compile(rb"(bool )?\bis_cuda\b(?=\(\))")
_UNTYPED_DATA = re.compile(rb"(?<=return )this->unsafeGetTensorImpl\(\)->(?:mutable_)?data\(\)(?=;)")
_TYPED_DATA = re.compile(rb"(?<=[T>]\* )(const_|mutable_|)data_ptr\(\) const;")
_STRING_OR_CUDA = re.compile(rb'"(?:\\.|[^"\\\n])*"|\b(k|Autograd|Autocast|)CUDA\b')
_GAP = rb"(?:\s|^#.*$)*"
"""Line markers stand between the tokens of a system header's macro and those of its arguments."""
_QUALIFIERS = re.compile(rb"(\busing\s+)?((?:::%b)?(?:\b(\w+)%b::%b)*)\Z" % (_GAP, _GAP, _GAP), re.MULTILINE)
_LONGEST_QUALIFIERS = 2000


def retargeted(text: bytes, torch_headers: Path, device: TensorDevice) -> bytes:
    edits: list[Edit] = []
    for region in regions_of(text):
        header = region.file.removeprefix(f"{torch_headers}/")
        if header != region.file:
            edits += _in_pytorch(text, region, header)
        if header in (region.file, _CUDA_METHOD) and text.find(b"CUDA", region.start, region.end) >= 0:
            edits += _cuda_names(text, region, device)
    tensor = torch_headers / _TENSOR
    if f'"{tensor}"'.encode() in text and not all(
        any(mark in edit.text for edit in edits) for mark in ("address_of", "require_type")
    ):
        reject("E1301", Span(str(tensor)), "this PyTorch defines `data_ptr` in a way that transpile does not know")
    return spliced(text, edits)


def _in_pytorch(text: bytes, region: Region, header: str) -> Iterator[Edit]:
    """PyTorch's own inline code keeps the old meaning of `is_cuda`, under another name."""
    for found in _IS_CUDA.finditer(text, region.start, region.end):
        ours = ""
        if found[1] and header in _DEVICE_OF:
            ours = f"bool is_cuda() const {{ return {_DEVICE_OF[header]} == ::transpile::pytorch::device_in_use(); }} "
        yield Edit(*found.span(), f"{ours}{'bool ' if found[1] else ''}is_nvidia")
    if header != _TENSOR:
        return
    for found in _UNTYPED_DATA.finditer(text, region.start, region.end):
        yield Edit(*found.span(), f"::transpile::pytorch::address_of(*this, {found[0].decode()})")
    # The typed forms are compiled into PyTorch's library. They get definitions here, over the untyped ones.
    for found in _TYPED_DATA.finditer(text, region.start, region.end):
        check = "::transpile::pytorch::require_type(*this, int(::c10::CppTypeToScalarType<std::remove_cv_t<T>>::value))"
        untyped = "const_data_ptr()" if found[1] == b"const_" else "mutable_data_ptr()"
        yield Edit(found.end() - 1, found.end(), f" {{ {check}; return (T*){untyped}; }}")


def _cuda_names(text: bytes, region: Region, device: TensorDevice) -> Iterator[Edit]:
    for found in _STRING_OR_CUDA.finditer(text, region.start, region.end):
        prefix = found[1]
        before = prefix is not None and _QUALIFIERS.search(text, found.start() - _LONGEST_QUALIFIERS, found.start())
        if not before or before[1]:
            continue
        if before[3] in (b"DispatchKey", b"Backend"):
            yield Edit(found.end(1), found.end(), device)
        elif (prefix, before[3]) in ((b"", b"DeviceType"), *((b"k", name) for name in (None, b"at", b"c10", b"torch"))):
            lines = re.sub(rb"(?m)^[^#\n].*", b"", before[2]).decode(errors="surrogateescape")
            call = f"::transpile::pytorch::cuda_device(::c10::DeviceType::{device})"
            yield Edit(before.start(), found.end(), f"{lines} {call}")
