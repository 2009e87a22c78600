"""Calls that find their operator, and do not fit it."""

from opreg.diagnostics import counted
from opreg.keys import names
from opreg.query.why.fields import Message
from opreg.query.why.inputs import defs_of, kernels_of
from opreg.query.why.records import Diagnosis, WhyContext

_FAULTS = {
    "missing": "lacks the argument {argument}",
    "extra": "passes {passed} arguments, and the schema has {most}",
    "position": "passes {passed} arguments by position, and the schema takes {most} that way",
    "type": "passes {passed} for {argument}, which must be {wanted}",
    "keyword": "passes the keyword {argument}, which the schema does not have",
}


def call_mismatch(message: Message, known: WhyContext) -> Diagnosis:
    details, name = message.details, message.operator
    fault = _FAULTS[message.variant or ""].format_map({"argument": "that is named above", **details})
    happened = (
        f"a call of {name} fits none of its overloads. For the one shown, it {fault}."
        if "several" in details
        else f"a call of {name} {fault}."
    )
    help = "make the call fit the schema."
    if details.get("passed") == "NoneType":
        help = "pass a value. Only a type with a `?`, or `Optional` in Python, takes None."
    elif details.get("passed") == "SymInt" and not known.is_pytorchs(name):
        help = "tracing passes symbolic sizes, so make that argument `SymInt` in the schema."
    if not known.is_pytorchs(name):
        help += " If the call is a package's own, its compiled library is from another version: rebuild it."
    return Diagnosis(happened, help, (("schema", details.get("schema")), *defs_of(message, known)))


def parameter_mismatch(message: Message, known: WhyContext) -> Diagnosis:
    noun = "fake" if message.variant == "fake" else "Python kernel"
    details, name = message.details, message.operator or "an operator"
    return Diagnosis(
        f"the {noun} of {name} does not take the arguments that the dispatcher passes.",
        "give it the schema's parameters, in the same order and with the same defaults. The dispatcher "
        "leaves out trailing arguments that have their default values.",
        (("function", details.get("function")), ("it", details.get("fault")), *defs_of(message, known)),
    )


def gradient_count(message: Message, known: WhyContext) -> Diagnosis:
    details = message.details
    name = message.operator or message.subject or details.get("joined", "an operator")
    help = (
        "return one value for each positional argument of the forward call, with None where there is no "
        "gradient."
    )
    if known.is_pytorchs(message.operator) or name == "CompiledFunction":
        help = "that backward is PyTorch's own, so try another release, and report it."
    return Diagnosis(
        f"the backward of {name} returned {counted(int(details['got']), 'gradient')}, and the forward call "
        f"had {counted(int(details['wanted']), 'argument')}.",
        help,
        tuple(kernels_of(message, known, names.AUTOGRAD)),
    )


def unsupported_dtype(message: Message, known: WhyContext) -> Diagnosis:
    dtype = message.details["dtype"]
    return Diagnosis(
        f"the call reached its kernel, {message.subject}, which was not compiled for the dtype {dtype} "
        "on this device.",
        "convert the tensors to a dtype that it has, or use a device or a newer version that has "
        f"{dtype}. In your own kernel, add the dtype to its AT_DISPATCH macro.",
    )


def no_batching_rule(message: Message, known: WhyContext) -> Diagnosis:
    name = message.operator
    outcome = "calls it once for each item, which is right but slow"
    if message.variant != "loops":
        outcome = "cannot loop over it either"
    return Diagnosis(
        f"{name} has no batching rule, and vmap {outcome}.",
        "use other operators inside vmap, or call this one outside it."
        if known.is_pytorchs(name)
        else "add a rule with `torch.library.register_vmap`, or call it outside vmap.",
    )
