"""Small models of the common kinds. The more of them need a kernel, the sooner a backend should have it."""

from collections.abc import Callable
from typing import Any

from .device import DEVICE, torch

nn, functional, optim = torch.nn, torch.nn.functional, torch.optim


def _floats(*sizes: int) -> Any:
    return torch.randn(sizes).to(DEVICE)


def _labels(*sizes: int) -> Any:
    return torch.randint(4, sizes).to(DEVICE)


def _train(optimizer: Any, loss: Callable[..., Any], *layers: Any, clip: bool = False) -> None:
    model = nn.Sequential(*layers).to(DEVICE)
    optimizer = optimizer(model.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.zero_grad()
        value = loss(model)
        value.backward()
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        value.item()


def regression() -> None:
    layers = nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 1)
    _train(optim.SGD, lambda model: functional.mse_loss(model(_floats(4, 8)), _floats(4, 1)), *layers)


def classifier() -> None:
    def loss(model: Any) -> Any:
        scores, labels = model(_floats(4, 8)), _labels(4)
        (scores.argmax(1) == labels).float().mean().item()
        return functional.cross_entropy(scores, labels)

    _train(optim.Adam, loss, nn.Linear(8, 8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 4))


def residual_network() -> None:
    def loss(model: Any) -> Any:
        x = model[:4](_floats(2, 3, 8, 8))
        return functional.cross_entropy(model[5:](model[4](x) + x), _labels(2))

    stem = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 4)
    _train(optim.SGD, loss, *stem, nn.Conv2d(4, 4, 1), *head)


def u_net() -> None:
    def loss(model: Any) -> Any:
        x = _floats(2, 4, 8, 8)
        return functional.mse_loss(model[5](torch.cat([model[:5](x), x], 1)), x)

    down = nn.Conv2d(4, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.SiLU(), nn.AvgPool2d(2)
    _train(optim.AdamW, loss, *down, nn.Upsample(scale_factor=2), nn.Conv2d(8, 4, 1))


def encoder() -> None:
    def loss(model: Any) -> Any:
        return functional.cross_entropy(model(_labels(2, 5))[:, 0], _labels(2))

    block = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    _train(optim.AdamW, loss, nn.Embedding(4, 8), block, nn.Linear(8, 4), clip=True)


def decoder() -> None:
    def loss(model: Any) -> Any:
        x = model[0](_labels(2, 5))
        x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
        angles = torch.arange(5, device=DEVICE).float()[:, None]
        q, k, v = model[1](x).chunk(3, -1)
        q = q * angles.cos() + torch.cat([-q[..., 4:], q[..., :4]], -1) * angles.sin()
        x = x + functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        scores = model[2](functional.silu(x) * x)
        torch.multinomial(scores[:, -1].detach().topk(2).values.softmax(-1), 1).tolist()
        return functional.cross_entropy(scores.flatten(0, 1), _labels(10))

    _train(optim.AdamW, loss, nn.Embedding(4, 8), nn.Linear(8, 24), nn.Linear(8, 4, bias=False), clip=True)


def recurrent_network() -> None:
    def loss(model: Any) -> Any:
        return functional.cross_entropy(model[2](model[:2](_labels(5, 2))[0][-1]), _labels(2))

    _train(optim.Adam, loss, nn.Embedding(4, 8), nn.LSTM(8, 8), nn.Linear(8, 4), clip=True)


def autoencoder() -> None:
    def loss(model: Any) -> Any:
        x = torch.rand(4, 8, device=DEVICE)
        mean, spread = model[:2](x).chunk(2, 1)
        decoded = model[2:](mean + torch.randn_like(spread) * spread.exp())
        return functional.binary_cross_entropy(decoded, x) + (mean**2 - spread).sum()

    _train(optim.Adam, loss, nn.Linear(8, 8), nn.LeakyReLU(), nn.Linear(4, 8), nn.Sigmoid())


MODELS = (regression, classifier, residual_network, u_net, encoder, decoder, recurrent_network, autoencoder)
