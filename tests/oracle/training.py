"""`python training.py MODEL [LIBRARY]` trains for two steps: on the CPU, or on the backend in that library.

With a library, it prints the kernels that the backend was asked for.
"""

import sys

import torch
from torch import nn


def mlp():
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4))
    return model, torch.optim.SGD, torch.randn(8, 16)


def convolutional():
    layers = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 4, 3)
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(0.2), nn.Linear(16, 4))
    return model, torch.optim.RMSprop, torch.randn(8, 3, 12, 12)


def transformer():
    block = nn.TransformerEncoderLayer(16, 4, 32, activation="gelu", batch_first=True, norm_first=True)
    model = nn.Sequential(nn.Embedding(10, 16), block, nn.Flatten(), nn.Linear(6 * 16, 4))
    return model, torch.optim.AdamW, torch.randint(10, (8, 6))


def train(name, device):
    model, optimizer, inputs = globals()[name]()
    model, inputs, labels = model.to(device), inputs.to(device), torch.randint(4, (8,)).to(device)
    optimizer = optimizer(model.parameters(), lr=0.001)
    losses = []
    for _ in range(2):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[0] != losses[1] and all(0 < each < 10 for each in losses), losses


if __name__ == "__main__":
    torch.manual_seed(0)
    if len(sys.argv) == 2:
        train(sys.argv[1], "cpu")
    else:
        from bundling.observing.device import DEVICE, Backend

        backend = Backend(sys.argv[2])
        backend.take_over("aten::convolution_overrideable")
        backend.take_over("aten::convolution_backward_overrideable")
        train(sys.argv[1], DEVICE)
        print(*{name for _, name in backend.take_events()})
