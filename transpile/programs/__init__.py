"""Building and running whole CUDA programs.

- `building` compiles and links, with the `compilers` of the host and the runtime of `runtime_library`.
- `device_code` ports the kernels that the host code can launch, and `images` packs them for the runtime.
- `hipcc` builds for an AMD GPU instead, with HIP's own runtime. `devices` fits a build to an OpenCL device.
- `standalone` and `layout` write a program as source to keep.
- `toolkit` writes a folder that stands in for CUDA's toolkit.
- `artifacts` caches files. A warm run imports only that.
- `nvcc` is the command that takes nvcc's place.
- `helper` is the process that a program starts, to port instances `on_demand` or to build for the `emulation`.
"""
