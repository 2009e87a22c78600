from functools import partial
from typing import Any

import click

from opreg.analysis.core import Analysis
from opreg.analysis.operator_choice import coverage_scope, has_inputs
from opreg.analysis.request import Request
from opreg.query.coverage.backend import backend_coverage
from opreg.query.coverage.matrix import coverage_matrix
from opreg.query.coverage.selection import select
from opreg.query.listing import undefined_names
from opreg_cli import completion, options, output
from opreg_cli.render.backend import render_backend
from opreg_cli.render.coverage import render_matrix, render_not_read
from opreg_cli.session import Session


@click.command("coverage")
@click.option(
    "--backend",
    metavar="KEY",
    shell_complete=completion.keys,
    help="What this backend has and lacks among all operators.",
)
@click.option("--compile", "for_compile", is_flag=True, help="Your operators that torch.compile cannot take.")
@click.option(
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.namespaces,
    help="Only this one; repeatable.",
)
@click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="TAG",
    shell_complete=completion.tags,
    help="Only operators with it, such as core.",
)
@click.option(
    "--ops",
    "list_path",
    type=click.Path(readable=False, allow_dash=True),
    metavar="FILE",
    help="Only the operators in this file, one a line.",
)
@click.option("--backward", is_flag=True, help="With --backend, also count what backward passes need.")
@click.option("--all", "everything", is_flag=True, help="Show every row.")
@options.formats()
@options.query_options
def command(
    session: Session,
    request: Request,
    backend: str | None,
    for_compile: bool,
    namespaces: tuple[str, ...],
    tags: tuple[str, ...],
    list_path: str | None,
    backward: bool,
    everything: bool,
    output_format: str,
) -> None:
    """Show operators against backends.

    By default, the inputs' operators against their backends, fake, autograd and autocast. With --backend,
    what that backend has and lacks, and which kernels to write first. With --compile, why torch.compile
    cannot take an operator.
    """
    if backward and backend is None:
        raise click.UsageError("--backward needs --backend")
    analysis, dispatcher = session.query(request)
    if for_compile and (backend or not has_inputs(analysis, dispatcher)):
        raise click.UsageError(
            "--compile excludes --backend" if backend else "--compile needs inputs: `-r PATH`"
        )
    names, calls, notices = coverage_scope(
        analysis, dispatcher, list_path, for_backend=backend is not None, is_filtered=bool(namespaces or tags)
    )
    output.notices(notices)
    operators = select(dispatcher, names, namespaces, tags)
    not_read = analysis.not_read_count
    if for_compile:
        fields, render = _for_compile(analysis, [str(each.name) for each in operators])
    elif backend is not None:
        coverage = backend_coverage(
            dispatcher, backend, operators, backward=backward, calls=calls, unread=analysis.unread_aten
        )
        scope = [*namespaces, *(f"tag {tag}" for tag in tags), *([list_path] if list_path else [])]
        fields, render = output.fields_of(coverage), partial(render_backend, coverage=coverage, scope=scope)
    else:
        matrix = coverage_matrix(dispatcher, operators)
        undefined = undefined_names(dispatcher)
        fields = output.fields_of(matrix) | {"undefined": undefined}
        render = partial(render_matrix, matrix=matrix, undefined=len(undefined))
    if output_format == "json":
        output.report(analysis, **fields, not_read=not_read)
    else:
        with output.page(analysis.title) as page:
            render(page, everything=everything)
            render_not_read(page, not_read)


def _for_compile(analysis: Analysis, names: list[str]) -> tuple[dict[str, Any], partial[None]]:
    # Imported here, as the other views need neither the rules nor the bodies.
    from opreg.analysis.compile_coverage import compile_coverage
    from opreg.places.registrations import argument_titles
    from opreg_cli.render.compile_coverage import render_compile_coverage

    coverage = compile_coverage(analysis, names)
    output.notices(analysis.all_bodies(trusts_marks=True).notices)
    titles = analysis.cached(
        "titles", dict[str, dict[str, str]], lambda: argument_titles(analysis.lint_context())
    )
    return output.fields_of(coverage), partial(render_compile_coverage, coverage=coverage, titles=titles)
