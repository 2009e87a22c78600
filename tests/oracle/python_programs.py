"""Seeded programs that register through `torch.library`. Most choices are right, and some are not."""

import random

HEAD = """\
import collections.abc, enum, functools, typing, torch
from typing import Any, List, Optional, Sequence, Tuple, Union
from torch import Tag, Tensor, library
from torch.library import Library, custom_op, impl, register_fake
from torch.types import Number
Maybe = Optional[Tensor]
Mode = None
Count = typing.NewType('Count', int)
class Colour(enum.Enum): RED = 1
def k(*args): pass"""

USUAL_TYPES = ["Tensor"] * 6 + [
    "torch.Tensor",
    "int",
    "float",
    "bool",
    "str",
    "Optional[Tensor]",
    "List[int]",
]
PLAIN_TYPES = [
    *("Tensor", "Tensor", "Tensor", "int", "int", "float", "bool", "str", "Number", "torch.dtype"),
    *("torch.device", "Maybe", "complex", "Any", "torch.Size", "torch.Generator", "Colour", "None"),
    *("Count", "typing.Annotated[Tensor, 1]"),
]
SHAPES = [
    *("{}", "{}", "{}", "'{}'", "Optional[{}]", "Union[None, {}]", "List[{}]", "list[{}]", "Sequence[{}]"),
    *("typing.List[{}]", "collections.abc.Sequence[{}]", "List[Optional[{}]]", "Optional[List[{}]]"),
    *("list[{}] | None", "Optional[Sequence[Optional[{}]]]", "list[list[{}]]", "Tuple[{}]", "tuple[{}]"),
    *("tuple[{}, int]", "Tuple[Tensor, {}]", "tuple[{}, ...]", "Union[{}, float, bool]", "list['{}']"),
    *("List['{}']", "Optional['{}']", "tuple['{}', Tensor]", "'Optional[{}]'", "Optional[list['{}']]"),
]
DEFAULTS = {
    "int": ["1", "-3", "2 ** 4"],
    "float": ["1.5", "1e-6", "float('inf')"],
    "bool": ["True"],
    "str": ["'a b'"],
    "torch.dtype": ["torch.half", "torch.bfloat16"],
    "torch.device": ["torch.device('cpu')"],
    "List[int]": ["[1]", "()"],
}
SCHEMAS = [
    *(
        "(Tensor(a!) x) -> ()",
        "(Tensor(a!) x) -> Tensor(a!)",
        "(Tensor(a) x) -> Tensor(a)",
        "(Tensor x) -> ()",
    ),
    *(
        "(Tensor(a) x, Tensor y) -> Tensor(a)",
        "(Tensor(a) x, Tensor(b!) y) -> Tensor(a)",
        "(int n) -> Tensor",
    ),
    *("(Tensor(a!)[] x) -> ()", "(Tensor x, *, Tensor? y=None) -> Tensor", "(Device device) -> Tensor"),
    *("(Tensor x, *, Tensor(a!) y) -> Tensor(a!)", "(Tensor x)->Tensor", "(Tensor x,\n int n) -> Tensor"),
    *("(Tensor x, *, int n=1) -> (Tensor, Tensor)", "(Tensr x) -> Tensor", "(Tensor[] x) -> Tensor[]"),
    *("(Device? device) -> Tensor", "(Tensor(a)[] x) -> Tensor", "(Tensor x, Tensor(a!)? y) -> Tensor"),
]
KEYS = ["CPU", "CPU", "CUDA", "Meta", "Autograd", "CompositeExplicitAutograd", "PrivateUse1", "XPU"]
ODD_KEYS = ["", "CompositeImplicitAutograd", "ADInplaceOrView", "BackendSelect", "AutocastCPU", "cpu", "GPU"]
DEVICES = ["'cpu'", "'cuda'", "('cpu', 'cuda')", "['xpu']"]
ODD_DEVICES = ["None", "'meta'", "'gpu'", "'CPU'", "'default'", "'cuda:0'", "'cudaa'", "('cpu', 'CPU')"]
TAGS = ["[Tag.pointwise]", "(Tag.needs_fixed_stride_order,)", "()", "Tag.pointwise", "None"]
TAGS += ["[Tag.inplace]", "[Tag.out]", "(Tag.needs_exact_strides,)", "[Tag.pt2_compliant_tag]"]
TAGS += ["['pointwise']", "[Tag.inplace, Tag.out]", "[Tag.pointless]"]
KEY_OBJECT = "torch._C.DispatchKey.CPU"
NEWER = ("vmap", "autocast", "torch_dispatch", "allow_override")
NAMES = ("f", "g", "f.other")


