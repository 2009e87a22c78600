"""The places of an operator."""

from typing import Any

from opreg.diagnostics import Location
from opreg.places.records import ArgumentPlace, DefPlace, KernelPlace, OperatorPlaces
from opreg_cli.page import Cell, Page, Span, Styled, comma_list
from opreg_cli.render.places import builtin_file, targets_label


def render_places(page: Page, places: OperatorPlaces) -> None:
    """The inputs' paths stay whole, so that a terminal can open them."""
    by_schema: dict[str, list[DefPlace]] = {}
    for each in places.defs:
        by_schema.setdefault(each.schema, []).append(each)
    for schema, defs in (by_schema or {places.name: []}).items():
        page.gap()
        page.paragraph(Styled(schema, "title", is_list=True), indent=4)
        for each in defs:
            page.paragraph(Styled(_statement(each), "plain", _link(each)), ("  defined at ", "dim"), 4)
        if not defs:
            page.line(("  no def was found in the inputs", "warning"))
    keys: dict[tuple[Span, ...], list[str]] = {}
    for kernel in places.kernels:
        keys.setdefault(_kernel(kernel), []).append(kernel.title)
    _section(page, "Kernels", [[comma_list(at, "key"), list(lines)] for lines, at in keys.items()], "none")
    if places.arguments:
        _section(page, "Tensors", [[(each.title, "key"), _effect(each)] for each in places.arguments])
    callers = {str(each): each for each in places.uses or places.possible_uses}
    title = "Possible callers, by a computed name" if places.possible_uses else "Callers"
    _section(page, title, [[Styled(text, link=each)] for text, each in callers.items()], "none in the inputs")


def _section(page: Page, title: str, rows: list[list[Cell]], if_empty: str = "") -> None:
    page.gap()
    page.line("  ", (title, "title"))
    page.entries(rows or [[(if_empty, "dim")]], indent=4)


def _statement(place: DefPlace | KernelPlace) -> str:
    if place.is_builtin:
        return f"PyTorch's {builtin_file(str(place.location))}"
    return f"{place.location}{targets_label(place.targets)}"


def _kernel(kernel: KernelPlace) -> tuple[Span, ...]:
    name = None if kernel.name == "_" and kernel.function else kernel.name
    function = " at ".join(map(str, filter(None, [name, kernel.function])))
    lead = "" if kernel.is_builtin else "registered at "
    statement = Styled(lead + _statement(kernel), "dim", _link(kernel))
    return (Styled(function, link=kernel.function), statement) if function else (statement,)


def _link(place: DefPlace | KernelPlace) -> Location | None:
    return None if place.is_builtin else place.location


def _effect(argument: ArgumentPlace) -> list[Span]:
    text = argument.effect + (f" at {argument.location}" if argument.location else "")
    assumptions: list[Span] = [(f"assumes: {each}", "dim") for each in argument.assumptions]
    if argument.effect == "written" and not argument.is_marked:
        return [Styled(f"{text}, and not marked", "warning", argument.location), *assumptions]
    text += ", and marked as mutated" if argument.is_marked and argument.effect != "written" else ""
    return [Styled(text, link=argument.location), *(assumptions if argument.effect == "written" else ())]


def places_json(places: OperatorPlaces) -> dict[str, Any]:
    return {
        "name": places.name,
        "defs": [{**_statement_json(each), "schema": each.schema} for each in places.defs],
        "kernels": [
            {
                "key": each.key,
                **_statement_json(each),
                "name": each.name,
                "fake": each.is_fake,
                "function": each.function and _line_json(each.function),
            }
            for each in places.kernels
        ],
        "uses": list(map(_line_json, places.uses)),
        "possible_uses": list(map(_line_json, places.possible_uses)),
        "arguments": [{"name": each.name, "effect": each.effect} for each in places.arguments],
    }


def _statement_json(place: DefPlace | KernelPlace) -> dict[str, Any]:
    return {**_line_json(place.location), "targets": place.targets, "builtin": place.is_builtin}


def _line_json(where: Location) -> dict[str, Any]:
    return {"path": where.path, "line": where.line}
