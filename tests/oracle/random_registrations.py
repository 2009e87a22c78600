"""Seeded sequences of registering and removing, run on PyTorch and on opreg side by side.

It runs in a process of its own, since fallbacks outlive their libraries, and needs opreg and PyTorch in one
interpreter:

    python -m tests.oracle.random_registrations SNAPSHOT_OR_VERSION COUNT
"""

import json
import random
import sys
import warnings
from collections import Counter

import torch

import opreg
from opreg.diagnostics import Location, Origin
from opreg.dispatcher.registrar import Registrar
from opreg.dispatcher.selection import select_keys
from tests.oracle.live_dumps import without_directories

C = torch._C
TORCH_KEYS = {C._dispatch_key_name(key): key for key in map(C.DispatchKey, range(1, 256))}
TENSOR_TO_TENSOR = "(Tensor _0) -> Tensor _0"
LIKELY_KEYS = (
    *(
        "CPU",
        "CUDA",
        "Meta",
        "XLA",
        "HIP",
        "MTIA",
        "SparseCPU",
        "QuantizedCUDA",
        "MkldnnCPU",
        "NestedTensorCPU",
    ),
    *("AutogradCPU", "AutogradCUDA", "AutogradOther", "AutogradNestedTensor", "FuncTorchBatched", "Dense"),
)
# PyTorch 2.4 records no file for a Python library.
FILE = "/dev/null"


def torch_keyset(keys):
    result = C.DispatchKeySet(C.DispatchKey.Undefined)
    for key in keys:
        result = result | C.DispatchKeySet(TORCH_KEYS[key])
    return result


def outcome_of(action):
    try:
        return action()
    except NotImplementedError:
        return "empty"
    except RuntimeError as error:
        # With any slot stale, PyTorch trips over its own invariant while it words the missing kernel.
        return next(
            (word for word in ("fallthrough_kernel", "AutogradOther.") if word in str(error)), "empty"
        )


def predicted(slot):
    if slot is None:
        return "empty"
    if slot.is_ambiguous:
        return "AutogradOther."
    return "fallthrough_kernel" if slot.is_fallthrough else slot.registered.kernel.name