def program(seed):
    """Its statements, in the namespace `p{seed}`."""
    return _Writer(seed).statements()


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.namespace = f"p{seed}"
        # A refusal hides what follows it, so some programs take few risks, and some keep to the oldest API.
        self.risk = self.pick([0.15, 0.4, 1])
        self.is_old = self.chance(0.4)
        self.defined = []
        self.objects = {}

    def chance(self, probability):
        return self.random.random() < probability

    def mostly(self, usual, odd, probability=0.15):
        return self.pick(odd if self.chance(probability * self.risk) else usual)

    def maybe(self, text, probability=0.1):
        return text if self.chance(probability) else ""

    def statements(self):
        lines = [self.maybe("from __future__ import annotations\n", 0.08) + HEAD]
        lines.append(
            f"lib = Library({self.namespace!r}, {self.mostly(['DEF', 'FRAGMENT'], ['IMPL', 'def'], 0.02)!r})"
        )
        lines.append(f"cpu = Library({self.namespace!r}, 'IMPL', {self.mostly(['CPU'], ['Meta', ''])!r})")
        for name in self.random.sample(NAMES, self.pick([1, 1, 2])):
            is_used_early = self.chance(0.1 * self.risk)
            lines += [self.use(name)] if is_used_early else []
            lines.append(self.definition(name, is_written=is_used_early))
            self.defined.append(name)
            lines += [self.use(name) for _ in range(self.random.randrange(4))]
            if self.chance(0.04):
                lines.append(self.definition(name))
            elif self.chance(0.2 * self.risk):
                lines += self.oddity(name)
        return lines

    def oddity(self, name):
        """Statements from the corners of the API, or that mistake one object for another."""
        qualified = repr(f"{self.namespace}::{name}")
        op = self.objects.get(name, qualified)
        overload = f"torch.ops.{self.namespace}.{name if '.' in name else name + '.default'}"
        rule = f"library.register_torch_dispatch({qualified}, Tensor, k)"
        methods = [
            "impl('cpu', k)",
            "register_effect(None)",
            "set_kernel_enabled('cpu')",
            "register_kernel(k, 'cpu')",
        ]
        spare = f"spare = Library({self.namespace!r}, 'FRAGMENT')"
        schema = "(Tensor x) -> Tensor"
        return self.pick(
            [
                [rule],
                [rule, rule],
                [f"{op}.{self.pick(methods)}" if name in self.objects else rule],
                [f"lib.register_fake({name!r}, k)"],
                [f"lib.register_symm_mem_args({name!r}, ['x'])"],
                [f"library.{self.pick(['register_backward', 'impl_backward'])}({qualified}, k)"],
                ["library.get_kernel('aten::abs', 'CPU')"],
                [f"lib.impl({name!r}, 'XLA', k)"],
                [f"lib.impl({self.objects.get(name, overload)}, k, 'XLA')"],
                [f"impl({self.pick([op, overload])}, 'xla', k)"],
                [f"impl({qualified}, {self.pick(['None, k', 'k, None'])})"],
                [f"impl(qualname={qualified}, types='xla', func=k)"],
                [f"library.register_kernel({op}, k, 'xla')"],
                ["@register_fake\ndef fake(*args): pass"],
                [f"register_fake('{self.namespace}::f.default', k)"],
                [
                    spare,
                    "spare._destroy()",
                    self.pick([f"spare.impl({name!r}, k, 'XLA')", f"spare.define('h{schema}')"]),
                ],
                [
                    f"with library._scoped_library({self.namespace!r}, 'IMPL') as spare:\n"
                    f"    spare.impl({name!r}, k, 'XLA')"
                ],
                [f"lib.fallback(k, {self.pick(['', 'FPGA'])!r})"],
                ["Library('_', 'IMPL').fallback(k)"],
                [f"Library({self.pick(['prim', self.namespace])!r}, 'DEF')"],
                [f"cpu.define('h{schema}')"],
                [f"lib.define('h{schema}', 'PURE')"],
                [f"lib.define({self.pick(['other::h', 'h-i', 'h.default', 'h.a.b', '2h']) + schema!r})"],
                [f"{overload}.py_impl(torch._C.DispatchKey.Meta)(k)"],
                [f"custom_op('{self.namespace}::h', lambda x: x, mutates_args=())"],
                [
                    "def h(x: Tensor, n: int) -> Tensor: pass",
                    f"custom_op('{self.namespace}::h', functools.partial(h, n=1), mutates_args=())",
                ],
            ]
        )

    def qualified(self, name):
        return repr(self.mostly([f"{self.namespace}::{name}"], [name, f"{self.namespace}::a::{name}"], 0.01))

    def schema(self):
        return self.mostly(["(Tensor x) -> Tensor"], SCHEMAS, 0.5)

    def annotation(self, usual):
        return (
            self.pick(SHAPES).format(self.pick(PLAIN_TYPES))
            if self.chance(0.25 * self.risk)
            else self.pick(usual)
        )

    def function(self, name):
        """Its source, and a value for `mutates_args`."""
        parameters, tensors, has_default = [], [], False
        for index, each in enumerate(("x", "y", "device")[: self.pick([1, 1, 2, 2, 3])]):
            if self.chance(0.1 * self.risk) and "*" not in parameters:
                parameters.append("*")
            usual = ["torch.device", "torch.dtype"] if index == 2 else USUAL_TYPES
            annotation = self.annotation(usual)
            has_default = has_default or self.chance(0.15)
            default = f" = {self.pick(DEFAULTS.get(annotation, ['None']))}" * has_default
            parameters.append(each + self.maybe(f": {annotation}", 0.99) + default)
            tensors += [each] * ("Tensor" in annotation)
        parameters += ["**more"] * self.chance(0.01)
        result = self.maybe(
            f" -> {self.annotation(['Tensor', 'Tensor', 'None', 'Tuple[Tensor, Tensor]'])}", 0.99
        )
        usual = ["()", "()", repr(tensors[:1]), repr(tuple(tensors[-1:]))]
        mutated = self.mostly(usual, ["'unknown'", "'unknown'", "'x'", "''", "None", "{'y'}", "['w']"], 0.1)
        return f"def {name}({', '.join(parameters)}){result}: pass", mutated

    def definition(self, name, is_written=False):
        """`is_written` keeps the def in sight: one whose schema cannot be inferred counts as not read."""
        variable, kind = name.replace(".", "_"), self.random.random()
        kind *= 0.31 if is_written else 1
        tags = self.maybe(f", tags={self.pick(TAGS)}", 0.25 * self.risk)
        if kind < 0.15:
            analysis = self.maybe(f", {self.pick(['CONSERVATIVE', 'FROM_SCHEMA', 'PURE_FUNCTION'])!r}")
            return f"lib.define({name + self.schema()!r}{analysis}{tags})"
        if kind < 0.28:
            schema = self.maybe(name, 0.03) + self.schema()
            return f"library.define({self.qualified(name)}, {schema!r}{self.maybe(', lib=lib', 0.3)}{tags})"
        if kind < 0.31:
            return f"@library.define(lib, {name + self.schema()!r})\ndef composite(x): pass"
        source, mutated = self.function(variable)
        if kind < 0.4 and not self.is_old:
            given = self.mostly([f", mutates_args={mutated}"], ["", ", ()"], 0.05)
            return f"{source}\nlib.define({name!r} + library.infer_schema({variable}{given}))"
        options = f", mutates_args={mutated}"
        if self.chance(0.3):
            schema = self.maybe("named", 0.03) + self.schema()
            written = ["x"] * ("!) x" in schema or "!)[] x" in schema) + ["y"] * (
                "!) y" in schema or "!)? y" in schema
            )
            options = f", mutates_args={self.mostly([repr(written)], [mutated])}, schema={schema!r}"
        options = self.mostly([options], ["", f"{options}, device='cpu'"], 0.02)
        self.objects[name] = variable
        if kind < 0.48 and not self.is_old:
            return f"@library.triton_op({self.qualified(name)}{options})\n{source}"
        options += self.maybe(f", device_types={self.mostly(DEVICES, ODD_DEVICES, 0.25)}", 0.35) + tags
        if self.chance(0.2):
            return f"{source}\n{variable} = custom_op({self.qualified(name)}, {variable}{options})"
        return f"@custom_op({self.qualified(name)}{options})\n{source}"

    def operator(self, name, *texts):
        """One way to name it."""
        packet = f"torch.ops.{self.namespace}.{name.partition('.')[0]}"
        if name in self.defined and self.chance(0.25):
            return self.mostly([f"{packet}.{name.partition('.')[2] or 'default'}"], [packet])
        return self.pick(texts)

    def call(self, head, arguments, options=""):
        """With the kernel as an argument, or as a decorator."""
        if self.chance(0.5):
            return f"{head}({', '.join([*arguments, self.mostly(['k'], ['func=k', 'fn=k'], 0.05)])}{options})"
        return f"@{head}({', '.join(arguments)}{options})\ndef kernel(*args): pass"

    def use(self, name):
        text = self.any_use(name)
        return self.use(name) if self.is_old and any(word in text for word in NEWER) else text

    def any_use(self, name):
        devices = self.mostly(DEVICES, ODD_DEVICES, 0.25)
        autocast = f"{self.mostly(['cpu', 'cuda'], ['xpu', 'mps', 'meta', 'gpu'], 0.3)!r}, torch.half"
        if name in self.objects and self.chance(0.5):
            op = self.objects[name]
            return self.pick(
                [
                    f"{op}.register_fake(k)",
                    f"@{op}.register_fake\ndef fake(*args): pass",
                    self.call(f"{op}.register_kernel", [devices]),
                    self.call(f"{op}.register_kernel", [devices]),
                    f"{op}.register_autograd(k{self.mostly(['', ', setup_context=k'], [', k'])})",
                    self.call(f"{op}.register_vmap", []),
                    f"{op}.register_autocast({autocast})",
                    self.call(f"{op}.register_torch_dispatch", ["Tensor"]),
                ]
            )
        key = repr(self.mostly(KEYS, ODD_KEYS))
        qualified = self.qualified(name)
        local = self.operator(name, repr(name), repr(name), repr(f"{self.namespace}::{name}"))
        op = self.operator(name, qualified, self.objects.get(name, qualified))
        lib = self.maybe(f", lib={self.pick(['lib', 'lib', 'cpu'])}", 0.2)
        override = self.maybe(f", allow_override={self.chance(0.5)}", 0.15)
        kernel = self.mostly(["k"], ["Mode", "library.fallthrough_kernel"], 0.06)
        stacked = self.maybe(f"@impl({qualified}, 'mps')\n")
        return self.pick(
            [
                f"lib.impl({local}, {kernel}, {key}{override})",
                f"lib.impl({local}, k, dispatch_key={self.mostly([key], [KEY_OBJECT], 0.05)})",
                f"cpu.impl({local}, k{self.maybe(', ' + key)}{self.maybe(', with_keyset=True')}{override})",
                f"@impl(lib, {local}, {key})\ndef kernel(*args): pass",
                f"{stacked}@impl({qualified}, {self.pick(DEVICES)})\ndef kernel(*args): pass",
                self.call("impl", [qualified, self.pick([key, devices.replace("None", "'default'")])], lib),
                self.call("library.register_kernel", [op, devices], lib),
                self.call("register_fake", [op], lib + override),
                self.call("register_fake", [op], lib + override),
                self.call("library.impl_abstract", [qualified], lib),
                f"lib._register_fake({name!r}, k{override})",
                f"library.register_autograd({op}, k{self.maybe(', setup_context=k', 0.5)}{lib})",
                self.call("library.register_vmap", [op], lib),
                f"library.register_autocast({op}, {autocast}{lib})",
            ]
        )
