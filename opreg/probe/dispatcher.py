"""The dispatcher's state, its keys, and the rules in which releases differ."""

from __future__ import annotations

import inspect
import itertools
import re
import warnings
from typing import Any

from .trying import NAMESPACE, attempt, load, succeeds

COMPOSITE = "CompositeImplicitAutograd"
EXPLICIT = "CompositeExplicitAutograd"


class DispatcherProbe:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.C = torch._C
        self.serial = itertools.count()
        self.slots = self.names_in(self.C._dispatch_keyset_full())
        self.key: dict[str, Any] = {}
        for key in map(self.C.DispatchKey, range(1, 256)):
            name = self.C._dispatch_key_name(key)
            if not name.endswith(("Undefined", "Unknown")) and "UNKNOWN" not in name:
                self.key[name] = key
        self.aliases = [name for name, key in self.key.items() if self.C._dispatch_is_alias_key(key)]

    def names_in(self, keyset: Any) -> list[str]:
        return re.findall(r"\w+", str(keyset))[1:]

    def library(self, kind: str = "FRAGMENT", namespace: str = NAMESPACE) -> Any:
        return self.C._dispatch_library(kind, namespace, "")

    def scratch_operator(self, signature: str = "() -> str") -> tuple[Any, str]:
        """A fresh operator, which lives as long as the library that is returned with it."""
        library, name = self.library(), f"{NAMESPACE}::f{next(self.serial)}"
        library.define(name + signature)
        return library, name

    def add_kernel(self, library: Any, name: str, key: str) -> None:
        library.impl(name, self.key[key], lambda: key)

    # The state of the dispatcher

    def state(self) -> dict[str, Any]:
        names = sorted(self.C._dispatch_get_all_op_names())
        namespaces = sorted({name.partition("::")[0] for name in names})
        operators = {name: self.operator(name) for name in names}
        library, blank = self.scratch_operator()
        fallbacks = self.C._dispatch_dump_table(blank)
        library.reset()
        return {
            "operators": operators,
            "fallbacks": fallbacks,
            "owners": {namespace: owner for namespace in namespaces if (owner := self.owner(namespace))},
            "classes": self.classes("".join(each["dump"] for each in operators.values())),
        }

    def operator(self, name: str) -> dict[str, Any]:
        stem, _, overload = name.partition(".")
        dump = self.C._dispatch_dump(name)
        is_defined = "\nschema: (none)\n" not in dump
        found = is_defined and attempt(lambda: self.C._get_operation_overload(stem, overload))
        module = self.C._dispatch_pystub(stem, overload)
        custom = self.torch._library.custom_ops.OPDEFS.get(name)
        functions = {"Meta": "_abstract_fn", "Autograd": "_backward_fn"}
        return {
            "implicit": [key for key, field in functions.items() if getattr(custom, field, True) is None],
            "dump": dump,
            "tags": [tag.name for tag in found[2]] if found else [],
            "python_module": module[0] if module else None,
            "consistent": succeeds(lambda: self.C._dispatch_check_invariants(name)),
        }

    def owner(self, namespace: str) -> str | None:
        """PyTorch names a namespace's DEF library only when it refuses a second one."""
        try:
            self.library("DEF", namespace).reset()
        except RuntimeError as error:
            place = re.search(r"was (registered at .*?); latest", str(error))
            return place[1] if place else "registered by PyTorch"
        return None

    def classes(self, dumps: str) -> list[str]:
        """Nothing lists the custom classes, but their methods and the schemas name them."""
        methods = "\n".join(map(str, self.C._jit_get_custom_class_schemas()))
        return sorted(set(re.findall(r"__torch__\.torch\.classes\.(\w+\.\w+)", dumps + methods)))

    def script_operators(self) -> dict[str, list[str]]:
        """TorchScript keeps operators of its own, and `torch.ops` looks names up in its table."""
        held = set(self.C._dispatch_get_all_op_names())
        schemas: dict[str, set[str]] = {}
        for schema in map(str, self.C._jit_get_all_schemas()):
            schemas.setdefault(schema.partition("(")[0], set()).add(schema)
        return {name: sorted(schemas[name]) for name in sorted(schemas) if name not in held}

    # The keys

    def keys(self) -> dict[str, Any]:
        backends = self.slots[: self.C._dispatch_num_backends()]
        functionalities = list(itertools.takewhile(lambda name: name != backends[0], self.key))
        per_backend = {}
        for name in functionalities:
            if name not in self.slots:
                members = self.C._functionality_to_backend_keys(self.key[name])
                last = self.C._dispatch_key_name(members[-1])
                per_backend[name] = last[: -len(backends[-1])]
        aliases = {
            alias: [
                s for s in self.slots if self.C._dispatch_is_included_in_alias(self.key[s], self.key[alias])
            ]
            for alias in self.aliases
        }
        autograd_backends = {
            slot: self.names_in(self.C._dispatch_get_backend_keyset_from_autograd(self.key[slot]))
            for slot in aliases["Autograd"]
        }
        return {
            "backends": backends,
            "functionalities": functionalities,
            "per_backend": per_backend,
            "aliases": aliases,
            "autograd_backends": autograd_backends,
            "included": self.names_in(self.C._dispatch_tls_local_include_set()),
            "excluded": self.names_in(self.C._dispatch_tls_local_exclude_set()),
        }

    # The rules, by experiment

    def rules(self, keys: dict[str, Any], grammar_samples: dict[str, str]) -> dict[str, Any]:
        override = inspect.signature(self.torch.library.Library.impl).parameters.get("allow_override")
        tags = sorted(self.torch.Tag.__members__)
        return {
            "refreshed_by": self.refreshed_by(keys["aliases"]["Autograd"]),
            "inert_aliases": [alias for alias in self.aliases if self.is_inert(alias)],
            "mask_sees_thread": self.mask_sees_thread(),
            "quiet_overrides": [key for key in self.key if not self.warns_of_override(key)],
            "grammar": [name for name, sample in grammar_samples.items() if self.accepts(sample)],
            "tags": tags,
            "checked_tags": [tag for tag in tags if not self.accepts_tag(tag)],
            "python_overrides": override is not None and override.default is True,
            "unnamed_in_python": [key for key in self.key if self.C._parse_dispatch_key(key) is None],
            "disabled_hooks_run": self.disabled_hooks_run(),
            # Entering those modes imports the compiler, so this one is read off their helper.
            "modes_prefer_backend": hasattr(
                load("torch.utils._python_dispatch"), "autograd_would_have_decomposed"
            ),
            # Last, because it destroys the fallbacks that it replaces.
            "replaceable_fallbacks": [slot for slot in self.slots if self.is_replaceable(slot)],
        }

    def stored_kernel(self, name: str, slot: str) -> Any:
        handle = self.C._dispatch_find_schema_or_throw(name, "")
        return attempt(lambda: handle.redispatch_boxed(self.C.DispatchKeySet(self.key[slot])))

    def refreshed_by(self, autograd_slots: list[str]) -> dict[str, list[str]]:
        """Leave a composite stale in every Autograd slot, then see which slots one more kernel clears."""
        triggers: dict[str, list[str]] = {}
        for trigger in self.key:
            if trigger not in self.aliases and trigger not in autograd_slots:
                library, name = self.scratch_operator()
                for key in ("Autograd", COMPOSITE, EXPLICIT, trigger):
                    self.add_kernel(library, name, key)
                for slot in autograd_slots:
                    if self.stored_kernel(name, slot) != COMPOSITE:
                        triggers.setdefault(slot, []).append(trigger)
                library.reset()
        return triggers

    def is_inert(self, alias: str) -> bool:
        library, name = self.scratch_operator()
        self.add_kernel(library, name, alias)
        return not succeeds(lambda: self.C._dispatch_check_invariants(name))

    def mask_sees_thread(self) -> bool:
        library, name = self.scratch_operator()
        for key in ("AutogradCPU", "CUDA"):
            self.add_kernel(library, name, key)
        library.impl(name, self.key["AutogradCUDA"], self.torch.library.fallthrough_kernel)
        handle = self.C._dispatch_find_schema_or_throw(name, "")
        cuda, autograd = (self.C.DispatchKeySet(self.key[key]) for key in ("CUDA", "AutogradCUDA"))
        with self.C._ForceDispatchKeyGuard(cuda | autograd, cuda - cuda):
            return bool(attempt(lambda: self.C._dispatch_call_boxed(handle)) == "CUDA")

    def warns_of_override(self, key: str) -> bool:
        self.torch.set_warn_always(True)
        library, name = self.scratch_operator()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.add_kernel(library, name, key)
            self.add_kernel(library, name, key)
        return bool(caught)

    def disabled_hooks_run(self) -> bool:
        packed: list[Any] = []
        tensor = self.torch.ones(1, device="cpu", requires_grad=True)
        with self.torch.autograd.graph.saved_tensors_hooks(packed.append, packed.pop):
            attempt(lambda: self.C._autograd._saved_tensors_hooks_disable("disabled"))
            attempt(tensor.sin)
            self.C._autograd._saved_tensors_hooks_enable()
        return bool(packed)

    def accepts(self, schema: str) -> bool:
        return succeeds(lambda: self.library().define(schema))

    def accepts_tag(self, tag: str) -> bool:
        library = self.torch.library.Library(NAMESPACE, "FRAGMENT")
        schema = f"f{next(self.serial)}(Tensor x) -> Tensor"
        return succeeds(lambda: library.define(schema, tags=(self.torch.Tag.__members__[tag],)))

    def is_replaceable(self, slot: str) -> bool:
        library = self.library("IMPL", "_")
        return succeeds(lambda: library.fallback_fallthrough(slot).fallback_fallthrough(slot))
