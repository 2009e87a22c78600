"""What `torch.library` offers, takes and registers, by experiment."""

from __future__ import annotations

import inspect
import itertools
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from .programs import PRELUDE, PROGRAMS
from .trying import NAMESPACE

_MODULES = (
    "torch.library",
    "torch._library",
    "torch._library.custom_ops",
    "torch._library.infer_schema",
    "torch._library.triton",
)
_CLASSES = ("Library", "CustomOpDef")
_TYPES = (
    *("Tensor", "int", "float", "bool", "str", "complex", "bytes", "Any", "Number", "dtype", "device"),
    *("layout", "memory_format", "Generator", "Size", "SymInt", "SymFloat", "SymBool", "Stream"),
    *("GroupName", "ProcessGroup", "Enum"),
)
_LISTS = ("List", "list", "Sequence", "abc.Sequence")
_LIST_SHAPES = ("L[X]", "Optional[L[X]]", "L[Optional[X]]", "Optional[L[Optional[X]]]", "L[L[X]]")
_SHAPES = (
    *("X", "Optional[X]", "Tuple[X, ...]", "tuple[X, ...]"),
    *(shape.replace("L", name) for name in _LISTS for shape in _LIST_SHAPES),
)
_TUPLES = ("Tuple[()]", "Tuple[Tensor]", "Tuple[Tensor, Tensor]", "tuple[Tensor]", "tuple[Tensor, Tensor]")
_DEFAULTS = {
    "None": ("Optional[int]", "None"),
    "int": ("int", "1"),
    "float": ("float", "1.5"),
    "infinity": ("float", "float('inf')"),
    "bool": ("bool", "True"),
    "str": ("str", "'a'"),
    "dtype": ("dtype", "torch.float16"),
    "device": ("device", "device('cpu')"),
    "list": ("List[int]", "[1, 2]"),
    "tuple": ("Sequence[int]", "(1, 2)"),
}
_CUSTOM_OPS = {
    "functional": "custom('(Tensor x) -> Tensor')",
    "mutating": "custom('(Tensor(a!) x) -> ()', ['x'])",
    "view": "custom('(Tensor(a) x) -> Tensor(a)')",
    "factory": "custom(FACTORY)",
    "factory-for-cpu": "custom(FACTORY, device_types='cpu')",
    "tagged": "custom('(Tensor x) -> Tensor', tags=[Tag.pointwise])",
}


def measure(torch: Any) -> dict[str, Any]:
    lab = _Laboratory()
    annotations = [shape.replace("X", name) for name in _TYPES for shape in _SHAPES]
    logging.disable()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        devices = _present(
            (name, lab.run(f"C._dispatch_key_for_device({name!r})")) for name in _devices(torch)
        )
        return {
            "functions": dict(_functions(torch)),
            "parameters": _present(
                (text, lab.inferred(f"x: {text}", "None", r"\((.*) x")) for text in annotations
            ),
            "returns": _present(
                (text, lab.inferred("x: Tensor", text, r" -> (.*)"))
                for text in ["None", *annotations, *_TUPLES]
            ),
            "defaults": _present(
                (kind, lab.inferred(f"x: {annotation} = {value}", "None", r" x=(.*)\) ->"))
                for kind, (annotation, value) in _DEFAULTS.items()
            ),
            "string_names": _string_names(lab),
            "custom_ops": _present(
                (kind, _registered(torch, lab.run(text))) for kind, text in _CUSTOM_OPS.items()
            ),
            "device_keys": devices,
            "autocast_keys": _present((name, _autocast_key(torch, lab, name)) for name in devices),
            "refused": {name: lab.run(program, True) is None for name, program in PROGRAMS.items()},
        }


