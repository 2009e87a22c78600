"""From a paste to its explanations."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from opreg.diagnostics import InputError
from opreg.dispatcher.base import Base
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.query.why import arguments, calls, conflicts, inputs, operators, refusals, tracing
from opreg.query.why.fields import Kind, Message
from opreg.query.why.messages import recognise
from opreg.query.why.records import Diagnosis, Explanation, Findings, WhyContext

if TYPE_CHECKING:
    from opreg.loader import Build

MAX_PASTE_CHARACTERS = 8 * 2**20
MAX_EXPLANATIONS = 20

_DIAGNOSERS: dict[Kind, Callable[[Message, WhyContext], Diagnosis]] = {
    "missing-kernel": calls.missing_kernel,
    "no-tensor-arguments": calls.no_tensor_arguments,
    "ambiguous-kernel": calls.ambiguous_kernel,
    "no-such-operator": operators.no_such_operator,
    "no-fake": calls.no_fake,
    "no-autograd": calls.no_autograd,
    "duplicate-library": conflicts.duplicate_library,
    "duplicate-def": conflicts.duplicate_def,
    "duplicate-fallback": conflicts.duplicate_fallback,
    "schema-mismatch": conflicts.schema_mismatch,
    "signature-mismatch": conflicts.signature_mismatch,
    "overridden-kernel": conflicts.overridden_kernel,
    "call-mismatch": arguments.call_mismatch,
    "parameter-mismatch": arguments.parameter_mismatch,
    "gradient-count": arguments.gradient_count,
    "unsupported-dtype": arguments.unsupported_dtype,
    "no-batching-rule": arguments.no_batching_rule,
    "traced-data-access": tracing.data_access,
    "returned-alias": tracing.returned_alias,
    "undeclared-alias": tracing.undeclared_alias,
    "undeclared-mutation": tracing.undeclared_mutation,
    "failing-fake": tracing.failing_fake,
    "wrong-fake": tracing.wrong_fake,
    "untraceable-function": tracing.untraceable_function,
    "auto-functionalized": tracing.auto_functionalized,
    "uninferable-schema": refusals.uninferable_schema,
    "invalid-schema": refusals.invalid_schema,
    "meta-on-composite": refusals.meta_on_composite,
    "refused-autograd": refusals.refused_autograd,
    "missing-api": refusals.missing_api,
    "no-such-class": refusals.no_such_class,
    "load-error": refusals.load_error,
}


def explain(
    text: str, base: Base, build: "Build | None" = None, findings: Findings = lambda *_: []
) -> tuple[list[Explanation], int]:
    """The first different messages in the text, explained, and how many more there are."""
    if len(text) > MAX_PASTE_CHARACTERS:
        raise InputError(f"the text is over the limit of {MAX_PASTE_CHARACTERS:,} characters")
    messages = recognise(text)
    known = WhyContext(Dispatcher(base), build, findings)
    explanations = [_explained(message, known) for message in messages[:MAX_EXPLANATIONS]]
    return explanations, len(messages) - len(explanations)


def _explained(message: Message, known: WhyContext) -> Explanation:
    message = replace(message, operator=inputs.operator_meant(message, known))
    happened, help, details, cause = _DIAGNOSERS[message.kind](message, known)
    found, others = inputs.findings_for(message, known)
    cause = cause or found
    return Explanation(
        message.kind,
        message.operator,
        message.key and calls.real_key(message.key, known.base.keys),
        happened,
        tuple((label, value) for label, value in (*details, *others) if value),
        cause.name if cause else None,
        cause.finding if cause else None,
        (cause.help if cause else None) or help,
    )
