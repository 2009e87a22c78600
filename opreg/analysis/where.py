"""All places of an operator, and the operators that nothing calls."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from opreg.analysis.core import Analysis
from opreg.diagnostics import Location, counted
from opreg.dispatcher.lookup import bare_name, resolve_name, spellings
from opreg.index.files import FileIndex
from opreg.lint.bodies import KernelBodies
from opreg.lint.context import LintContext
from opreg.places import uses
from opreg.places.builtin import with_builtins
from opreg.places.python_modules import Modules, with_python_functions
from opreg.places.records import OperatorPlaces
from opreg.places.registrations import registrations_of
from opreg.places.uses import ByOperator
from opreg.schema import OperatorName

_Places = dict[OperatorName, list[Location]]


def where(analysis: Analysis, typed: str) -> tuple[list[OperatorPlaces], list[str]]:
    """The places, and notices.

    A name without an overload means all its overloads; without a namespace, those of all the inputs'.
    """
    context = analysis.lint_context()
    bodies = KernelBodies(context)
    own, builtin = set(map(str, own_operators(context))), analysis.base.contents.operators
    names = _meanings(typed, own, builtin) or _meanings(typed, _merely_named(context), ())
    if not names:
        known = sorted({*own, *builtin})
        names = [OperatorName.split(resolve_name(typed, known.__contains__, lambda: known, own.__contains__))]
    callers = callers_of(analysis, context, names)
    hints = _hints_of(analysis, context, [each for each in names if not callers[each]])
    modules = Modules(analysis.store, analysis.store.is_file, analysis.store.text)
    places = (
        replace(
            with_python_functions(registrations_of(context, bodies, each), modules),
            uses=tuple(callers[each]),
            possible_uses=tuple(hints.get(each, ())),
        )
        for each in names
    )
    return [with_builtins(each, analysis.base) for each in places], _about_unread(context, names)


def unused(analysis: Analysis, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those of these operators that the inputs define and never call, and notices."""
    context = analysis.lint_context()
    suspects = [
        each
        for each in map(OperatorName.split, names)
        if _is_own(context, each)
        and not uses.outside_registrations(context, each, uses.through_torch_ops(context, each))
    ]
    suspects = [name for name, callers in callers_of(analysis, context, suspects).items() if not callers]
    hints = _hints_of(analysis, context, suspects)
    maybe_called = [str(each) for each in suspects if hints[each]]
    notices = [
        f"left out {counted(len(maybe_called), 'operator')} that code may call by a computed name, "
        f"such as {first}; `opreg where` shows the places"
        for first in maybe_called[:1]
    ]
    return [str(each) for each in suspects if not hints[each]], notices


def own_operators(context: LintContext) -> list[OperatorName]:
    """Those that the inputs define or implement."""
    inventory = context.inventory
    return [*inventory.defs, *(name for name in inventory.impls if not inventory.defs_for(name))]


def callers_of(analysis: Analysis, context: LintContext, names: Sequence[OperatorName]) -> _Places:
    bindings = {str(each): uses.binding_statements(context, each) for each in names}
    others = _searched(analysis, uses.by_other_names, bindings)
    return {
        each: uses.outside_registrations(
            context, each, [*uses.through_torch_ops(context, each), *others.get(str(each), ())]
        )
        for each in names
    }


def _hints_of(analysis: Analysis, context: LintContext, names: Sequence[OperatorName]) -> _Places:
    found = _searched(analysis, uses.by_name_alone, {str(e): [] for e in names if _is_own(context, e)})
    return {
        each: uses.outside_registrations(
            context, each, uses.not_through_torch_ops(context, each, found.get(str(each), ()))
        )
        for each in names
    }


def _merely_named(context: LintContext) -> set[str]:
    """Operators that are called, or stand in code that was not read. A compiled library may define them."""
    called = (str(each) for each in context.uses if uses.through_torch_ops(context, each))
    return {*called, *filter(None, (each.operator for each in context.inventory.unread.places))}


def _about_unread(context: LintContext, names: Sequence[OperatorName]) -> list[str]:
    unread = context.inventory.unread
    places = [
        e for name in names for e in (*unread.reaching(name, "defs"), *unread.reaching(name, "kernels"))
    ]
    return [f"{each.location} was not read, and may add to this: {each.reason}" for each in places[:1]]


def _is_own(context: LintContext, name: OperatorName) -> bool:
    return name in context.inventory.defs and not context.inventory.in_base(name)


def _searched(
    analysis: Analysis, search: Callable[[FileIndex, ByOperator], ByOperator], wanted: ByOperator
) -> ByOperator:
    if not (wanted and (sources := analysis.inputs.sources)):
        return {}
    found = sources.code.kept(
        search.__name__, ByOperator, lambda runner: search(runner.files, wanted), wanted
    )
    # The index also has the files around the inputs.
    return {name: [each for each in at if each.path in sources.targets_by_file] for name, at in found.items()}


def _meanings(typed: str, own: set[str], builtin: Collection[str]) -> list[OperatorName]:
    bare, names = bare_name(typed), sorted({*own, *builtin})
    takes_overloads = not typed.partition("(")[0].strip().endswith(".default")

    def is_meant(name: str) -> bool:
        return bare in spellings(name) or (takes_overloads and bare in spellings(name.partition(".")[0]))

    stem = OperatorName.split(bare).name.rpartition(".")[2]
    found = [name for name in names if stem in name and is_meant(name)]
    defined_here = [name for name in found if name not in builtin]
    is_qualified = any(bare.startswith(name.partition("::")[0] + each) for name in found for each in ".:")
    if found and not is_qualified:
        found = defined_here or [name for name in found if name.startswith("aten::")] or found
    return list(map(OperatorName.split, found))
