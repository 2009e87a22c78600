"""Calls of an operator that is not defined."""

from opreg.diagnostics import listed
from opreg.dispatcher.lookup import similar_operators
from opreg.query.why import causes
from opreg.query.why.fields import Message
from opreg.query.why.records import Diagnosis, WhyContext
from opreg.schema import OperatorName

_MOST_SUGGESTIONS = 6


def no_such_operator(message: Message, known: WhyContext) -> Diagnosis:
    name, any_overload = message.operator or "", message.variant == "any"
    cause = causes.of_def(known.build, name, any_overload=any_overload) if known.build else None
    cause = causes.of_load_error(message) or cause
    happened = f"{name} was not defined when it was asked for."
    if message.variant == "no def":
        happened = f"{name} has kernels and no def, so it cannot be called."
    everything = (known.build.dispatcher if known.build else known.pytorch).operator_names()
    in_base = [each for each in known.pytorch.operator_names() if each.partition(".")[0] == name]
    if known.pytorch.has(name) or (any_overload and in_base):
        help = f"PyTorch {known.version} has it, so the one that ran is another version or a smaller build."
    elif similar := _similar(name, everything):
        help = f"did you mean {listed(similar[:_MOST_SUGGESTIONS], 'or')}?"
    elif cause:
        help = "add its def."
    elif message.variant == "overload":
        help = f"`torch.ops.{name.partition('.')[0].replace('::', '.')}.overloads()` lists the ones it has."
    elif message.variant == "no def":
        help = "check the name and overload that its kernels give, and that the file with its def is loaded."
    elif name.startswith("aten::"):
        help = "check its spelling and overload name, and the PyTorch version that the caller expects."
    else:
        help = (
            f"import the package that defines {name.partition('::')[0]} first. If you do, its compiled "
            "library did not load or lacks it: check that it was built for this PyTorch and device."
        )
    return Diagnosis(happened, help, cause=cause)


def _similar(name: str, everything: list[str]) -> list[str]:
    """Similar operators in its namespace, else the same name in another, as after a rename."""
    wanted = OperatorName.split(name)
    namespace, local = wanted.namespace, wanted.local
    neighbours = [each for each in everything if each.startswith(f"{namespace}::")]
    elsewhere = [each for each in everything if each.endswith(f"::{local}") and not each.startswith("aten::")]
    return [each for each in similar_operators(name, neighbours) or elsewhere if each != name]
