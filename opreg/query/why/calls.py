"""Calls that find their operator, and no kernel, fake or derivative for it."""

import re

from opreg.diagnostics import first_few, listed
from opreg.keys import KeyModel, names
from opreg.keys.renaming import KNOWN_NAMES, as_renamed
from opreg.query.why import causes
from opreg.query.why.causes import Cause
from opreg.query.why.fields import Message, is_shared_place
from opreg.query.why.records import Diagnosis, WhyContext
from opreg.schema import OperatorName

_MOST_KEYS = 6
_MOST_PLACES = 3
_BUILT_WITHOUT = (
    " If its package has one, this copy was built without {key}: install a build that has it. `-r SOURCES` "
    "shows why a kernel of your own is not there."
)
_CONVERSIONS = {"Sparse": "to_dense", "Mkldnn": "to_dense", "Quantized": "dequantize", names.NESTED: "unbind"}


def real_key(key: str, keys: KeyModel) -> str:
    """A backend that renamed PrivateUse1 shows in messages as `npu`, `Sparsenpu` or `Autocastnpu`."""
    renamed = as_renamed(key, keys)
    is_renamed = renamed and (renamed.backend[:1].islower() or renamed.backend.lower() in KNOWN_NAMES)
    return renamed.key if renamed and is_renamed else key


def missing_kernel(message: Message, known: WhyContext) -> Diagnosis:
    keys, name = known.base.keys, message.operator or ""
    key = real_key(message.key or "", keys)
    shown = key if key == message.key else f"{message.key} ({key})"
    present = _backends(message, known)
    if message.variant == "only raises":
        return Diagnosis(
            f"a convolution on a backend outside PyTorch's own reached {name}, whose composite only raises.",
            "that backend must register a kernel for it. Until it does, run convolutions on the CPU.",
        )
    if message.variant:
        return _left_to_a_fallback(message, known, key)
    if key == names.META and known.is_pytorchs(name):
        return _pytorchs_without_fake(name)
    if key in keys.bits and not keys.is_backend(key):
        what = "fallthrough" if key.startswith(names.AUTOCAST_PREFIX) else "fallback"
        return Diagnosis(
            f"the call of {name} passed through {shown}, which has neither a kernel for it nor a fallback.",
            f"register a {what} for the namespace `_` at {key}; else each operator needs a kernel there.",
            cause=causes.of_fallback(known.build, key) if known.build else None,
        )
    return Diagnosis(
        f"{name} was called for {shown}, and has no kernel there." + _what_it_has(message, present, keys),
        _what_to_do(message, known, key, present),
        _places(message, known, present),
        causes.of_load_error(message) or _kernel_cause(known, name, key, f"{key} kernel", present),
    )


def _left_to_a_fallback(message: Message, known: WhyContext, key: str) -> Diagnosis:
    name, setting, cause = message.operator or "", message.details.get("setting"), None
    if known.build and (fallbacks := causes.fallbacks_at(known.build, key)):
        cause = _kernel_cause(known, name, key, f"{key} kernel")
        if not any(each.key == key for each in known.build.inventory.impls_for(OperatorName.split(name))):
            place = causes.place_of(fallbacks[0])
            cause = Cause(
                "fallback", f"the inputs have no kernel for it, so it goes to their fallback at {place}."
            )
    lasting = "A newer version of the backend, or of the operator's package, may have the kernel."
    if message.variant == "falls back":
        happened = f"{name} has no kernel for {message.key}, so the backend's fallback runs it on the CPU."
        return Diagnosis(happened, f"this is only a warning: the copies cost time. {lasting}", cause=cause)
    if message.variant == "falls back in vain":
        return Diagnosis(
            f"{name} has no kernel for {message.key}, and none for the CPU, to which the fallback sent it.",
            f"use another operator, or a setting under which this one is not chosen. {lasting}",
            cause=cause,
        )
    switch = f", or set {setting} before PyTorch is imported to have that done" if setting else ""
    return Diagnosis(
        f"{name} has no kernel for {message.key}, and the backend's fallback refuses it.",
        f"run this operator on the CPU{switch}. {lasting}",
        cause=cause,
    )


def _pytorchs_without_fake(name: str) -> Diagnosis:
    return Diagnosis(
        f"{name} was traced or given meta tensors, which have no data, and PyTorch cannot run it on those.",
        "if a tensor or a model was left on the meta device, give it real data first. If you are "
        "compiling or exporting, keep this call out of the traced code, or try a newer PyTorch.",
    )


