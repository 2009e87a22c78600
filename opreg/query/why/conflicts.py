"""Registrations that PyTorch refuses or warns of."""

from collections.abc import Callable, Iterator

from opreg.keys import names
from opreg.loader.planning import Planned, key_of, name_of
from opreg.model.declarations import DefDecl, FallbackDecl, ImplDecl, LibraryDecl
from opreg.query.why.causes import Cause, place_of
from opreg.query.why.fields import Message, is_shared_place, parsed
from opreg.query.why.records import Diagnosis, WhyContext
from opreg.schema import (
    OperatorName,
    parse_printed,
    parse_signature,
    signature_difference,
)

_MOST_PLACES = 4
_REPEATS = (
    "two installed copies, a file linked into two libraries, a module imported under two names, or a reload"
)
_TWICE = f"both come from one line, so that code ran twice: look for {_REPEATS}."


def duplicate_library(message: Message, known: WhyContext) -> Diagnosis:
    namespace = message.subject

    def is_rival(planned: Planned) -> bool:
        library = planned.declaration
        return isinstance(library, LibraryDecl) and (library.kind, library.namespace) == ("DEF", namespace)

    claimed = f"the namespace {namespace}" if namespace else "a namespace"
    return Diagnosis(
        f"two libraries claim {claimed}, and only one may.",
        _TWICE
        if _is_one_place(message)
        else 'make the second a fragment (TORCH_LIBRARY_FRAGMENT, or "FRAGMENT" in Python), or rename its '
        "namespace. If both are the same code, it ran twice: look for two copies or imports of it.",
        (*_both(message), *(written := _in_inputs(known, is_rival))),
        _ran_twice(message, written),
    )


def duplicate_def(message: Message, known: WhyContext) -> Diagnosis:
    help = "remove one def, or give one an overload name."
    written = _in_inputs(known, lambda planned: _is(planned, DefDecl, message.operator))
    if known.pytorch.has(message.operator or ""):
        help = "PyTorch itself defines it: remove your def, and register only kernels."
    elif _is_one_place(message):
        help = f"both are in the library made at that line: {help} If it has only one, that code ran twice."
    else:
        help += " If both are the same code, it ran twice; if they are in two packages, load only one."
    return Diagnosis(
        f"{message.operator} was defined twice.",
        help,
        (*_both(message), *written),
        None if known.pytorch.has(message.operator or "") else _ran_twice(message, written),
    )


def duplicate_fallback(message: Message, known: WhyContext) -> Diagnosis:
    if _is_one_place(message):
        help = _TWICE
    elif "aten/src/ATen/" in message.details.get("first", "").replace("\\", "/"):
        help = "the first is PyTorch's own: remove yours, or keep it only for versions that lack one."
    else:
        help = "remove one, or load only one of the two packages; kernels for single operators can coexist."
    return Diagnosis(
        f"{message.key or 'a key'} was given a second fallback, and a key can have only one.",
        help,
        (*_both(message), *_in_inputs(known, lambda planned: _is(planned, FallbackDecl, None, message.key))),
    )


def schema_mismatch(message: Message, known: WhyContext) -> Diagnosis:
    details = message.details
    schema = parsed(parse_printed, details.get("schema", ""))
    inferred = parsed(parse_signature, details.get("kernel", ""))
    difference = schema and inferred and signature_difference(schema, inferred)
    return Diagnosis(
        f"a C++ kernel of {message.operator or 'an operator'} does not fit its schema"
        + (f": {difference}." if difference else "."),
        "change the kernel's parameters or the schema, so that their types agree. `opreg lint` finds such "
        "kernels without a build.",
        (
            *_located("schema", details.get("schema"), details.get("schema_at")),
            *_located("kernel", details.get("kernel"), details.get("kernel_at")),
        ),
    )


def signature_mismatch(message: Message, known: WhyContext) -> Diagnosis:
    details, name = message.details, message.operator or "an operator"
    if message.variant == "call":
        return Diagnosis(
            f"C++ code called {name} through another function type than its kernels have.",
            "give `typed<...>()` exactly the kernels' type, `const` and `&` included.",
            (
                *_located("kernel", details.get("kernel"), details.get("kernel_at")),
                *_located("call", details.get("call")),
            ),
        )
    return Diagnosis(
        f"two kernels of {name} have different C++ types, and all must have the same.",
        "give the second the parameter and return types of the first, `const` and `&` included.",
        tuple(
            detail
            for which in ("first", "second")
            for detail in _located(
                details.get(f"{which}_key", which), details.get(which), details.get(f"{which}_at")
            )
        ),
    )


