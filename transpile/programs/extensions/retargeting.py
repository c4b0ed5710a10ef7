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
    "torch/csrc/stable/device_struct.h": "type_",
    "torch/csrc/stable/tensor_struct.h": "::transpile::pytorch::device_type_of(get())",
}
"""PyTorch's classes that have an `is_cuda`, and how each knows its device."""
_TENSOR = "ATen/core/TensorBase.h"
_CUDA_METHOD = "ATen/core/TensorBody.h"
"""It defines `Tensor::cuda`, and is the one header of PyTorch's in which CUDA gets its new meaning."""
_REWRITES = {
    _TENSOR: {
        rb"(?<=return )this->unsafeGetTensorImpl\(\)->(?:mutable_)?data\(\)(?=;)": (
            "::transpile::pytorch::address_of(*this, {})"
        ),
        # The CPU's index is -1, which `cudaSetDevice` refuses.
        rb"(?<=return )impl_->get_device\(\)(?=;)": "is_cuda() ? 0 : {}",
    },
    "ATen/autocast_mode.h": {rb"(?<=device_type = c10::DeviceType::)CUDA\b": "{device}"},
    "ATen/Context.h": {rb"(?<=\sBackend::)CUDA(?=, s\))": "{device}"},
    "torch/csrc/utils/pybind.h": {
        rb"reinterpret_cast<THPDevice\*>\(obj\)->device": "::transpile::pytorch::from_script({})",
        rb"(?<=THPDevice_New\()src": "::transpile::pytorch::to_script({})",
    },
    "ATen/ops/from_blob.h": {rb"(?<=for_blob\()data(?=,)": "::transpile::pytorch::as_blob({})"},
}
"""By header, what takes the place of each pattern."""
_IS_CUDA = re.compile(rb"(bool )?\bis_cuda\b(?=\(\))")
_TYPED_DATA = re.compile(rb"(?<=[T>]\* )(const_|mutable_|)data_ptr\(\) const;")
_STRING_OR_CUDA = re.compile(rb'"(?:\\.|[^"\\\n])*"|\b(k|Autograd|Autocast|)CUDA\b|\bAutocast\b')
_MENTION = re.compile(rb'CUDA|Autocast|"cuda')
_GAP = rb"(?:\s|^#.*$)*"
"""Line markers stand between the tokens of a system header's macro and those of its arguments."""
_QUALIFIERS = re.compile(rb"(\busing\s+)?((?:::%b)?(?:\b(\w+)%b::%b)*)\Z" % (_GAP, _GAP, _GAP), re.MULTILINE)
_BEFORE_KEY = re.compile(rb"&\s*%b\bSTABLE_TORCH_LIBRARY_IMPL_init_[^;]*\Z" % _GAP, re.MULTILINE)
_BEFORE_DEVICE_NAME = re.compile(rb"(?:\b(?:to|device)|\bDevice(?:\s+\w+)?)\s*[({]\s*\Z")
_DEVICE_TYPE = re.compile(rb"\bDevice(?:%b::%b)?Type%b::%b\Z" % ((_GAP,) * 4), re.MULTILINE)
_COMPARISON = re.compile(rb"[=!]=%b\Z" % _GAP, re.MULTILINE)
_NAMESPACES = (None, b"at", b"c10", b"torch", b"headeronly")
_LOOK_BACK = 2000


def retargeted(text: bytes, torch_headers: Path, device: TensorDevice) -> bytes:
    edits: list[Edit] = []
    for region in regions_of(text):
        header = region.file.removeprefix(f"{torch_headers}/")
        # The operators' headers are most of the text.
        if header in _REWRITES or (header != region.file and not header.startswith("ATen/ops/")):
            edits += _in_pytorch(text, region, header, device)
        if header in (region.file, _CUDA_METHOD) and _MENTION.search(text, region.start, region.end):
            edits += _cuda_names(text, region, device)
    tensor = torch_headers / _TENSOR
    if f'"{tensor}"'.encode() in text and not all(
        any(mark in edit.text for edit in edits) for mark in ("address_of", "require_type")
    ):
        reject("E1301", Span(str(tensor)), "this PyTorch defines `data_ptr` in a way that transpile does not know")
    return spliced(text, edits)


def _in_pytorch(text: bytes, region: Region, header: str, device: TensorDevice) -> Iterator[Edit]:
    """PyTorch's own inline code keeps the old meaning of `is_cuda`, under another name."""
    for found in _IS_CUDA.finditer(text, region.start, region.end):
        ours = ""
        if found[1] and header in _DEVICE_OF:
            ours = f"bool is_cuda() const {{ return ::transpile::pytorch::counts_as_cuda({_DEVICE_OF[header]}); }} "
        yield Edit(*found.span(), f"{ours}{'bool ' if found[1] else ''}is_nvidia")
    for pattern, form in _REWRITES.get(header, {}).items():
        for found in re.compile(pattern).finditer(text, region.start, region.end):
            yield Edit(*found.span(), form.format(found[0].decode(), device=device))
    if header != _TENSOR:
        return
    # The typed forms are compiled into PyTorch's library. They get definitions here, over the untyped ones.
    for found in _TYPED_DATA.finditer(text, region.start, region.end):
        check = "::transpile::pytorch::require_type(*this, int(::c10::CppTypeToScalarType<std::remove_cv_t<T>>::value))"
        untyped = "const_data_ptr()" if found[1] == b"const_" else "mutable_data_ptr()"
        yield Edit(found.end() - 1, found.end(), f" {{ {check}; return (T*){untyped}; }}")


def _cuda_names(text: bytes, region: Region, device: TensorDevice) -> Iterator[Edit]:
    call = f"::transpile::pytorch::cuda_device(::c10::DeviceType::{device})"
    any_cuda = f"(::transpile::pytorch::AnyCuda{{::c10::DeviceType::{device}}})"
    for found in _STRING_OR_CUDA.finditer(text, region.start, region.end):
        behind = text, found.start() - _LOOK_BACK, found.start()
        if found[0] in (b'"cuda"', b'"cuda:0"') and _BEFORE_DEVICE_NAME.search(*behind):
            yield Edit(*found.span(), f"::c10::Device({call})")
        if found[0] == b'"CUDA"' and _BEFORE_KEY.search(*behind):
            yield Edit(*found.span(), f'"{device}"')
        prefix = b"Autocast" if found[0] == b"Autocast" else found[1]  # That is the older name of AutocastCUDA.
        if prefix is None or not (before := _QUALIFIERS.search(*behind)) or before[1]:
            continue
        if before[3] in (b"DispatchKey", b"Backend"):
            yield Edit(found.start() + len(prefix), found.end(), device)
        elif (not prefix and _DEVICE_TYPE.search(before[2])) or (prefix == b"k" and before[3] in _NAMESPACES):
            lines = re.sub(rb"(?m)^[^#\n].*", b"", before[2]).decode(errors="surrogateescape")
            is_compared = _COMPARISON.search(text, before.start() - _LOOK_BACK, before.start())
            yield Edit(before.start(), found.end(), f"{lines} {any_cuda if is_compared else call}")
