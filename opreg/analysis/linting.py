"""One lint run: the rules' findings, less what comments, settings and the baseline accept."""

from collections.abc import Callable
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from opreg.analysis.bodies import NO_BODIES, Bodies
from opreg.analysis.comments import CodeLines, comments_in
from opreg.analysis.compiling import is_only_eager
from opreg.analysis.core import Analysis
from opreg.analysis.fixes import fixes_of
from opreg.analysis.inputs import InternalError
from opreg.analysis.lint_settings import LintFlags, LintSettings
from opreg.analysis.previous import OlderVersion, older_version
from opreg.analysis.unbuilt import unbuilt_sources
from opreg.diagnostics import Diagnostic, InputError, Location, listed
from opreg.lint.baseline import Baseline, WasChecked
from opreg.lint.catalog import RULE_NAMES, spec_of
from opreg.lint.suppressible import Suppressible, SuppressionSite
from opreg.lint.suppressions import suppress
from opreg.loader.unread import reaches
from opreg.model.builds import UnbuiltSource
from opreg.model.declarations import Comment, NotRead
from opreg.model.repairs import Repair
from opreg.schema import OperatorName
from opreg.source import git
from opreg.source.excerpts import SourceLines


class Report(Struct, frozen=True):
    """The result of `lint`."""

    diagnostics: list[Diagnostic]
    not_read: tuple[NotRead, ...]
    files: int
    """How many files register something."""
    operators: int
    """How many operators they define or implement."""
    suppressed: int
    in_baseline: int
    fails: bool
    notices: list[str]
    internal_errors: list[InternalError]
    stand_ins: dict[Location, Location]
    """For each place in a Git revision, one in today's files: CI services show no others."""
    sites: dict[Diagnostic, SuppressionSite]
    """The statement of each finding that a comment can suppress."""


class _AboutProject(Struct, frozen=True):
    """What the rules need of the files that register nothing."""

    unbuilt: list[UnbuiltSource]
    is_only_eager: bool


class _Checked(Struct, frozen=True):
    """All that needs the inputs loaded, which a warm run takes from the cache."""

    findings: list[Suppressible]
    comments: dict[str, tuple[Comment, ...]]
    """For each file that has a reading."""
    not_read: tuple[NotRead, ...]
    hiding: dict[str, list[NotRead]]
    """By file, what was not read and may hide a registration."""
    namespaces: set[str]
    files: int
    operators: int


def lint(analysis: Analysis, flags: LintFlags, *, write_baseline: bool = False) -> Report:
    """With `write_baseline`, it first accepts every finding of this run."""
    inputs = analysis.inputs
    if inputs.is_empty and not analysis.edits:
        # A mistyped path must not pass for a clean project.
        help = "name the registries or source folders, or set `sources` in [tool.opreg]"
        raise InputError(f"there is nothing to check in {listed(inputs.paths)}", help=help)
    settings = LintSettings(analysis.store, analysis.config, flags, analysis.base.keys)
    uses = inputs.uses_fingerprint
    older = older_version(analysis, settings.against) if settings.against else None
    choices = sorted(settings.checked), settings.required_backends, older and older.identity
    wants_unbuilt = "unbuilt-source" in settings.checked
    unbuilt = unbuilt_sources(analysis.store, inputs.sources) if inputs.sources and wants_unbuilt else []
    wants_bodies = any(spec_of(rule).reads_bodies for rule in RULE_NAMES if rule in settings.checked)
    bodies = analysis.all_bodies(trusts_marks=True) if wants_bodies else NO_BODIES
    project = _AboutProject(unbuilt, bool(inputs.sources and is_only_eager(inputs.sources)))
    check = partial(_check, analysis, settings, older, project, bodies)
    checked = analysis.cached(
        "lint", _Checked, check, uses, choices, project, analysis.base_choice.older, bodies.fingerprint
    )
    internal_errors = [
        *analysis.internal_errors,
        *inputs.internal_errors_of_uses,
        *(older.internal_errors if older else ()),
    ]

    # A file that opreg failed on can take findings from any other, so none is known to be gone.
    was_checked = partial(
        _was_checked, analysis, settings, checked, cache(git.not_checked_out), is_whole=not internal_errors
    )
    unsuppressed, comment_faults, repairs = _apply_comments(analysis, settings, checked, was_checked)
    findings = list(filter(settings.wants, unsuppressed))
    notices = [*analysis.notices, *bodies.notices] + (older.notices if older else [])
    notices += inputs.sources.builds.notices if inputs.sources else ()
    if write_baseline:
        notices.append(_write_baseline(analysis, settings, findings, was_checked, internal_errors))
    new, stale = findings, list[Diagnostic]()
    if path := settings.baseline:
        if not (write_baseline or analysis.store.exists(path)):
            raise InputError(f"there is no baseline {path}", help="`--write-baseline` makes it")
        new, stale = _baseline(analysis, path, was_checked).apply(findings, checked.namespaces)

    fixes = fixes_of(analysis, repairs | {each.diagnostic: each.repair for each in new if each.repair})
    diagnostics = settings.shown(
        (replace(each, diagnostic=replace(each.diagnostic, fix=fixes.get(each.diagnostic))) for each in new),
        (replace(each, fix=fixes.get(each)) for each in (*comment_faults, *stale)),
    )
    sites = {_fault(each.diagnostic): each.places[0] for each in new}
    failing = ("error", "warning") if settings.fail_on_warnings else ("error",)
    return Report(
        diagnostics=diagnostics,
        not_read=checked.not_read,
        files=checked.files,
        operators=checked.operators,
        suppressed=len(checked.findings) - len(unsuppressed),
        in_baseline=len(findings) - len(new),
        fails=any(each.severity in failing for each in diagnostics),
        notices=notices,
        internal_errors=internal_errors,
        stand_ins=_stand_ins(older, diagnostics) if older else {},
        sites={each: sites[fault] for each in diagnostics if (fault := _fault(each)) in sites},
    )


