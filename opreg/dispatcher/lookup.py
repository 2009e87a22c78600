"""Operator names as people type them."""

from collections.abc import Callable

from opreg.diagnostics import first_few, near_names
from opreg.dispatcher.errors import UnknownOperatorError
from opreg.schema import OperatorName

_MOST_CANDIDATES = 20


def bare_name(typed: str) -> str:
    """A name without `torch.ops.`, `.default` or an argument list."""
    return typed.partition("(")[0].strip().removeprefix("torch.ops.").removesuffix(".default")


def spellings(name: str) -> tuple[str, str, str]:
    """As C++ writes it, as Python does, and without its namespace."""
    return name, name.replace("::", ".", 1), OperatorName.split(name).local


def resolve_name(
    typed: str,
    exists: Callable[[str], bool],
    all_names: Callable[[], list[str]],
    is_own: Callable[[str], bool],
) -> str:
    """The one operator that `typed` means. With no namespace, that is the inputs' own, else aten's."""
    bare = bare_name(typed)
    qualified = bare if "::" in bare else bare.replace(".", "::", 1)
    if exists(qualified):
        return qualified
    names = all_names()
    matches = [name for name in names if name.endswith(bare) and OperatorName.split(name).local == bare]
    own = list(filter(is_own, matches))
    preferred = own or [name for name in matches if name.startswith("aten::")] or matches
    if len(preferred) == 1:
        return preferred[0]
    if matches:
        alike = preferred if own or "." in bare else _with_stem(bare, names)
        raise UnknownOperatorError(f"{typed} names several operators", help=f"choose {_choices(alike)}")
    raise UnknownOperatorError(f"there is no operator named {typed}", help=_advice(bare, qualified, names))


def similar_operators(name: str, names: list[str]) -> list[str]:
    """The other overloads of `name`, else the names that it could be a misspelling of."""
    wanted = OperatorName.split(name)
    others = [OperatorName.split(other) for other in names if other != name]
    neighbours = [other for other in others if other.namespace == wanted.namespace]
    if overloads := [str(other) for other in neighbours if other.name == wanted.name]:
        return overloads
    by_local_name = {other.local: str(other) for other in reversed(neighbours or others)}
    return [by_local_name[match] for match in near_names(wanted.local, by_local_name)]


def _advice(bare: str, qualified: str, names: list[str]) -> str:
    overloads = _with_stem(bare, names)
    namespace = OperatorName.split(qualified).namespace
    in_namespace = [name for name in overloads if name.startswith(f"{namespace}::")]
    candidates = in_namespace or overloads or similar_operators(qualified, names)
    return f"did you mean {_choices(candidates)}?" if candidates else "`opreg ops PATTERN` searches them"


def _with_stem(typed: str, names: list[str]) -> list[str]:
    """Every overload of that name in any namespace, aten's first."""
    stem = OperatorName.split(typed).name
    found = [name for name in names if stem in name and OperatorName.split(name).name == stem]
    return sorted(found, key=lambda name: not name.startswith("aten::"))


def _choices(names: list[str]) -> str:
    return first_few(names, _MOST_CANDIDATES, "or")
