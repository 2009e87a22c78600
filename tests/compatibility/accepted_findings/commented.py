import torch

lib = torch.library.Library("kept", "FRAGMENT")
lib.define("commented(Tensor x, int left=0, int right=0) -> Tensor")
lib.impl("commented", lambda x, left=1, right=1: x)  # opreg: ignore[default-mismatch]
