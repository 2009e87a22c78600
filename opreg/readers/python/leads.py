"""Leads: text that another file must hold if it uses one of this file's ways to register."""

from collections.abc import Iterator

from opreg.index.provider import Provider
from opreg.readers.python.api_names import API
from opreg.readers.python.outline import Outline
from opreg.readers.python.reach import Reach
from opreg.readers.python.seeds import SEEDS, module_name


def leads_to(name: str, path: str) -> list[str]:
    """A common word leads to most files, so the module's name, which importers write, stands in."""
    if _is_distinctive(name):
        return [name]
    module = module_name(path)
    if _is_distinctive(module):
        return [module]
    return [f"{module} import", f"{module}.{name}", *[f"import {name}"] * (len(name) > 1)]


def is_used_elsewhere(name: str, path: str, provider: Provider) -> bool:
    return any(
        other != path for lead in leads_to(name, path) for other in provider.containing(lead, "python")
    )


def reexport_leads(outline: Outline, reach: Reach) -> Iterator[str]:
    """For the imports that pass a way to register on."""
    is_package = outline.path.endswith("__init__.py")
    for alias, names in outline.imports.items():
        for name in names:
            if alias == "*" or (name.dotted in API and any(seed in alias for seed in SEEDS)):
                continue
            if reach.through(name):
                is_unused = outline.code.count(alias) <= name.dotted.count(alias) + (alias != name.last)
                if is_package or is_unused or f'"{alias}"' in outline.text:
                    yield from leads_to(alias, outline.path)


def _is_distinctive(name: str) -> bool:
    return "_" in name.strip("_") or len(name) >= 12 or (len(name) > 3 and not name.strip("_")[1:].islower())
