"""Values for Tab completion."""

import click

from opreg.dispatcher.contexts import CONTEXTS


def operators(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return []


def keys(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return []


def tensor_kinds(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return []


def contexts(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name.removesuffix("NAME") for name in CONTEXTS if name.startswith(typed)]


def selectors(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return []
