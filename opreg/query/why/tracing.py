"""Operators that run, and cannot be traced or compiled."""

import sys

from opreg.keys import names
from opreg.query.why.fields import Message, one_line, parsed
from opreg.query.why.inputs import defs_of, kernels_of
from opreg.query.why.records import Diagnosis, WhyContext
from opreg.schema import parse_printed

_TRACED_KEYS = (names.META, names.COMPOSITE_IMPLICIT, names.AUTOGRAD)
_AROUND_IT = "keep the call out of the compiled code with `torch.compiler.disable`, or try another release"


def data_access(message: Message, known: WhyContext) -> Diagnosis:
    if message.variant == "no storage":
        return Diagnosis(
            "a kernel asked for the data pointer of a tensor that has no plain storage: one that "
            "`torch.func` (vmap, grad, jvp) has wrapped, or a sparse, MKL-DNN or lazy one.",
            "under `torch.func`, call the kernel from a custom operator with `register_vmap`, or from an "
            "`autograd.Function` with `setup_context`; else pass a dense tensor.",
        )
    reader = f"a kernel of {message.operator}" if message.operator else "some code"
    if known.is_pytorchs(message.operator):
        help = f"if no package replaces its kernels, this is a fault of PyTorch's: {_AROUND_IT}."
    elif message.operator:
        help = (
            "tracing runs fakes, Autograd kernels and kernels registered with no key. Register the one that "
            "reads data at its backend, such as CUDA, and give the operator a fake that reads only shapes."
        )
    else:
        help = (
            "hide the kernel launch in a `torch.library.custom_op` with a fake. If it is an operator "
            "already, register it at its backend: tracing runs Autograd kernels, and those registered with "
            "no key."
        )
    return Diagnosis(
        f"{reader} read a tensor's data pointer while being traced, when tensors have no data.",
        help,
        tuple(kernels_of(message, known, *_TRACED_KEYS)),
    )


def returned_alias(message: Message, known: WhyContext) -> Diagnosis:
    name, text = message.operator, message.details.get("schema", "")
    details = (("schema", one_line(text)), *defs_of(message, known))
    schema = parsed(parse_printed, text)
    if known.is_pytorchs(name):
        happened = f"{name} changes or aliases an argument, and PyTorch has no functional form of it."
        return Diagnosis(happened, f"use an operator that returns new tensors, or {_AROUND_IT}.", details)
    if schema and not any(each.is_aliased for each in schema.returns):
        return Diagnosis(
            f"{name} changes an argument, and this functionalization refuses a custom operator that does. "
            "The schema is fine. `torch.compile` takes such an operator, though not in every nested region; "
            "`torch.func.functionalize` and backends such as XLA do not.",
            "call it outside that region or transform, call a variant that returns new tensors, or register "
            f"a kernel at {names.FUNCTIONALIZE}.",
            details,
        )
    return Diagnosis(
        f"the schema of {name} returns an alias of an argument, which tracing cannot make functional.",
        "keep the `!` on what it changes, but do not return that: write `-> ()`, or return only new tensors "
        "with no alias mark. A Python wrapper can return the argument.",
        details,
    )


def undeclared_alias(message: Message, known: WhyContext) -> Diagnosis:
    name = message.operator or message.subject or "the operator"
    argument = message.details.get("argument")
    what = f"its argument {argument}" if argument else "an input, a view of one, or the same tensor twice"
    return Diagnosis(
        f"a kernel of {name} returned {what}, and its schema promises new tensors.",
        "return a `.clone()`. `contiguous`, `to` and `reshape` may give their input back. If it works in "
        "place, name the argument in `mutates_args` and do not return it.",
        tuple(each for each in kernels_of(message, known) if each[0] != "fake"),
    )


def undeclared_mutation(message: Message, known: WhyContext) -> Diagnosis:
    argument = message.details["argument"]
    return Diagnosis(
        f"`opcheck` saw the kernel change its argument {argument}, which the schema does not mark.",
        f"write `Tensor(a!) {argument}` in the schema, or name it in `mutates_args`; or work on a copy.",
    )


def failing_fake(message: Message, known: WhyContext) -> Diagnosis:
    name = message.operator or "an operator"
    details = (("raised", message.details.get("raised")), ("at", message.details.get("at")))
    if known.is_pytorchs(message.operator):
        help = f"check that the same call works without compiling. If it does, {_AROUND_IT}."
        return Diagnosis(f"PyTorch's own {name} failed while it was traced.", help, details)
    return Diagnosis(
        f"the fake of {name}, or the kernel that is traced in its place, raised an error on fake tensors.",
        "if the call fails without compiling too, mend its arguments. Else mend the fake: it may read "
        "shapes, dtypes and devices, but no values, and sizes may be symbolic.",
        (*details, *kernels_of(message, known, *_TRACED_KEYS)),
    )


def wrong_fake(message: Message, known: WhyContext) -> Diagnosis:
    details, name = message.details, message.operator or "an operator"
    if "input" in details:
        return Diagnosis(
            f"in dimension {details['dim']} of {details['input']}, an input of a compiled graph, the "
            f"{message.variant} is {details['real']}, and the graph was compiled for {details['fake']}.",
            "if a custom operator made that tensor in an earlier graph, compare it with its fake by "
            f"`torch.library.opcheck`. Else clear the compiler's cache, {_AROUND_IT}.",
        )
    if message.variant == "opcheck":
        happened = f"the kernel and the fake of {name} give results that differ."
    elif message.variant == "rank":
        happened = f"a result of {name} has another number of dimensions than its fake promised."
    else:
        happened = (
            f"in dimension {details['dim']} of a result of {name}, the real {message.variant} is "
            f"{details['real']}, and the fake promised {details['fake']}."
        )
    if known.is_pytorchs(message.operator):
        help = f"both are PyTorch's own, or its backend's, so report it there. Meanwhile {_AROUND_IT}."
    else:
        help = (
            "make the fake return the kernel's sizes, strides and dtypes; `empty_like` keeps its input's "
            "strides, and `new_empty` is contiguous. `torch.library.opcheck` compares the two."
        )
        if not message.operator:
            help = (
                "the generated code above the failing line shows which operator made the tensor. If it is "
                f"PyTorch's own, or the tensor is an input, {_AROUND_IT}. If it is a custom one, {help}"
            )
    return Diagnosis(happened, help, (("difference", details.get("difference")), *kernels_of(message, known)))


def untraceable_function(message: Message, known: WhyContext) -> Diagnosis:
    name = message.subject or ""
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names or package == "torch":
        owner = "PyTorch" if package == "torch" else "Python"
        return Diagnosis(
            f"`torch.compile` cannot look into {name}, a compiled function of {owner}'s, so the graph "
            "breaks.",
            "call it outside the compiled code, or accept the break by leaving `fullgraph` off.",
        )
    return Diagnosis(
        f"`torch.compile` cannot look into {name}, which is compiled code and no operator, so the graph "
        "breaks there. That costs speed, and is an error with `fullgraph=True` or in export.",
        "if it computes on tensors, make it an operator with a fake: wrap it in "
        "`torch.library.custom_op`, or bind it with TORCH_LIBRARY. Else call it outside the compiled code.",
    )


def auto_functionalized(message: Message, known: WhyContext) -> Diagnosis:
    return Diagnosis(
        "Inductor wrapped a custom operator that changes its arguments, and could not unwrap it again. "
        "Arguments of a dtype that it does not support on the device are one known reason.",
        'see whether the backend "aot_eager" works, and try a newer PyTorch. To do without the wrapper, '
        "have the operator return new tensors and change none.",
    )