def overridden_kernel(message: Message, known: WhyContext) -> Diagnosis:
    name, key = message.operator or "an operator", message.key or "one key"
    written = _in_inputs(known, lambda planned: _is(planned, ImplDecl, message.operator, message.key))
    if message.variant == "fake of composite":
        return Diagnosis(
            f"PyTorch refused a fake for {name}, whose {names.COMPOSITE_IMPLICIT} kernel serves as one.",
            f"remove the fake. If that kernel cannot be traced, register it at {names.COMPOSITE_EXPLICIT} or "
            "at its backend instead.",
            written,
        )
    if message.variant == "second fake":
        return Diagnosis(
            f"PyTorch refused a fake for {name}, which already has a fake or a Meta kernel.",
            "remove one, or check that the module does not run twice.",
            (*_both(message), *written),
            _ran_twice(message, written),
        )
    if message.variant == "refused":
        return Diagnosis(
            f"Python code registered a second kernel for {name} at {key}, and PyTorch refused it.",
            "remove one, or check that the module does not run twice. To replace the first on purpose, pass "
            "`allow_override=True` where this PyTorch has it.",
            written,
            None if known.is_pytorchs(name) else _ran_twice(message, written),
        )
    # The place that PyTorch gives for the earlier kernel may be that of a kernel at another key.
    builtin = known.pytorch.find(name)
    hidden = "PyTorch's own" if builtin and builtin.active_kernel(key) else "the earlier one"
    return Diagnosis(
        f"a new kernel for {name} at {key} hides {hidden}. PyTorch warns only once, so there may be more.",
        "if that is not meant, remove one of the two. `opreg lint` lists every override in your sources.",
        (("new kernel", message.details.get("new")), *written),
    )


def _is(planned: Planned, kind: type, operator: str | None, key: str | None = None) -> bool:
    name = OperatorName.split(operator) if operator else None
    return isinstance(planned.declaration, kind) and (name_of(planned), key_of(planned)) == (name, key)


def _ran_twice(message: Message, written: tuple[tuple[str, str], ...]) -> Cause | None:
    """`written` holds the inputs' statements that register it."""
    first, second = (message.details.get(which, "").replace("\\", "/") for which in ("first", "second"))
    is_copy = (
        first != second and first.split("/")[-2:] == second.split("/")[-2:] and not is_shared_place(first)
    )
    if "reloaded" in message.details:
        finding = "the text shows a module being run again, and PyTorch keeps what the first run registered."
        return Cause(
            "ran-twice", finding, "restart the process, or register in a module that runs only once."
        )
    if is_copy:
        finding = "both places are the same line of the same file, in two folders: two copies are loaded."
        return Cause("ran-twice", finding, "uninstall one copy, or load only one of the two.")
    if len(written) == 1:
        finding = (
            f"the inputs have it only once, at {written[0][1]}: that ran twice, or another package has "
            "it too."
        )
        return Cause("ran-twice", finding, f"look for {_REPEATS}.")
    return None


def _is_one_place(message: Message) -> bool:
    first = message.details.get("first", "")
    return bool(first) and first == message.details.get("second") and not is_shared_place(first)


def _both(message: Message) -> tuple[tuple[str, str | None], ...]:
    return tuple((which, message.details.get(which)) for which in ("first", "second"))


def _in_inputs(known: WhyContext, matches: Callable[[Planned], bool]) -> tuple[tuple[str, str], ...]:
    """PyTorch names the line that made a library; the inputs know the statements."""
    places = dict.fromkeys(
        place_of(planned) for planned in (known.build.plan if known.build else ()) if matches(planned)
    )
    return tuple(("in the inputs", place) for place in list(places)[:_MOST_PLACES])


def _located(label: str, text: str | None, place: str | None = None) -> Iterator[tuple[str, str | None]]:
    if text:
        yield label, text.replace("\n", " ")
        yield "", place
