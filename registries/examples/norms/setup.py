from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="norms",
    packages=["norms"],
    install_requires=["torch==2.13.0"],
    ext_modules=[CUDAExtension("_norms", ["csrc/ops.cpp", "csrc/add_norm.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