def _fault(diagnostic: Diagnostic) -> object:
    """What stays the same when it gets its severity and its fix."""
    return diagnostic.rule, diagnostic.location, diagnostic.message


def _stand_ins(older: OlderVersion, diagnostics: list[Diagnostic]) -> dict[Location, Location]:
    places = {part.location for each in diagnostics for part in each.related}
    places |= {each.location for each in diagnostics}
    return {place: today for place in places if (today := older.stand_in(place))}


def _check(
    analysis: Analysis,
    settings: LintSettings,
    older: OlderVersion | None,
    project: _AboutProject,
    bodies: Bodies,
) -> _Checked:
    from opreg.analysis.ranges import merged

    releases = [*map(analysis.on, analysis.base_choice.older), analysis]
    findings = merged({each.version: _findings(each, settings, older, project, bodies) for each in releases})
    build = analysis.loaded
    names = {*build.inventory.defs, *build.inventory.impls}
    hiding: dict[str, list[NotRead]] = {}
    for each in build.inventory.unread.places:
        hiding.setdefault(each.location.path, []).append(each)
    return _Checked(
        findings=findings,
        hiding=hiding,
        namespaces={name.namespace for name in names if name.namespace},
        comments={file.path: file.reading.comments for file in build.files},
        not_read=tuple(dict.fromkeys([*build.inventory.not_read, *(older.not_read() if older else ())])),
        files=len({file.path for file in build.files if file.reading.declarations}),
        operators=len(names),
    )


def _findings(
    analysis: Analysis,
    settings: LintSettings,
    older: OlderVersion | None,
    project: _AboutProject,
    bodies: Bodies,
) -> list[Suppressible]:
    from opreg.fixes.repairs import repairs_for
    from opreg.lint.anchors import anchored
    from opreg.lint.engine import judge

    previous = older.loaded(analysis) if older else None
    inputs = replace(
        analysis.lint_inputs(),
        previous=previous,
        required_backends=settings.required_backends,
        unbuilt=project.unbuilt,
        is_only_eager=project.is_only_eager,
        bodies=bodies.of,
    )
    context = analysis.lint_context(inputs)
    judged = judge(context, settings.checked)
    pairs = zip(anchored(judged, analysis.loaded.plan), repairs_for(context, judged), strict=True)
    return [replace(finding, repair=repair) for finding, repair in pairs]


def _apply_comments(
    analysis: Analysis, settings: LintSettings, checked: _Checked, was_checked: WasChecked
) -> tuple[list[Suppressible], list[Diagnostic], dict[Diagnostic, Repair]]:
    # A breaking change can point into the older version, whose comments are not ours to judge.
    places = (place for each in checked.findings for place in each.places)
    paths = {place.path for place in places if settings.rules[place.rule].group != "breaking"}
    unread = paths - checked.comments.keys()
    comments = [each for group in checked.comments.values() for each in group]
    comments += comments_in(analysis.store, unread)
    below = CodeLines(SourceLines(analysis.store)).below
    return suppress(
        checked.findings, comments, below, settings.rules, lambda path, rule: was_checked(path, rule, "")
    )


def _baseline(analysis: Analysis, path: str, was_checked: WasChecked) -> Baseline:
    store = analysis.store
    content = store.read_whole(path) if store.exists(path) else None
    return Baseline(path, content, was_checked, store.absolute)


def _write_baseline(
    analysis: Analysis,
    settings: LintSettings,
    findings: list[Suppressible],
    was_checked: WasChecked,
    internal_errors: list[InternalError],
) -> str:
    """Returns a notice of what it did."""
    if (path := settings.baseline) is None:
        help = 'pass `--baseline FILE`, or set baseline = "opreg-baseline.json" in [tool.opreg]'
        raise InputError("no baseline file is named", help=help)
    if internal_errors:
        return f"did not write {path}, as findings may be missing"
    text = _baseline(analysis, path, was_checked).text_accepting(findings)
    analysis.store.write(path, text.encode())
    return f"wrote {path}"


def _was_checked(
    analysis: Analysis,
    settings: LintSettings,
    checked: _Checked,
    not_checked_out: Callable[[str], set[str]],
    path: str,
    rule: str,
    operator: str,
    *,
    is_whole: bool,
) -> bool:
    """A rule that no longer exists has nothing left to find, and neither has a file that is gone."""
    if rule not in settings.rules:
        return True
    store, inputs, path = analysis.store, analysis.inputs, analysis.store.shown(path)
    if not (is_whole and settings.applies(path, rule)):
        return False
    if path not in inputs.paths_read_in_full:
        is_input = store.as_folder(path).startswith(tuple(map(store.as_folder, inputs.paths)))
        if store.exists(path) or not is_input:
            return False
        repository = git.repository_around(store, store.absolute(path))
        return not repository or not_checked_out(repository).isdisjoint(store.upwards(store.absolute(path)))
    return not any(
        not operator or reaches(each, OperatorName.split(operator)) for each in checked.hiding.get(path, ())
    )
