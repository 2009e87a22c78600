"""The releases as text, for Git and for people. `releases/README.md` describes the files."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from bundling.release import Recorded, file_and_line
from opreg.dispatcher.base import release_of, spelled
from opreg.dispatcher.packing import shared_rows

_NESTED_IN_HEADER = ("keys", "rules", "fallbacks", "owners")


def write(folder: Path, releases: Mapping[str, Recorded]) -> None:
    """`releases` are by minor version, oldest first."""
    tables = {
        "dispatcher": [_flat(each.header, _NESTED_IN_HEADER) for each in releases.values()],
        "operators": [each.registrations for each in releases.values()],
        "facts": [_flat_facts(each, observed=False) for each in releases.values()],
        "observed": [_flat_facts(each, observed=True) for each in releases.values()],
    }
    files = {f"{name}.txt": _shared_lines(each, list(releases)) for name, each in tables.items()}
    files |= {f"places/{version}.txt": _place_lines(each.places) for version, each in releases.items()}
    (folder / "places").mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


def read(folder: Path) -> dict[str, Recorded]:
    versions = [
        spelled(each) for each in sorted(release_of(path.name) for path in folder.glob("places/*.txt"))
    ]
    if not versions:
        return {}
    headers, registrations, facts, observed = (
        _read_shared(folder / f"{name}.txt", versions)
        for name in ("dispatcher", "operators", "facts", "observed")
    )
    return {
        version: Recorded(
            _nested(headers[version]),
            registrations[version],
            _read_places(folder / "places" / f"{version}.txt"),
            _nested(facts[version] | observed[version]),
        )
        for version in versions
    }


def _flat(values: Mapping[str, Any], nested: tuple[str, ...]) -> dict[str, Any]:
    rows = {name: value for name, value in values.items() if name not in nested}
    return rows | {f"{name} {inner}": value for name in nested for inner, value in values[name].items()}


def _flat_facts(release: Recorded, *, observed: bool) -> dict[str, Any]:
    tables = {name: rows for name, rows in release.facts.items() if name.startswith("observed.") == observed}
    return _flat(tables, tuple(tables))


def _nested(rows: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for path, value in rows.items():
        name, _, inner = path.partition(" ")
        if inner:
            values.setdefault(name, {})[inner] = value
        else:
            values[name] = value
    return values


def _shared_lines(tables: Sequence[Mapping[str, Any]], versions: list[str]) -> Iterator[str]:
    @cache
    def ranges(bits: int) -> str:
        runs = groupby(enumerate(versions), lambda each: bits >> each[0] & 1)
        return ",".join(_range([version for _, version in run], versions[-1]) for held, run in runs if held)

    for name, bits, value in shared_rows(tables):
        yield f"{name}\t{ranges(bits)}\t{msgspec.json.encode(value).decode()}"


def _range(run: list[str], newest: str) -> str:
    # An open end keeps a new release from touching the lines that it does not change.
    return f"{run[0]}.." if run[-1] == newest else run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}"


def _read_shared(path: Path, versions: list[str]) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {version: {} for version in versions}
    for line in path.read_text(encoding="utf-8").splitlines():
        name, ranges, text = line.split("\t")
        value = msgspec.json.decode(text)
        for ends in (each.split("..") for each in ranges.split(",")):
            for version in versions[versions.index(ends[0]) : versions.index(ends[-1] or versions[-1]) + 1]:
                tables[version][name] = value
    return tables


def _place_lines(places: Mapping[str, list[str]]) -> Iterator[str]:
    split = {place: file_and_line(place) for row in places.values() for place in row}
    numbers = {file: number for number, file in enumerate(sorted({file for file, _ in split.values()}))}
    yield from (f"{number}\t{file}" for file, number in numbers.items())
    yield ""
    for name, row in places.items():
        yield f"{name}\t" + " ".join(f"{numbers[file]}:{line}" for file, line in map(split.__getitem__, row))


def _read_places(path: Path) -> dict[str, list[str]]:
    files, rows = (
        dict(line.split("\t") for line in part.splitlines())
        for part in path.read_text(encoding="utf-8").split("\n\n")
    )

    @cache
    def place(text: str) -> str:
        number, line = text.split(":")
        return files[number] if line == "0" else f"registered at {files[number]}:{line}"

    return {name: list(map(place, row.split())) for name, row in rows.items()}
