import torch

lib = torch.library.Library("kept", "FRAGMENT")
lib.define("listed(Tensor x, int left=0, int right=0) -> Tensor")
lib.impl("listed", lambda x, left=1, right=1: x)
