"""Dispatch keys, where the source gives a device type or an attribute in their place."""

import posixpath
import re
from collections import Counter

from opreg.model.conditions import Fact, Guard, else_of
from opreg.readers.python.imports import Name, locate
from opreg.readers.python.machine import Machine, either
from opreg.readers.python.values import Either, Unknown, Value
from opreg.source.text import UnreadableFileError

_DEVICES = (
    "CPU",
    "CUDA",
    "FPGA",
    "HIP",
    "HPU",
    "IPU",
    "Lazy",
    "MAIA",
    "Meta",
    "MPS",
    "MTIA",
    "VE",
    "Vulkan",
    "XLA",
    "XPU",
)
# Out-of-tree backends rename `privateuseone` when they are imported.
_PRIVATE_DEVICES = ("privateuseone", "npu", "mlu", "musa")
_DEVICE_KEYS = {key.lower(): key for key in _DEVICES} | dict.fromkeys(_PRIVATE_DEVICES, "PrivateUse1")
_PRIVATE_KEY = re.compile(f"({'|'.join(_PRIVATE_DEVICES[1:]).upper()})$")


def spelled(key: str) -> str | None:
    """PyTorch reads the name of a renamed backend in a key as `PrivateUse1`."""
    return _PRIVATE_KEY.sub("PrivateUse1", str(key)) or None


def device_key(device: Value) -> Value:
    """The key for a device type, or for None, which means all devices."""
    if device is None:
        return "CompositeExplicitAutograd"
    if not isinstance(device, str):
        return device
    return _DEVICE_KEYS.get(device) or Unknown(reason=f'"{device}" is not one of PyTorch\'s own device types')


def key_or_device_key(text: Value) -> Value:
    """What `torch.library.impl` makes of one of its `types`."""
    if text == "default":
        return device_key(None)
    return device_key(text) if isinstance(text, str) and text.islower() else text


def key_options(machine: Machine, key: Value) -> Value:
    """A key, worked out. An attribute of an object chosen at run time gives each value it can have."""
    if isinstance(key, Either):
        return machine.each(key, lambda option: key_options(machine, option))
    forced = machine.force(key)
    if isinstance(forced, Name) and ".DispatchKey." in forced.dotted:
        return forced.dotted.removesuffix(".name").rpartition(".")[2]
    if not (isinstance(key, Name) and isinstance(forced, Name | Unknown)):
        return forced
    found = locate(key, machine.provider)
    if not found or len(found[1]) != 2:
        return forced
    folder, attribute = posixpath.dirname(found[0]), key.last
    values = machine.provider.shared(
        ("python class attribute", folder, attribute),
        lambda: _class_attribute_values(machine, folder, attribute),
    )
    options, earlier = [], list[Guard]()
    for value in values:
        test = f"{'.'.join(found[1])} == {value!r}"
        guard = Guard(f"if {test}", Fact("python", test), machine.origin.source or machine.location)
        options.append(((*earlier, *[guard] * (value != values[-1])), value))
        earlier.append(else_of((guard,)))
    return either(options[::-1]) if options else forced


def _class_attribute_values(machine: Machine, folder: str, attribute: str) -> list[str]:
    """The strings that the classes of one package give to an attribute, the likeliest first."""
    assignment = re.compile(rf"\n(?:    |\t){re.escape(attribute)}(?:: *str)? *= *[\"'](\w+)[\"']")
    counts: Counter[str] = Counter()
    for path in machine.provider.containing(attribute, "python"):
        if posixpath.dirname(path) == folder:
            try:
                counts.update(assignment.findall(machine.provider.text(path)))
            except UnreadableFileError:
                return []
    return sorted(counts, key=lambda value: (value != "CUDA", -counts[value], value))
