"""Calls to observe: PyTorch's own sample inputs, and plain arguments for the operators that those miss."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

from .device import DEVICE, torch

Call = Callable[[], object]

_SAMPLES_MADE = 48
_SAMPLES_RUN = 12
_DTYPES = (torch.float32, torch.int64, torch.complex64, torch.bool)
_PLAIN_VALUES = {"bool": False, "float": 0.5, "number": 1, "str": "none", "Device": DEVICE}


def op_infos() -> list[Any]:
    return list(import_module("torch.testing._internal.common_methods_invocations").op_db)


def sample_calls(info: Any) -> Iterator[Call]:
    """In one dtype: plainly, with a backward pass, with `out=` and in place."""
    dtype = next((each for each in _DTYPES if each in info.supported_dtypes("cpu")), None)
    if dtype is None:
        return
    with_grad = info.supports_autograd and dtype in (torch.float32, torch.complex64)
    samples = list(islice(info.sample_inputs_func(info, DEVICE, dtype, with_grad), _SAMPLES_MADE))
    count = min(len(samples), _SAMPLES_RUN)
    for sample in (samples[index * len(samples) // count] for index in range(count)):
        if with_grad:
            yield partial(_with_backward, partial(_call, info.op, sample))
        plain = sample.transform(lambda each: each.detach().clone() if torch.is_tensor(each) else each)
        results: list[Any] = []
        yield partial(_keeping, results, partial(_call, info.op, plain))
        if info.supports_out and results:
            yield partial(_call, info.op, plain, out=results[0])
        for alias in info.aliases:
            yield partial(_call, alias.op, plain)
        if info.inplace_variant:
            yield partial(_call, info.inplace_variant, plain)


def recurrent_calls() -> Iterator[Call]:
    """PyTorch keeps the samples for these with its modules."""
    nn = torch.nn
    for kind in (nn.RNN, partial(nn.RNN, nonlinearity="relu"), nn.GRU, nn.LSTM):
        yield partial(_with_backward, partial(kind(2, 2).to(DEVICE), torch.ones(2, 2, 2).to(DEVICE)))
    for kind in (nn.RNNCell, nn.GRUCell, nn.LSTMCell):
        yield partial(_with_backward, partial(kind(2, 2).to(DEVICE), torch.ones(2, 2).to(DEVICE)))


def _call(function: Any, sample: Any, **more: Any) -> Any:
    return function(sample.input, *sample.args, **sample.kwargs, **more)


def _keeping(results: list[Any], call: Call) -> None:
    results.append(call())


def _with_backward(call: Call) -> None:
    result: Any = call()
    results = result if isinstance(result, tuple | list) else [result]
    if outputs := [each for each in results if torch.is_tensor(each) and each.requires_grad]:
        torch.autograd.backward(outputs, [torch.ones_like(each) for each in outputs], retain_graph=True)


def plain_calls(name: str) -> Iterator[Call]:
    """Guesses from the schema, of which PyTorch refuses most."""
    packet, _, overload = name.removeprefix("aten::").partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    for dtype, rank, number in (
        *((torch.float32, rank, 1) for rank in (2, 4, 3, 5)),
        *((torch.float32, rank, 0) for rank in (1, 0)),
        (torch.int64, 2, 1),
    ):
        arguments = {
            each.name: _plain_value(each, each.real_type, dtype, rank, number)
            for each in operator._schema.arguments
            if not each.has_default_value() or each.name == "device"
        }
        positional = [
            arguments.pop(each.name) for each in operator._schema.arguments[:1] if each.name == "self"
        ]
        yield partial(operator, *positional, **arguments)


def _plain_value(argument: Any, type: Any, dtype: Any, rank: int, number: int) -> Any:
    if type.kind() == "OptionalType":
        return DEVICE if argument.name == "device" else None
    if type.kind() == "ListType":
        return [
            _plain_value(argument, type.getElementType(), dtype, rank, number) for _ in range(argument.N or 2)
        ]
    if type.kind() == "TensorType":
        is_index = "index" in argument.name or "indices" in argument.name
        return torch.ones([2] * rank, dtype=torch.int64 if is_index else dtype).to(DEVICE)
    return dtype if type.kind() == "ScalarTypeType" else _PLAIN_VALUES.get(str(type), number)
