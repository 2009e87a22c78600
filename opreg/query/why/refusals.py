"""Statements that PyTorch refuses by themselves, and libraries that it cannot load."""

from opreg.keys import names
from opreg.query.why.causes import of_load_error
from opreg.query.why.fields import Message
from opreg.query.why.inputs import defs_of, kernels_of
from opreg.query.why.records import Diagnosis, WhyContext, sentence
from opreg.schema import SchemaError, parse_schema

_TYPES = (
    "use Tensor, int, float, bool, str, dtype or device, an Optional of one, or a list of tensors or "
    "numbers; pass an object's fields one by one."
)
_NOT_INFERRED = {
    "type": ("its parameter {argument} has the type {type}", _TYPES),
    "class": ("one of its parameters has the type {type}", _TYPES),
    "result": (
        "it returns {type}",
        "return Tensor, a list of them, a number, None, or a tuple of such values.",
    ),
    "default": ("of the default of {argument}", "make that default None, a number or a bool."),
    "no annotation": ("its parameter {argument} has no annotation", "annotate it."),
    "no result": ("it has no return annotation", "annotate it, with `-> None` if it returns nothing."),
    "string": (
        "the annotation {type} is a string that it cannot resolve",
        "import what it names at the top of the module, or drop the quotes and `from __future__ import "
        "annotations`.",
    ),
    "variadic": ("it has `*args`, `**kwargs` or a `/`", "name each parameter."),
    "mutates": ("`mutates_args` names something that is no tensor parameter", "correct `mutates_args`."),
}


def uninferable_schema(message: Message, known: WhyContext) -> Diagnosis:
    fault, help = _NOT_INFERRED[message.variant or ""]
    written = message.details.get("type", "").replace(" ", "")
    row = written.replace("torch.", "").replace("typing.", "").replace("collections.", "")
    row = f"Optional[{row.removesuffix('|None')}]" if row.endswith("|None") else row
    table = known.base.python.returns if message.variant == "result" else known.base.python.parameters
    if row in table and ("list[" in row or "abc." in row):
        help = "the PyTorch that ran is too old for that spelling: upgrade it, or use `typing.List`."
    elif row in table and message.variant != "string":
        help = (
            "the type is a fine one, but it arrived as a string, which older releases do not resolve: "
            "drop the quotes and `from __future__ import annotations`, or upgrade PyTorch."
        )
    elif row == "inspect._empty":
        fault, help = _NOT_INFERRED["no result"]
    return Diagnosis(
        f"PyTorch cannot infer a function's schema, because {fault.format_map(message.details)}.", help
    )


def invalid_schema(message: Message, known: WhyContext) -> Diagnosis:
    if message.variant == "keyword":
        return Diagnosis("a `custom_op` takes a tensor by keyword only.", "move it in front of the `*`.")
    schema = message.details["schema"]
    try:
        parse_schema(schema, is_class=lambda name: "." in name, grammar=frozenset(known.base.rules.grammar))
    except SchemaError as error:
        happened = f"a schema does not parse: {error.message}."
        help = sentence(error.help or "correct it there")
    else:
        happened = f"the PyTorch that ran refused a schema that {known.version} takes."
        help = "use a newer PyTorch; if it names a custom class, register that first."
    return Diagnosis(happened, help, (("schema", schema),))


def meta_on_composite(message: Message, known: WhyContext) -> Diagnosis:
    name = message.operator or message.subject
    help = "remove the fake or Meta kernel."
    if not known.is_pytorchs(message.operator):
        help = (
            "a kernel that is registered with no key is such a composite. If it reads data, register it "
            f"at its backend or at {names.COMPOSITE_EXPLICIT}, and keep the fake. Else {help}"
        )
    return Diagnosis(
        f"PyTorch refused a fake or Meta kernel for {name}, whose {names.COMPOSITE_IMPLICIT} kernel serves "
        "as one.",
        help,
        tuple(kernels_of(message, known, names.COMPOSITE_IMPLICIT, names.META)),
    )


def refused_autograd(message: Message, known: WhyContext) -> Diagnosis:
    return Diagnosis(
        f"`register_autograd` refused {message.operator}, which changes an argument, returns a view, or "
        "returns nothing.",
        "have it return new tensors and change none, or wrap the call in a `torch.autograd.Function` "
        "that uses `mark_dirty`.",
        (("schema", message.details.get("schema")), *defs_of(message, known)),
    )


def missing_api(message: Message, known: WhyContext) -> Diagnosis:
    name = f"torch.library.{message.subject}"
    help = f"PyTorch {known.version} has none either: check the name."
    if name in known.base.python.functions:
        help = (
            f"{known.version} has it, so the one that ran is too old for this code: upgrade PyTorch, or "
            "install the version of the package that goes with it."
        )
    return Diagnosis(f"the PyTorch that ran has no `{name}`.", help)


def no_such_class(message: Message, known: WhyContext) -> Diagnosis:
    return Diagnosis(
        f"the custom class {message.subject} was not registered when it was asked for.",
        "import the package, or load the library, that registers it first. If you do, that library did not "
        "load, or was built without it.",
        cause=of_load_error(message),
    )


def load_error(message: Message, known: WhyContext) -> Diagnosis:
    if message.variant == "python":
        return Diagnosis(
            f"{message.subject or 'a compiled library'} did not load, so nothing in it is registered: it "
            "needs a symbol of PyTorch's Python bindings.",
            "import torch before it, and link it to `torch_python`.",
            (("symbol", message.details.get("symbol")),),
        )
    return Diagnosis(
        f"{message.subject or 'a compiled library'} did not load, so nothing in it is registered: it needs "
        "a C++ symbol of PyTorch's that the installed one lacks.",
        "it was built against another PyTorch release or C++ ABI, or not linked to all of PyTorch's "
        "libraries. Rebuild it against the installed one, or install the versions that go together.",
        (("symbol", message.details.get("symbol")),),
    )