def no_tensor_arguments(message: Message, known: WhyContext) -> Diagnosis:
    name, present = message.operator or "the operator", _backends(message, known)
    builtin = known.is_pytorchs(name)
    return Diagnosis(
        f"{name} was called with no tensor that the dispatcher sees, so nothing chose a backend."
        + _what_it_has(message, present, known.base.keys),
        "pass at least one tensor: an empty list is the usual reason."
        if builtin
        else f"if an empty or nested list or None is the reason, pass a tensor. If it never takes one, "
        f"register its kernel at {names.COMPOSITE_EXPLICIT}, or add one at {names.BACKEND_SELECT} that picks "
        "the backend.",
        _places(message, known, present),
        None
        if builtin
        else _hidden_tensors(known, name)
        or _kernel_cause(known, name, names.UNDEFINED, "backend-independent kernel", present),
    )


def _hidden_tensors(known: WhyContext, name: str) -> Cause | None:
    operator = known.build.dispatcher.find(name) if known.build else None
    arguments = operator.schema.arguments if operator and operator.schema else ()
    hiding = [each for each in arguments if each.type.mentions_tensor and not each.type.carries_dispatch_keys]
    if not hiding:
        return None
    return Cause(
        "not-dispatched-on",
        f"its argument {hiding[0].name} is a {hiding[0].type}, and the dispatcher does not look inside "
        "that for tensors.",
        f"pass them as a flat `Tensor[]`, or register the kernel at {names.COMPOSITE_EXPLICIT}.",
    )


def ambiguous_kernel(message: Message, known: WhyContext) -> Diagnosis:
    return Diagnosis(
        f"{message.operator} has a {names.COMPOSITE_IMPLICIT} kernel and one for a backend that shares "
        f"{names.AUTOGRAD_OTHER} with others, so PyTorch cannot tell which is meant.",
        f"register a kernel at {names.AUTOGRAD_OTHER}, or call it in inference mode.",
    )


def no_fake(message: Message, known: WhyContext) -> Diagnosis:
    name, module = message.operator or "", message.details.get("module")
    if known.is_pytorchs(name) and not module:
        return _pytorchs_without_fake(name)
    if module:
        help = f"import {module}, which its def names as the home of its fake."
    else:
        how = (
            "its `register_fake` method"
            if message.variant == "custom_op"
            else "`torch.library.register_fake`"
        )
        help = (
            f"with {how}, add a function that returns empty tensors of the right shapes, dtypes and strides."
        )
    return Diagnosis(
        f"{name} was traced (as by torch.compile or export) or given meta tensors, and has no fake.",
        help,
        cause=_kernel_cause(known, name, names.META, "fake"),
    )


def no_autograd(message: Message, known: WhyContext) -> Diagnosis:
    name = message.operator or ""
    if message.variant == "function":
        return Diagnosis(
            "a backward pass reached a `torch.autograd.Function` that has no `backward` method.",
            "give it one; if no gradient should flow through it, detach its inputs.",
        )
    if known.is_pytorchs(name) and "_backward" in name:
        return Diagnosis(
            f"a second derivative reached {name}, for which PyTorch has no gradient formula.",
            "drop `create_graph=True` if first derivatives are enough. Else use an unfused form of the "
            "operator, such as attention's math backend.",
        )
    if message.variant == "builtin" or known.is_pytorchs(name):
        return Diagnosis(
            f"a backward pass reached {name}, for which PyTorch has no gradient formula.",
            "if no gradient should flow through it, detach its inputs or call it under "
            "`torch.no_grad()`; else use other operators, or try a newer PyTorch.",
        )
    if message.variant == "custom_op":
        happened = f"a backward pass reached {name}, which has no gradient formula."
        help = "add one with its `register_autograd` method; if it needs none, detach its inputs."
    else:
        happened = (
            f"a backward pass reached {name}, which has no Autograd kernel: gradients may be wrong or lost."
        )
        help = (
            "add a formula with `torch.library.register_autograd`; if it has no gradient, register a "
            "fallthrough at Autograd."
        )
    return Diagnosis(happened, help, cause=_kernel_cause(known, name, names.AUTOGRAD, "Autograd kernel"))


