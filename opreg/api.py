"""The functions of the public API."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from opreg.analysis.core import Analysis
from opreg.analysis.inputs import REPORT_IT, InternalError
from opreg.analysis.request import Request
from opreg.diagnostics import Diagnostic, InputError
from opreg.dispatcher import dumps
from opreg.dispatcher.dispatcher import Dispatcher
from opreg.query.call_context import call_context_of
from opreg.query.trace import Trace, trace_call
from opreg.source.store import FileStore

if TYPE_CHECKING:
    from opreg.query.coverage.backend import BackendCoverage
    from opreg.query.diff.records import Diff
    from opreg.query.why.records import Explanation

StrPath = str | os.PathLike[str]
Targets = str | Sequence[str] | None


def load(
    *inputs: StrPath, torch: StrPath | None = None, builtins: bool = True, target: Targets = None
) -> Dispatcher:
    """A new dispatcher: a PyTorch version, with these files and folders registered on top.

    `torch` is a version or the path of a snapshot; `builtins=False` keeps only its keys and rules. What
    PyTorch would refuse is left out; `lint_files` reports it. Raises `InputError` for an unreadable input,
    and for one that opreg itself fails on.
    """
    analysis = _analysis(inputs, torch, builtins, target)
    dispatcher = analysis.dispatcher
    _refuse_if_any(analysis.internal_errors)
    return dispatcher


def lint_files(
    *inputs: StrPath,
    torch: StrPath | None = None,
    target: Targets = None,
    select: Sequence[str] = (),
    extend_select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    against: StrPath | None = None,
) -> list[Diagnostic]:
    """What `opreg lint` reports, by file and position. The keywords are its options.

    Like the command, it follows `[tool.opreg]`, suppression comments and the baseline, and with no inputs
    checks the configured sources, else the current folder. Raises `InputError` where the command exits 2.
    """
    from opreg.analysis.lint_settings import LintFlags
    from opreg.analysis.linting import lint

    flags = LintFlags(
        select=tuple(_several(select)),
        extend_select=tuple(_several(extend_select)),
        ignore=tuple(_several(ignore)),
        against=None if against is None else os.fspath(against),
    )
    report = lint(Analysis(_request(inputs, torch, True, target), default_inputs=(".",)), flags)
    _refuse_if_any(report.internal_errors)
    return report.diagnostics


def dispatch(
    dispatcher: Dispatcher,
    operator: str,
    *,
    keys: Sequence[str] | None = None,
    tensors: Sequence[str] = (),
    under: Sequence[str] = (),
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Trace:
    """Simulates a call. The keywords are the options of `opreg dispatch`."""
    call_context = call_context_of(
        dispatcher.base,
        keys=None if keys is None else _several(keys),
        tensors=_several(tensors),
        under=_several(under),
        include=_several(include),
        exclude=_several(exclude),
    )
    return trace_call(dispatcher, dispatcher.operator(operator), call_context)


def dump_state(dispatcher: Dispatcher, operator: str) -> str:
    """The operator's def and kernels, in the text of `torch._C._dispatch_dump`."""
    return dumps.dump_state(dispatcher.operator(operator))


def dump_table(dispatcher: Dispatcher, operator: str) -> str:
    """The operator's computed table, in the text of `torch._C._dispatch_dump_table`."""
    return dumps.dump_table(dispatcher.operator(operator))


def backend_coverage(
    dispatcher: Dispatcher,
    backend: str,
    *,
    namespaces: Sequence[str] = (),
    tags: Sequence[str] = (),
    operators: Sequence[str] | None = None,
    backward: bool = False,
) -> "BackendCoverage":
    """What a backend has and lacks. The result has the fields of `opreg coverage --backend` in JSON."""
    from opreg.query.coverage import backend as coverage
    from opreg.query.coverage.selection import select

    names = dispatcher.operator_names()
    if operators is not None:
        names = sorted({dispatcher.operator(name).name for name in _several(operators)})
    selected = select(dispatcher, names, _several(namespaces), _several(tags))
    return coverage.backend_coverage(dispatcher, backend, selected, backward=backward)


def diff(old: StrPath, new: StrPath, *, torch: StrPath | None = None) -> "Diff":
    """Two versions or paths compared, as by `opreg diff`. The result has the fields of its JSON."""
    from opreg.analysis.comparison import compare_sides

    request = Request(torch=_base(torch))
    comparison = compare_sides(FileStore(), os.fspath(old), os.fspath(new), request, Analysis)
    _refuse_if_any([*comparison.first.internal_errors, *comparison.second.internal_errors])
    return comparison.diff


def why(
    text: str, *inputs: StrPath, torch: StrPath | None = None, target: Targets = None
) -> "list[Explanation]":
    """PyTorch's errors and warnings in `text`, explained as by `opreg why`; empty if none is recognised."""
    from opreg.query.why.explain import explain

    analysis = _analysis(inputs, torch, True, target)
    _refuse_if_any(analysis.internal_errors)
    return explain(text, analysis.base, analysis.loaded if inputs else None, analysis.findings_about)[0]


def _analysis(inputs: Sequence[StrPath], torch: StrPath | None, builtins: bool, target: Targets) -> Analysis:
    return Analysis(_request(inputs, torch, builtins, target), use_configured_sources=False)


def _request(inputs: Sequence[StrPath], torch: StrPath | None, builtins: bool, target: Targets) -> Request:
    paths, targets = tuple(os.fspath(path) for path in inputs), tuple(_several(target or ()))
    return Request(inputs=paths, torch=_base(torch), builtins=builtins, targets=targets)


def _refuse_if_any(errors: Sequence[InternalError]) -> None:
    if errors:
        raise InputError("; ".join(map(str, errors)), help=REPORT_IT)


def _base(torch: StrPath | None) -> str | None:
    if isinstance(torch, float | int):
        raise InputError(f"the version {torch} must be text, as the number 2.10 is also 2.1")
    return None if torch is None else os.fspath(torch)


def _several(words: Sequence[str]) -> Sequence[str]:
    return [words] if isinstance(words, str) else words
