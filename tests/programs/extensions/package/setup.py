import torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension

assert torch.cuda.is_available() and CUDA_HOME
setup(
    name="probe",
    ext_modules=[
        CUDAExtension("probe", ["probe.cu"], define_macros=[("STEP", "3")], extra_compile_args={"nvcc": ["-O2"]})
    ],
    cmdclass={"build_ext": BuildExtension},
)
