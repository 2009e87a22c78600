"""The options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from opreg.analysis.request import Request
from opreg_cli import completion
from opreg_cli.output import COLOUR_SETTING

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]

_PATH = click.Path(readable=False)


def combined(*decorators: Decorator) -> Decorator:
    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def _as_request(callback: Callback) -> Callback:
    """The command gets the session and one `request` in place of the options that describe a project."""

    @wraps(callback)
    def with_request(
        inputs: tuple[str, ...],
        torch: str | None,
        no_builtins: bool,
        targets: tuple[str, ...],
        config: str | None,
        **others: Any,
    ) -> Any:
        request = Request(
            inputs=inputs, torch=torch, builtins=not no_builtins, targets=targets, config=config
        )
        return callback(click.get_current_context().obj, request, **others)

    return with_request


def _set_colour(context: click.Context, _: click.Parameter, value: str) -> None:
    context.meta[COLOUR_SETTING] = value


_base_options = combined(
    click.option(
        "--torch",
        metavar="VERSION|FILE",
        shell_complete=completion.versions,
        help="The base: a version from 2.4 on, or a snapshot. `lint` takes several: 2.8..2.16 or 2.8,2.16.",
    ),
    click.option("--no-builtins", is_flag=True, help="Keep only the base's keys and rules."),
    click.option(
        "--target",
        "targets",
        multiple=True,
        metavar="NAME",
        shell_complete=completion.targets,
        help="Only this target of `opreg targets`; repeatable.",
    ),
    click.option("--config", type=_PATH, metavar="FILE", help="Use this pyproject.toml."),
    _as_request,
)

path_arguments = combined(click.argument("inputs", nargs=-1, type=_PATH, metavar="[PATH]..."), _base_options)
"""For a command whose arguments are its inputs."""

query_options = combined(
    click.option(
        "-r",
        "--registry",
        "inputs",
        multiple=True,
        type=_PATH,
        help="An input file or folder; repeatable. Default: what `load` remembered.",
    ),
    _base_options,
)
"""For a command that asks about the inputs."""

output_option = click.option(
    "-o", "--output", "path", type=_PATH, metavar="FILE", help="Default: standard output."
)

python_option = click.option(
    "--python",
    type=_PATH,
    metavar="EXE",
    help="The interpreter that has PyTorch. Default: opreg's own if that has it, else the one on PATH.",
)

tensor_options = combined(
    click.option(
        "--tensor",
        "tensors",
        multiple=True,
        metavar="KIND",
        shell_complete=completion.tensor_kinds,
        help="An argument's kind: cpu (the default), cuda, sparse-cpu, nested-cuda, fake-cuda...; "
        "repeatable.",
    ),
    click.option(
        "--under",
        multiple=True,
        metavar="CONTEXT",
        shell_complete=completion.contexts,
        help="inference, no-grad, autocast, fake, proxy, functional or mode:NAME, and for dispatch also "
        "vmap, functionalize or compile; repeatable, outermost first.",
    ),
)


def formats(*others: str) -> Decorator:
    """`--format` with text, JSON and these others, as `output_format`; and `--color`."""
    return combined(
        click.option(
            "--format",
            "output_format",
            type=click.Choice(["text", "json", *others], case_sensitive=False),
            default="text",
            help="Default: text.",
        ),
        click.option(
            "--color",
            type=click.Choice(["auto", "always", "never"]),
            default="auto",
            expose_value=False,
            callback=_set_colour,
            help="Default: only in a terminal, and without NO_COLOR.",
        ),
    )
