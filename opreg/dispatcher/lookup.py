"""Operator names as people type them."""

from collections.abc import Callable

from opreg.diagnostics import listed, near_names
from opreg.dispatcher.errors import UnknownOperatorError

_MOST_CANDIDATES = 20


def resolve_name(typed: str, exists: Callable[[str], bool], all_names: Callable[[], list[str]]) -> str:
    """The one operator that `typed` can mean."""
    bare = typed.strip().removeprefix("torch.ops.").partition("(")[0].removesuffix(".default")
    qualified = bare if "::" in bare else bare.replace(".", "::", 1)
    if exists(qualified):
        return qualified
    names = all_names()
    matches = [name for name in names if name.partition("::")[2] == bare]
    if len(matches) == 1:
        return matches[0]
    if matches:
        alike = matches if "." in bare else _with_stem(bare, names)
        raise UnknownOperatorError(f"{typed} names several operators", help=f"choose {_choices(alike)}")
    raise UnknownOperatorError(f"there is no operator named {typed}", help=_advice(bare, qualified, names))


def similar_operators(name: str, names: list[str]) -> list[str]:
    """The other overloads of `name`, else the names that it could be a misspelling of."""
    stem = name.partition(".")[0]
    if overloads := [other for other in names if other.partition(".")[0] == stem and other != name]:
        return overloads
    namespace, _, local = name.rpartition("::")
    neighbours = [other for other in names if other.startswith(f"{namespace}::")] or names
    by_local_name = {other.partition("::")[2]: other for other in reversed(neighbours) if other != name}
    return [by_local_name[match] for match in near_names(local, by_local_name)]


def _advice(bare: str, qualified: str, names: list[str]) -> str:
    overloads = _with_stem(bare.rpartition("::")[2], names)
    namespace = qualified.rpartition("::")[0]
    in_namespace = [name for name in overloads if name.startswith(f"{namespace}::")]
    candidates = in_namespace or overloads or similar_operators(qualified, names)
    return f"did you mean {_choices(candidates)}?" if candidates else "`opreg ops PATTERN` searches them"


def _with_stem(local: str, names: list[str]) -> list[str]:
    """Every overload of that name in any namespace, aten's first."""
    stem = local.partition(".")[0]
    found = [name for name in names if name.partition("::")[2].partition(".")[0] == stem]
    return sorted(found, key=lambda name: not name.startswith("aten::"))


def _choices(names: list[str]) -> str:
    hidden = len(names) - _MOST_CANDIDATES
    return listed([*names[:_MOST_CANDIDATES], f"{hidden} more"] if hidden > 0 else names, "or")
