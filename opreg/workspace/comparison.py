"""The two sides of a diff, each a version or a path, and the base of each."""

import os
import re
from collections.abc import Callable

from msgspec.structs import replace

from opreg.diagnostics import InputError, listed
from opreg.query.diff.side import Side
from opreg.workspace.bases import bundled_versions, choose_base
from opreg.workspace.project import Project, Request

Opener = Callable[..., Project]
"""`Project`, or something that takes the same arguments."""


def open_pair(
    old: str, new: str, request: Request, open_project: Opener = Project
) -> tuple[Project, Project]:
    """A side that names no base takes the request's, else the other side's, else the usual one."""
    asked = choose_base(request.torch) if request.torch else None
    first, second = (_open(side, request, open_project) for side in (old, new))
    for project, other in ((first, second), (second, first)):
        choice = asked or (other.base_choice if _names_its_base(other) else None)
        if choice and not _names_its_base(project):
            project.base_choice = choice
            project.notices = [choice.notice] if choice.notice else []
    return first, second


def side_of(project: Project) -> Side:
    has_sources = bool(project.sources and project.sources.file_count)
    is_snapshot = not has_sources and any(each.outline.is_snapshot for each in project.registries)
    return Side(project.dispatcher, is_snapshot=is_snapshot, sources=project.loaded if has_sources else None)


def touched_operators(project: Project) -> set[str]:
    """What the inputs define or implement in any build, even where this base would refuse it."""
    return {step.operator for step in project.loaded.steps if step.operator}


def _open(side: str, request: Request, open_project: Opener) -> Project:
    if os.path.exists(side):
        request = replace(request, inputs=(side,), torch=None)
    elif re.match(r"v?\d+\.\d", side) and not side.endswith((".yaml", ".yml")):
        request = replace(request, inputs=(), torch=side, target=None)
    else:
        help = f"a side is a snapshot, a registry, a source tree, or {listed(bundled_versions(), 'or')}"
        raise InputError(f"{side!r} is neither an existing path nor a PyTorch version", help=help)
    return open_project(request, use_configured_sources=False)


def _names_its_base(project: Project) -> bool:
    outlines = (each.outline for each in project.registries)
    return bool(project.request.torch) or any(each.is_snapshot or each.torch for each in outlines)