class _Laboratory:
    """Runs snippets, each with an operator name of its own."""

    def __init__(self) -> None:
        self._serial = itertools.count()
        self.scope: dict[str, Any] = {"NS": NAMESPACE, "__name__": __name__}
        _execute(PRELUDE, "exec", self.scope)

    def run(self, text: str, is_program: bool = False) -> Any:
        """An expression's value, or True for a program. None if it raises."""
        name = f"p{next(self._serial)}"
        self.scope.update(NAME=name, OP=f"{NAMESPACE}::{name}")
        try:
            return _execute(text, "exec" if is_program else "eval", self.scope) or is_program
        except Exception:
            return None

    def inferred(self, parameters: str, result: str, part: str) -> str | None:
        """A part of the schema that `custom_op` gives such a function, if it takes it."""
        if not self.run(f"def f({parameters}) -> {result}: pass\nop = inferred(f)", True):
            return None
        return str(re.findall(part, self.scope["op"]._schema)[0])


def _execute(text: str, mode: str, scope: dict[str, Any]) -> Any:
    # Inheriting this file's `from __future__` would turn every annotation into a string.
    return eval(compile(text, "<probe>", mode, dont_inherit=True), scope)


def _present(pairs: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in pairs if value}


def _functions(torch: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    owners = {name: sys.modules[name] for name in _MODULES if name in sys.modules}
    owners.update((f"torch.library.{name}", getattr(torch.library, name)) for name in _CLASSES)
    for prefix, owner in owners.items():
        for name, value in sorted(vars(owner).items()):
            is_function = inspect.isfunction(value) or name in _CLASSES
            if is_function and name != "_" and "__" not in name and value.__module__.startswith("torch"):
                parameters = list(inspect.signature(value).parameters.values())
                yield f"{prefix}.{name}", _signature(parameters[inspect.isclass(owner) :])


def _signature(parameters: list[inspect.Parameter]) -> dict[str, Any]:
    kind = inspect.Parameter
    named = [each for each in parameters if each.kind not in (kind.VAR_POSITIONAL, kind.VAR_KEYWORD)]
    return {
        "positional": [each.name for each in named if each.kind != kind.KEYWORD_ONLY],
        "keywords": [each.name for each in named if each.kind != kind.POSITIONAL_ONLY],
        "defaults": {each.name: repr(each.default) for each in named if each.default is not kind.empty},
        "variadic": len(named) < len(parameters),
    }


def _string_names(lab: _Laboratory) -> dict[str, str]:
    """The names that a string annotation may use though the function's module does not have them."""
    samples = {
        **{name: name for name in ("Tensor", "device", "dtype")},
        **{name: f"{name}[int]" for name in ("Optional", "List", "Sequence", "Union")},
        "torch": "torch.Tensor",
        "types": "types.Number",
        "typing": "typing.List[int]",
        "collections": "collections.abc.Sequence[int]",
    }
    function = "def f(x: {!r}) -> None: pass"
    return {
        name: text
        for name, text in samples.items()
        if lab.run(f"own = {{}}\nexec({function.format(text)!r}, own)\ninferred(own['f'])", True)
    }


def _devices(torch: Any) -> list[str]:
    """The names worth trying: all other device types are named after their key."""
    keys = re.findall(r"\w+", str(torch._C._dispatch_keyset_full()))
    return sorted({"privateuseone", *map(str.lower, keys)})


def _keys(torch: Any, op: Any) -> list[str]:
    dump = torch._C._dispatch_dump(op._qualname)
    return re.findall(r"^([A-Z]\w+)(?:\[alias\])?(?: \(inactive\))?: ", dump, re.MULTILINE)


def _registered(torch: Any, op: Any) -> dict[str, list[str]] | None:
    return op and {"keys": _keys(torch, op), "tags": [tag.name for tag in op._opoverload.tags]}


def _autocast_key(torch: Any, lab: _Laboratory, device: str) -> str | None:
    if not lab.run(f"op = custom()\nop.register_autocast({device!r}, torch.float16)", True):
        return None
    return next((key for key in _keys(torch, lab.scope["op"]) if key.startswith("Autocast")), None)
