import pytest

from opreg.readers.snapshot.locations import PathTrimmer

FALLBACKS = (
    "Meta: registered at /ci/pytorch/aten/src/ATen/core/MetaFallbackKernel.cpp:23 [backend fallback]\n"
)


@pytest.mark.parametrize(
    ("path", "trimmed"),
    [
        ("/ci/pytorch/build/aten/Register.cpp", "build/aten/Register.cpp"),
        ("/env/lib/site-packages/torch/library.py", "torch/library.py"),
        ("/ci/vision/vision/csrc/ops/nms.cpp", "vision/csrc/ops/nms.cpp"),
        ("/someone/project/csrc/gpu/ops.cu", "csrc/gpu/ops.cu"),
        ("C:\\Users\\someone\\ext\\ops.cpp", "ext/ops.cpp"),
        ("csrc/ops.cpp", "csrc/ops.cpp"),
    ],
)
def test_no_absolute_path_survives(path, trimmed):
    trimmer = PathTrimmer(FALLBACKS, ["/", "/env/lib", "/env/lib/site-packages"], ["vision.ops"])
    assert trimmer.debug(f"registered at {path}:7") == f"registered at {trimmed}:7"