class Sequence:
    """One operator in a fresh namespace. A typed one takes C++ kernels, and is dumped but not called."""

    def __init__(self, dispatcher, seed, tally):
        self.dispatcher, self.tally = dispatcher, tally
        self.random = random.Random(seed)
        self.namespace = f"random{seed}"
        self.name = f"{self.namespace}::f"
        self.is_typed = seed % 4 == 0
        self.live = []
        self.log = [f"seed {seed}"]

    def run(self):
        for line in range(1, self.random.randint(4, 12)):
            if self.live and self.random.random() < 0.25:
                self.remove(self.random.randrange(len(self.live)))
            elif line == 1 and self.random.random() < 0.8:
                self.register(line, self.define)
            else:
                self.register(line, *self.random.choices([self.define, self.impl, self.fallback], [2, 16, 1]))
            self.compare()
        while self.live:
            self.remove(self.random.randrange(len(self.live)))
        self.compare()

    def remove(self, index):
        self.log.append(f"remove {index}")
        for library in self.live.pop(index):
            library.reset()

    def register(self, line, statement):
        origin = Origin(Location(FILE, line))
        library, theirs, ours = statement(line, origin)
        self.log.append(f"{line}: {library} {statement.__name__} {self.detail}")
        real = model = None
        try:
            real = C._dispatch_library(library[0], library[1], library[2] or "", FILE, line)
            theirs(real)
            accepted = True
        except RuntimeError:
            accepted = False
        try:
            model = Registrar(self.dispatcher, *library, origin)
            ours(model)
            assert accepted, self.log
        except opreg.RegistrationError:
            assert not accepted, self.log
        assert (real is None) == (model is None), self.log
        self.tally["accepted" if accepted else "refused"] += 1
        if real is not None:
            self.live.append((real, model))

    def key(self, nameable=False):
        keys = self.dispatcher.keys
        pool = self.random.choices([list(keys.aliases), LIKELY_KEYS, list(keys.enum_order)[1:]], [4, 4, 2])[0]
        key = self.random.choice(pool)
        return self.key(nameable) if nameable and key in self.dispatcher.base.rules.unnamed_in_python else key

    def prefix(self):
        return self.random.choices(["", f"{self.namespace}::", "elsewhere::"], [20, 5, 1])[0]

    def define(self, line, origin):
        kind = self.random.choices(["DEF", "FRAGMENT", "IMPL"], [8, 8, 1])[0]
        library = kind, self.namespace, "CPU" if self.random.random() < 0.03 else None
        name = self.detail = self.prefix() + "f"
        if not self.is_typed:
            schema = f"{name}() -> str"
            return library, lambda lib: lib.define(schema), lambda lib: lib.define(schema, origin)
        schema = (
            name + self.random.choices(["(Tensor x) -> Tensor", "(Tensor x, int y) -> Tensor"], [5, 1])[0]
        )
        form = self.random.choice(["schema", "schema and kernel", "inferred"])
        self.detail = f"{schema}, {form}"
        if form == "schema":
            return library, lambda lib: lib.define(schema), lambda lib: lib.define(schema, origin)
        kernel = opreg.Kernel(signature=TENSOR_TO_TENSOR)

        def ours(lib):
            defined = lib.define(name if form == "inferred" else schema, origin, kernel=kernel)
            lib.impl(defined.name, kernel, None, Origin(origin.location, label=f"k{line}"))

        if form == "inferred":
            return library, lambda lib: lib.def_name_t_t(name, "", f"k{line}"), ours
        return library, lambda lib: lib.def_schema_t_t(schema, "", "FROM_SCHEMA", f"k{line}"), ours

    def impl(self, line, origin):
        key, name = self.key(self.is_typed), self.prefix() + "f"
        library_key = self.key(nameable=True) if self.random.random() < 0.05 else None
        library = (
            "IMPL" if library_key else self.random.choice(["IMPL", "FRAGMENT"]),
            self.namespace,
            library_key,
        )
        if self.is_typed:
            key = None if self.random.random() < 0.2 else key
            self.detail = f"{name} {key}"
            kernel, labelled = (
                opreg.Kernel(signature=TENSOR_TO_TENSOR),
                Origin(origin.location, label=f"k{line}"),
            )
            return (
                library,
                lambda lib: lib.impl_t_t(name, key or "", f"k{line}"),
                lambda lib: lib.impl(name, kernel, key, labelled),
            )
        falls_through = self.random.random() < 0.2
        self.detail = f"{name} {key} {falls_through=}"
        function = torch.library.fallthrough_kernel if falls_through else lambda: f"k{line}"
        kernel = opreg.FALLTHROUGH if falls_through else opreg.Kernel(name=f"k{line}", convention="boxed")
        return (
            library,
            lambda lib: lib.impl(name, TORCH_KEYS[key], function),
            lambda lib: lib.impl(name, kernel, key, origin),
        )

    def fallback(self, line, origin):
        key = self.detail = None if self.random.random() < 0.05 else self.key(nameable=True)
        library = "IMPL", self.random.choices(["_", self.namespace], [15, 1])[0], None
        return (
            library,
            lambda lib: lib.fallback_fallthrough(key or ""),
            lambda lib: lib.fallback(opreg.FALLTHROUGH, key, origin),
        )

    def compare(self):
        operator = self.dispatcher.find(self.name)
        ours = (
            opreg.dump_state(self.dispatcher, self.name) + opreg.dump_table(self.dispatcher, self.name)
            if operator
            else ""
        )
        theirs = C._dispatch_dump(self.name) + C._dispatch_dump_table(self.name)
        assert without_directories(ours) == without_directories(theirs), (self.log, ours, theirs)
        self.tally["dumps"] += 1
        if operator and operator.definition and not self.is_typed:
            handle = C._dispatch_find_schema_or_throw(self.name, "")
            self.compare_stored_slots(operator, handle)
            self.compare_calls(operator, handle)

    def compare_stored_slots(self, operator, handle):
        keys = self.dispatcher.keys
        autograd = [
            "AutogradCPU",
            "AutogradOther",
            "AutogradNestedTensor",
            "NestedTensorCPU",
            "FuncTorchBatched",
        ]
        stale = sorted(operator.state.stale)
        for key in {
            *self.random.sample(keys.slots, 2),
            self.random.choice(autograd),
            *self.random.sample(stale, min(2, len(stale))),
        }:
            slot = operator.stored_slot(key)
            if not is_live_builtin(slot):
                keyset = torch_keyset([] if key == "Undefined" else [key])
                assert outcome_of(lambda keyset=keyset: handle.redispatch_boxed(keyset)) == predicted(slot), (
                    self.log,
                    key,
                )
                self.tally["stale slots" if key in stale else "slots"] += 1

    def compare_calls(self, operator, handle):
        keys = self.dispatcher.keys
        registered = [key for key in operator.state.kernels if key in keys.slots]
        pool = [
            *registered * 3,
            *(key for key in LIKELY_KEYS if key in keys.slots),
            *self.random.sample(keys.slots[1:], 3),
        ]
        included, excluded = (
            self.random.sample(pool, self.random.randint(0, 4)),
            self.random.sample(pool, self.random.randint(0, 1)),
        )
        slot = operator.stored_slot(
            keys.highest(select_keys(operator, 0, keys.bits_of(included), keys.bits_of(excluded)))
        )
        if not is_live_builtin(slot):
            with C._ForceDispatchKeyGuard(torch_keyset(included), torch_keyset(excluded)):
                outcome = outcome_of(lambda: C._dispatch_call_boxed(handle))
            assert outcome == predicted(slot), (self.log, included, excluded, outcome)
            self.tally["calls"] += 1


def is_live_builtin(slot):
    """PyTorch's own fallbacks expect real tensors and transforms, and some crash without."""
    return slot is not None and slot.registered.builtin and not slot.is_fallthrough


def run(snapshot, count):
    warnings.simplefilter("ignore")
    dispatcher, tally = opreg.load(torch=snapshot), Counter()
    for seed in range(count):
        Sequence(dispatcher, seed, tally).run()
        tally["sequences"] += 1
    return tally


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], int(sys.argv[2]))))
