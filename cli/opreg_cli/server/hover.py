"""An operator as Markdown. Whatever comes from users' files stands in code spans, or is escaped."""

import re
from collections.abc import Iterator, Sequence

from opreg.diagnostics import Location, counted
from opreg.places.records import ArgumentPlace, KernelPlace, OperatorPlaces
from opreg_cli.page import harmless
from opreg_cli.server.positions import Positions

_MOST_OVERLOADS = 8


def markdown(operators: Sequence[OperatorPlaces], positions: Positions) -> str:
    parts = ["\n\n".join(_paragraphs(each, positions)) for each in operators[:_MOST_OVERLOADS]]
    if hidden := len(operators[_MOST_OVERLOADS:]):
        parts.append(counted(hidden, "more overload"))
    return "\n\n---\n\n".join(parts)


def _paragraphs(operator: OperatorPlaces, positions: Positions) -> Iterator[str]:
    schemas = "\n".join(
        map(harmless, dict.fromkeys(each.schema for each in operator.defs) or [operator.name])
    )
    fence = _ticks(schemas) + "``"
    yield f"{fence}\n{schemas}\n{fence}"
    if not operator.defs:
        yield "No def of it was found."
    if own := [each for each in operator.kernels if not each.is_builtin]:
        yield "\n".join(_kernel(each, positions) for each in own)
    if keys := dict.fromkeys(each.key for each in operator.kernels if each.is_builtin):
        yield f"PyTorch has kernels for {', '.join(map(_escaped, keys))}."
    elif not own:
        yield "It has no kernels."
    if written := [each for each in operator.arguments if each.effect == "written" or each.is_marked]:
        yield "\n".join(_argument(each, positions) for each in written)


def _kernel(kernel: KernelPlace, positions: Positions) -> str:
    name = f" {_code(kernel.name)}" if kernel.name else ""
    targets = f" ({', '.join(map(_code, kernel.targets))})" if kernel.targets else ""
    link = _link(kernel.function or kernel.location, positions)
    return f"- **{_escaped(kernel.title)}**:{name} at {link}{targets}"


def _argument(argument: ArgumentPlace, positions: Positions) -> str:
    if argument.effect != "written" or not argument.location:
        return f"- {_code(argument.title)} is marked as written"
    verb = "seems to be" if argument.assumptions else "is"
    lack = "" if argument.is_marked else ", and **not marked**"
    return f"- {_code(argument.title)} {verb} written at {_link(argument.location, positions)}{lack}"


def _link(where: Location, positions: Positions) -> str:
    return f"[{_code(str(where))}](<{positions.uri(where.path)}#L{where.line}>)"


def _code(text: str) -> str:
    ticks, space = _ticks(text), " " * ("`" in text)
    return f"{ticks}{space}{harmless(text)}{space}{ticks}"


def _ticks(text: str) -> str:
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))


def _escaped(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 ]", lambda match: f"&#{ord(match[0])};", text)