def _kernel_cause(
    known: WhyContext, name: str, key: str, noun: str, present: list[str] | None = None
) -> Cause | None:
    return causes.of_kernel(known.build, name, key, noun, present or ()) if known.build else None


def _backends(message: Message, known: WhyContext) -> list[str]:
    """The backends with a kernel of their own. The list alone cannot tell a fake from Meta's fallback."""
    keys = known.base.keys
    filled = [key for key in dict.fromkeys((*message.filled, *message.table)) if keys.is_backend(key)]
    if _has_composite(message, keys):
        return [key for key in filled if key in message.table and message.table[key].label == "kernel"]
    return [
        key
        for key in filled
        if (message.table[key].label == "kernel" if key in message.table else key != names.META)
    ]


def _has_composite(message: Message, keys: KeyModel) -> bool:
    """Whether most backends' slots are filled, which only a composite kernel does."""
    filled = set(message.filled).intersection(keys.data.backends)
    return len(filled) * 2 > keys.backend_count


def _what_it_has(message: Message, present: list[str], keys: KeyModel) -> str:
    """A sentence to append, with its leading space; none if the paste is cut too short to tell."""
    if _has_composite(message, keys):
        return " Its composite kernel does not serve that key."
    if computing := [key for key in present if key != names.META]:
        noun = "kernels" if len(computing) > 1 else "a kernel"
        return f" It has {noun} for {first_few(computing, _MOST_KEYS)}."
    if any(row.label == "autograd kernel" for row in message.table.values()):
        return " It has an Autograd kernel, which inference mode skips, and none for any backend."
    return " No backend has a kernel for it." if message.filled else ""


def _places(message: Message, known: WhyContext, present: list[str]) -> tuple[tuple[str, str], ...]:
    if len(present) > _MOST_PLACES or known.pytorch.has(message.operator or ""):
        return ()
    places = (
        (key, message.table[key].place) for key in present if key in message.table and key != names.META
    )
    return tuple((key, place) for key, place in places if not is_shared_place(place))


def _layouts_on(device: str, present: list[str], keys: KeyModel) -> list[str]:
    return [key.removesuffix(device) for key in present if keys.backend_of(key) == device]


def _what_to_do(message: Message, known: WhyContext, key: str, present: list[str]) -> str:
    keys, builtin = known.base.keys, known.pytorch.find(message.operator or "")
    if builtin and builtin.active_kernel(key):
        version = known.version
        return f"PyTorch {version} has that kernel, so the one that ran was built without {key}, or is older."
    device = keys.backend_of(key) or names.CPU
    conversion = next((method for prefix, method in _CONVERSIONS.items() if key.startswith(prefix)), None)
    devices = [each for each in present if each in keys.data.backends and each != names.META]
    # An operator that is named for a layout makes or needs such tensors.
    if conversion and re.search("sparse|mkldnn|nested", (message.operator or "").partition("::")[2]):
        conversion = None
        devices = []
    has_dense = device in (*devices, *message.filled) or (builtin and builtin.active_kernel(device))
    if conversion and has_dense:
        return f"call `.{conversion}()` on the tensor first, or register a kernel at {key}."
    if builtin and key == device and not devices and (layouts := _layouts_on(device, present, keys)):
        return f"it takes no plain tensors: convert them to {listed(layouts, 'or')} ones first."
    if builtin and device in (names.CPU, names.CUDA) and keys.is_backend(key):
        own = [each for each in (names.CPU, names.CUDA) if each != key and builtin.active_kernel(each)]
        elsewhere = f"run it on {listed(own, 'or')}, or " if own and key == device else ""
        return f"PyTorch {known.version} has none either: {elsewhere}use another operator."
    if builtin:
        elsewhere = (
            f"run it on {listed(devices[:_MOST_PLACES], 'or')}; else " if devices and not conversion else ""
        )
        commands = (
            f" `opreg stub {message.operator} --key {key}` writes the declaration, and "
            f"`opreg coverage --backend {key}` lists all that it lacks."
        ) * keys.is_backend(key)
        return f"{elsewhere}the backend must register a kernel or a fallback at {key}.{commands}"
    if devices and not conversion:
        return (
            f"move the tensors to {listed(devices[:_MOST_PLACES], 'or')}, or register a kernel at {key}."
            + ("" if known.build else _BUILT_WITHOUT.format(key=key))
        )
    return f"register a kernel at {key}, or import the module that does." + (
        "" if known.build else _BUILT_WITHOUT.format(key=key)
    )
