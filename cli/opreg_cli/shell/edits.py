"""The what-if commands."""

from typing import Any, get_args

import click

from opreg import whatif
from opreg.analysis import workbench
from opreg.analysis.core import Analysis
from opreg.diagnostics import InputError, counted
from opreg.dispatcher.kernels import Continuation
from opreg.whatif import Edit
from opreg_cli import completion, options, output
from opreg_cli.shell.render import render_effects, render_findings
from opreg_cli.shell.session import ShellSession

_kernel_options = options.combined(
    click.option("--fallthrough", is_flag=True, help="Calls skip this key."),
    click.option("--kernel", metavar="NAME", help="A name to show."),
    click.option("--then", type=click.Choice(get_args(Continuation)), help="How a call goes on after it."),
    click.option("--python", metavar="MODULE:CALLABLE", help="What `call` runs."),
    click.pass_obj,
)


@click.command("def")
@click.argument("schema")
@click.pass_obj
def define(session: ShellSession, schema: str) -> int:
    """Define an operator.

    SCHEMA needs no quotes: def acme::twice(Tensor x) -> Tensor
    """
    before = session.open_loaded()
    return _try(session, before, whatif.definition(before.loaded.dispatcher, schema))


@click.command("impl")
@click.argument("operator", metavar="OP", shell_complete=completion.operators)
@click.argument("key", required=False, shell_complete=completion.keys)
@click.option("--fake", is_flag=True, help="As register_fake makes it; KEY is then Meta.")
@click.option("--signature", metavar="SCHEMA", help="The C++ kernel's types, to check against the schema.")
@_kernel_options
def implement(session: ShellSession, operator: str, key: str | None, **fields: Any) -> int:
    """Register a kernel.

    With no KEY it is a composite (CompositeImplicitAutograd).
    """
    before = session.open_loaded()
    return _try(session, before, whatif.kernel(before.loaded.dispatcher, operator, key, _given(**fields)))


@click.command("fallback")
@click.argument("key", shell_complete=completion.keys)
@_kernel_options
def add_fallback(session: ShellSession, key: str, **fields: Any) -> int:
    """Register a fallback for every operator."""
    before = session.open_loaded()
    return _try(session, before, whatif.fallback(before.loaded.dispatcher, key, _given(**fields)))


@click.command("undo")
@click.pass_obj
def undo(session: ShellSession) -> None:
    """Take back the last edit."""
    *kept, last = _some(session.bench.edits, "undo")
    before = session.open_loaded()
    after = before.with_edits(kept)
    effects = workbench.effects(last, before, after)
    session.bench.edits = kept
    with output.page(after.title) as page:
        render_effects(page, f"Undid edit {len(kept) + 1}: ", last, effects, after.base.keys)


@click.command("edits")
@click.pass_obj
def list_edits(session: ShellSession) -> None:
    """List the edits."""
    with output.page() as page:
        rows = enumerate(session.bench.edits, 1)
        page.entries([[(str(number), "dim"), edit.summary] for number, edit in rows] or [["No edits."]], 0)


@click.command("save")
@click.argument("path", metavar="FILE", type=click.Path(readable=False))
@click.option("--force", is_flag=True, help="Overwrite FILE without asking.")
@click.pass_obj
def save(session: ShellSession, path: str, force: bool) -> None:
    """Write the edits as a registry."""
    edits = _some(session.bench.edits, "save")
    if session.store.exists(path) and not force:
        is_input = workbench.reads(session.open_loaded(), path)
        objection = f"{path} is an input, and would keep only the edits" if is_input else f"{path} exists"
        if not session.is_interactive:
            raise InputError(objection, help="`save --force` overwrites it")
        if not _is_confirmed(f"{objection}. Overwrite it?"):
            return
    session.bench.save(path)
    output.notices([f"wrote {counted(len(edits), 'edit')} to {path}"])
    output.notices(session.bench.take_notices())


COMMANDS = (define, implement, add_fallback, undo, list_edits, save)


def _try(session: ShellSession, before: Analysis, edit: Edit) -> int:
    after = before.with_edits([*before.edits, edit])
    output.notices(before.notices)
    if refusals := workbench.refusals(after):
        with output.page(before.title) as page:
            render_findings(page, refusals)
            page.line("PyTorch would refuse this, so nothing has changed.")
        return 1
    effects = workbench.effects(edit, before, after)
    session.bench.edits.append(edit)
    with output.page(after.title) as page:
        render_effects(page, f"Edit {len(session.bench.edits)}: ", edit, effects, after.base.keys)
    return 0


def _is_confirmed(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        # Ctrl-C and Ctrl-D leave the cursor on the question's line.
        click.echo()
        return False


def _given(fallthrough: bool, **fields: Any) -> dict[str, Any]:
    fields["convention"] = fallthrough and "fallthrough"
    return {name: value for name, value in fields.items() if value}


def _some(edits: list[Edit], purpose: str) -> list[Edit]:
    if not edits:
        raise InputError(f"there is no edit to {purpose}", help="`def`, `impl` and `fallback` make edits")
    return edits
