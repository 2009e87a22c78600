"""What the user's inputs know of the operator in a message: its name, its places, and lint's findings."""

from collections.abc import Iterator

from opreg.diagnostics import Diagnostic, RuleName
from opreg.loader.planning import PlannedImpl
from opreg.query.why.causes import Cause, place_of
from opreg.query.why.fields import Kind, Message
from opreg.query.why.records import WhyContext, sentence
from opreg.schema import OperatorName

_MOST_FINDINGS = 3
_RULES: dict[Kind, tuple[RuleName, ...]] = {
    "call-mismatch": ("call-mismatch",),
    "parameter-mismatch": ("parameter-mismatch",),
    "gradient-count": ("return-mismatch",),
    "traced-data-access": ("traced-data-access",),
    "returned-alias": ("returned-alias",),
    "undeclared-alias": ("undeclared-alias",),
    "undeclared-mutation": ("undeclared-mutation",),
    "failing-fake": ("parameter-mismatch", "return-mismatch", "traced-data-access"),
    "wrong-fake": ("return-mismatch",),
    "uninferable-schema": ("uninferable-schema",),
    "invalid-schema": ("invalid-schema",),
    "meta-on-composite": ("fake-on-composite",),
    "refused-autograd": ("invalid-api-call",),
    "schema-mismatch": ("schema-mismatch",),
    "signature-mismatch": ("signature-mismatch",),
}


def operator_meant(message: Message, known: WhyContext) -> str | None:
    """Some messages give only a part of the name, or a function. It counts if just one operator fits."""
    if message.operator or not known.build:
        return message.operator
    inventory, details = known.build.inventory, message.details
    if joined := details.get("joined"):
        fitting = {n for n in inventory.defs if f"{n.namespace}_{n.name}_{n.overload or 'default'}" == joined}
    elif message.subject and message.kind in ("undeclared-alias", "meta-on-composite"):
        fitting = {name for name in (*inventory.defs, *inventory.impls) if name.local == message.subject}
    else:
        fitting = {each.name for found in inventory.impls.values() for each in found if _is_in(each, message)}
    return str(fitting.pop()) if len(fitting) == 1 else None


def _is_in(impl: PlannedImpl, message: Message) -> bool:
    function, details = impl.declaration.function, message.details
    if message.kind == "parameter-mismatch":
        return impl.declaration.kernel.name == details.get("function")
    path, _, line = details.get("at", "").rpartition(":")
    if not (function and message.kind == "failing-fake" and impl.declaration.kernel.fake and line):
        return False
    where = function.location
    is_same_file = path.rpartition("/")[2] == where.path.rpartition("/")[2]
    return is_same_file and where.line <= int(line) <= max(where.end_line, where.line)


def kernels_of(message: Message, known: WhyContext, *keys: str) -> Iterator[tuple[str, str]]:
    """Where the inputs' kernels at these keys are written, or with no keys all of them."""
    if not (known.build and message.operator):
        return
    for impl in known.build.inventory.impls_for(OperatorName.split(message.operator))[: 4 * _MOST_FINDINGS]:
        declaration, function = impl.declaration, impl.declaration.function
        if not declaration.implicit and (not keys or impl.key in keys):
            place = f"{function.location.path}:{function.location.line}" if function else place_of(impl)
            yield "fake" if declaration.kernel.fake else f"{impl.key} kernel", place


def defs_of(message: Message, known: WhyContext) -> Iterator[tuple[str, str]]:
    if known.build and message.operator:
        defs = known.build.inventory.defs_for(OperatorName.split(message.operator), any_overload=True)
        yield from (("def", place_of(each)) for each in defs[:_MOST_FINDINGS])


def findings_for(message: Message, known: WhyContext) -> tuple[Cause | None, list[tuple[str, str]]]:
    """The cause, if one finding is about this very operator or argument; as details, those that may be."""
    if not (known.build and message.kind in _RULES) or (message.kind == "gradient-count" and message.subject):
        return None, []
    found = known.findings(message.operator, _RULES[message.kind])
    argument = message.details.get("argument")
    if argument and not message.operator:
        found = [each for each in found if each.argument == argument]
    found = sorted(found, key=lambda each: each.argument != argument)[:_MOST_FINDINGS]
    if not (found and (message.operator or (argument and len(found) == 1))):
        return None, [("lint finds", _described(each)) for each in found]
    first, *others = found
    cause = Cause("lint-finding", f"{_described(first)}.", first.help and sentence(first.help))
    return cause, [("lint also finds", _described(each)) for each in others]


def _described(finding: Diagnostic) -> str:
    return f"{finding.location.path}:{finding.location.line}: {finding.message} [{finding.rule}]"
