"""Everything that users' programs can name, a line each: `python -m tests.compatibility.surface`."""

import inspect
from enum import Enum

import click
import msgspec

import opreg
from opreg.lint.catalog import all_rules
from opreg.project.config import Config, Target, Wrapper
from opreg_cli.main import cli


def surface():
    yield from _commands()
    yield from (f"rule {name}" for name in all_rules())
    for table, record in (("", Config), ("targets.", Target), ("wrappers.", Wrapper)):
        fields = (each.encode_name for each in msgspec.structs.fields(record))
        yield from (f"setting {table}{name}" for name in fields if name not in ("path", "root"))
    for name in opreg.__all__:
        yield from _described(f"opreg.{name}", getattr(opreg, name))


def _commands():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        yield f"command {name}"
        for option in cli.get_command(context, name).params:
            for flag in [*option.opts, *option.secondary_opts] if isinstance(option, click.Option) else ():
                yield from (
                    f"command {name} {flag} {choice}".strip()
                    for choice in getattr(option.type, "choices", [""])
                )


def _described(name, value):
    yield name
    if inspect.isfunction(value):
        yield from _parameters(name, value)
    elif inspect.isclass(value) and value.__name__ in opreg.__all__:
        if issubclass(value, BaseException):
            yield from (f"{name} is {base.__name__}" for base in value.__mro__[1:-3])
        elif issubclass(value, Enum):
            yield from (f"{name}.{member.name}" for member in value)
        else:
            yield from _members(name, value)


def _members(name, cls):
    if (cls.__name__ not in MADE_BY_OPREG and cls.__init__ is not object.__init__) or cls is opreg.Kernel:
        yield from _parameters(name, cls)
    for member, value in inspect.getmembers(cls):
        if not member.startswith("_") and member in PUBLIC_MEMBERS.get(cls.__name__, [member]):
            yield from _described(f"{name}.{member}", value)


def _parameters(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else position
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name}({place}: {each.name}{default})"


MADE_BY_OPREG = {"Dispatcher", "KeySet", "Registration", "Tensor"}
"""Users get these from a function, and their constructors are private."""
PUBLIC_MEMBERS = {"Dispatcher": ["keyset", "operator_names"], "KeySet": ["add", "after", "highest", "remove"]}
"""Where a class also has members for opreg's other parts."""

if __name__ == "__main__":
    print(*surface(), sep="\n")
