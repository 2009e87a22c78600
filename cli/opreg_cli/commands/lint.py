from importlib import import_module
from typing import Any, get_args

import click

from opreg.analysis.core import Analysis
from opreg.analysis.lint_settings import LintFlags
from opreg.analysis.linting import lint
from opreg.analysis.request import Request
from opreg.diagnostics import Severity, listed
from opreg_cli import completion, formats, options, output
from opreg_cli.session import Session


def _words(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for value in values for word in value.replace(",", " ").split())


def _by_pattern(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    ignores: dict[str, tuple[str, ...]] = {}
    for value in values:
        pattern, _colon, rules = value.rpartition(":")
        if not (pattern and rules):
            raise click.BadParameter(f"{value!r} is not PATTERN:RULES.")
        ignores[pattern] = (*ignores.get(pattern, ()), *rules.replace(",", " ").split())
    return ignores


def _by_rule(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    severities = dict(word.partition("=")[::2] for word in _words(context, parameter, values))
    if not set(severities.values()) <= set(get_args(Severity)):
        raise click.BadParameter(f"write RULE=LEVEL, where LEVEL is {listed(get_args(Severity), 'or')}.")
    return severities


def _rules_option(name: str, help: str) -> options.Decorator:
    return click.option(
        name, multiple=True, metavar="RULES", callback=_words, shell_complete=completion.selectors, help=help
    )


@click.command("lint")
@_rules_option("--select", "Run only these rules or groups, separated by commas.")
@_rules_option("--extend-select", "Run these too.")
@_rules_option("--ignore", "Do not run these.")
@click.option(
    "--per-file-ignores",
    multiple=True,
    metavar="PATTERN:RULES",
    callback=_by_pattern,
    help="Ignore rules in some files; repeatable.",
)
@click.option(
    "--severity", multiple=True, metavar="RULE=LEVEL", callback=_by_rule, help="error, warning or note."
)
@click.option("--fail-on-warnings/--no-fail-on-warnings", default=None, help="Exit 1 on warnings too.")
@click.option(
    "--required-backends",
    multiple=True,
    metavar="KEYS",
    callback=_words,
    shell_complete=completion.keys,
    help="Every operator must run on these.",
)
@click.option("--against", metavar="PATH|REVISION", help="Report breaking changes since this version.")
@click.option("--baseline", type=click.Path(readable=False), metavar="FILE", help="Accept what it lists.")
@click.option("--no-baseline", is_flag=True, help="Show what the baseline accepts, too.")
@click.option("--write-baseline", is_flag=True, help="Accept all present findings.")
@click.option("--fix", is_flag=True, help="Make the safe fixes, and report what is left.")
@click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff, the other fixes too.")
@click.option("--diff", is_flag=True, help="Only print the fixes, as a patch. Exits 1 if there are any.")
@click.option(
    "--not-read", "list_not_read", is_flag=True, help="List what could not be read, with file:line."
)
@options.formats("concise", "github", "sarif", "gitlab")
@options.path_arguments
def command(
    session: Session,
    request: Request,
    no_baseline: bool,
    write_baseline: bool,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    list_not_read: bool,
    output_format: str,
    **flags: Any,
) -> int:
    """Find registration faults, for CI.

    Checks PATH, else the configured `sources`, else the current folder; never what `load` remembered.
    Most flags are also settings of [tool.opreg]. Exits 1 if there are errors.
    """
    if write_baseline and (fix or diff):
        raise click.UsageError("fix first, and write the baseline in a run of its own.")
    analysis, settings = session.open_to_lint(request), LintFlags(use_baseline=not no_baseline, **flags)
    if fix or diff:
        would_change = _fix(session, analysis, settings, unsafe_fixes, only_print=diff)
        if diff:
            return int(would_change)
    report = lint(analysis, settings, write_baseline=write_baseline)
    session.other_internal_errors += report.internal_errors
    output.notices(report.notices)
    import_module(f"{formats.__name__}.{output_format}").write(analysis, report, list_not_read)
    return int(report.fails)


def _fix(
    session: Session, analysis: Analysis, settings: LintFlags, unsafe: bool, *, only_print: bool
) -> bool:
    """Says whether there was anything to fix."""
    from opreg.analysis import fixing
    from opreg_cli.render.patch import folder_for, patch_for, patchable

    store = analysis.store
    changes, errors = fixing.changes_for(analysis, settings, unsafe=unsafe)
    session.other_internal_errors += errors
    output.notices(["made no fixes, as findings may be wrong"] if errors else [])
    output.notices([] if only_print else fixing.write(store, changes))
    if changes:
        analysis.refresh()
    if only_print:
        printed, left_out = patchable(changes)
        folder = folder_for(store, printed)
        output.write_bytes(patch_for(store, printed, folder))
        elsewhere = "" if folder == store.real(".") else f"; apply the patch in {folder}"
        output.notices([*analysis.notices, *left_out, f"would fix {fixing.summary(changes)}{elsewhere}"])
    return bool(changes)
