"""Dispatch keys, where the source gives a device type or an attribute in their place."""

import re

from opreg.diagnostics import did_you_mean
from opreg.index.python.imports import ImportedName
from opreg.keys.renaming import KNOWN_NAMES, RENAMEABLE_BACKEND, may_name_a_backend
from opreg.model.conditions import Atom, Guard, else_of
from opreg.model.needs import Need
from opreg.readers.python.core.branches import either
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Either, Unknown, Value, from_parameter
from opreg.readers.python.pytorch import needs
from opreg.source.kinds import Language

_DEVICES = (
    *("CPU", "CUDA", "FPGA", "HIP", "HPU", "IPU", "Lazy", "MAIA", "Meta", "MPS", "MTIA", "VE", "Vulkan"),
    *("XLA", "XPU"),
)
_DEVICE_KEYS = {key.lower(): key for key in _DEVICES} | dict.fromkeys(KNOWN_NAMES, "PrivateUse1")
_RENAMINGS: tuple[tuple[str, Language], ...] = (
    ("rename_privateuse1_backend(", "python"),
    ("register_privateuse1_backend(", "c++"),
)
_PRIVATE_KEY = re.compile(f"({'|'.join(KNOWN_NAMES[1:]).upper()})$")


def spelled(key: str) -> str | None:
    """PyTorch reads the name of a renamed backend in a key as `PrivateUse1`."""
    return _PRIVATE_KEY.sub("PrivateUse1", str(key)) or None


def is_known_device(text: str) -> bool:
    return text in _DEVICE_KEYS


def device_key(interpreter: Interpreter, device: Value) -> Value:
    """The key for a device type, or for None, which means all devices."""
    if device is None:
        return "CompositeExplicitAutograd"
    if not isinstance(device, str):
        return device
    if _may_be_private(device):
        if _renames_private_use(interpreter):
            return RENAMEABLE_BACKEND
        return Unknown(reason=f'"{device}" is not one of PyTorch\'s own device types')
    return _DEVICE_KEYS.get(device, device)


def device_needs(interpreter: Interpreter, device: Value, *, for_autocast: bool = False) -> list[Need]:
    if not isinstance(device, str) or _may_be_private(device):
        return []
    row = KNOWN_NAMES[0] if device in KNOWN_NAMES else device
    if for_autocast:
        message, help = (
            f'this PyTorch has no autocast for "{device}"',
            'every release has it for "cpu" and "cuda"',
        )
        return [
            needs.fact(interpreter, "autocast_keys", row, "invalid-key", message, help, raises="ValueError")
        ]
    help = (
        device not in _DEVICE_KEYS and did_you_mean(device, _DEVICE_KEYS)
    ) or 'use one such as "cpu" or "cuda"'
    return [needs.fact(interpreter, "device_keys", row, "invalid-key", f'"{device}" is no device type', help)]


def _may_be_private(device: str) -> bool:
    return device not in _DEVICE_KEYS and device.islower() and may_name_a_backend(device.upper())


def _renames_private_use(interpreter: Interpreter) -> bool:
    """Only one device type can be added to PyTorch's own, so in such a project that is the one."""
    return any(interpreter.provider.containing(word, language) for word, language in _RENAMINGS)


def is_device(text: Value) -> bool:
    """For one of the `types` of `torch.library.impl`, which also takes keys and "default"."""
    return isinstance(text, str) and text.islower() and text != "default"


def key_or_device_key(interpreter: Interpreter, text: Value) -> Value:
    """What `torch.library.impl` makes of one of its `types`."""
    if text == "default":
        return device_key(interpreter, None)
    return device_key(interpreter, text) if is_device(text) else text


def key_options(interpreter: Interpreter, key: Value) -> Value:
    """A key, worked out. An attribute of an object chosen at run time gives each that a class has for it."""
    if interpreter.computed_key and _is_computed(interpreter, key):
        return interpreter.computed_key
    if isinstance(key, Either):
        return interpreter.each(key, lambda option: key_options(interpreter, option))
    forced = interpreter.force(key)
    if isinstance(forced, ImportedName) and ".DispatchKey." in forced.dotted:
        return forced.dotted.removesuffix(".name").rpartition(".")[2]
    name = forced.last if isinstance(forced, ImportedName) else ""
    name = forced.attribute if isinstance(forced, Unknown) else name
    values = interpreter.provider.class_attribute(name) if name and not from_parameter(forced) else ()
    if not values or not set(values) <= set(_DEVICE_KEYS.values()):
        return forced
    options, earlier = [], list[Guard]()
    for value in values:
        atom = Atom("python", f".{name} == {value!r}")
        guard = Guard(f"if {name} == {value!r}", atom, interpreter.current_call.location)
        options.append(((*earlier, *[guard] * (value != values[-1])), value))
        earlier.append(else_of((guard,)))
    return either(options[::-1])


def _is_computed(interpreter: Interpreter, key: Value) -> bool:
    """Whether only a run would tell it, in any of its options."""
    forced = key if isinstance(key, Either) else interpreter.force(key)
    if isinstance(forced, Either):
        return any(_is_computed(interpreter, option) for _, option in forced.options)
    interpreter.depends_on(forced)
    return isinstance(forced, Unknown) or (
        isinstance(forced, ImportedName) and ".DispatchKey." not in forced.dotted
    )
