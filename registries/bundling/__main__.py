"""Measures releases of PyTorch again or for the first time, and writes their text and the index."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from bundling import text
from bundling.index import index_of
from bundling.release import Recorded, recorded
from opreg.analysis.probing import run_probe
from opreg.dispatcher.base import release_of, spelled
from opreg.dispatcher.facts import Facts
from opreg.dispatcher.packing import tables_of
from opreg.readers.snapshot.layers import bare_base
from opreg.readers.snapshot.measurement import Measurement, snapshot_of

REGISTRIES = Path(__file__).parents[1]
TEXT = REGISTRIES / "releases"
INDEX = REGISTRIES / "opreg_registries" / "releases.index"


def main() -> None:
    parser = argparse.ArgumentParser("registries/regenerate", description=__doc__)
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="VERSION|PYTHON",
        help="a version to install with uv, such as 2.16.0, or an interpreter that has PyTorch's CUDA wheel "
        "(default: every bundled version)",
    )
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--facts", action="store_true", help="measure only the facts that take no long imports")
    only.add_argument("--observed", action="store_true", help="measure only what composites call")
    only.add_argument("--index", action="store_true", help="measure nothing: derive the index from the text")
    options = parser.parse_args()
    releases = text.read(TEXT)
    bundled = [each.header["torch"].partition("+")[0] for each in releases.values()]
    for source in [] if options.index else options.sources or bundled:
        print(source, flush=True)
        with _interpreter(source) as python:
            if options.facts or options.observed:
                answer = run_probe(python, "facts") if options.facts else _observe(python)
                releases[spelled(release_of(answer["torch"]))].facts |= _tables(answer["facts"])
            else:
                release = _measured(python)
                releases[spelled(release_of(release.header["torch"]))] = release
    text.write(TEXT, {version: releases[version] for version in sorted(releases, key=release_of)})
    INDEX.write_bytes(msgspec.msgpack.encode(index_of(list(text.read(TEXT).values()))))


def _measured(python: str) -> Recorded:
    header, declarations = snapshot_of(msgspec.convert(run_probe(python, "snapshot"), Measurement), ())
    facts = tables_of(header.facts) | _tables(run_probe(python, "on-import"))
    facts |= _tables(_observe(python)["facts"])
    return recorded(bare_base(header, declarations, header.layers[0].inconsistent), facts)


def _observe(python: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        command = [str(Path(python).absolute()), "-m", "bundling.observing", str(answer)]
        # PyTorch warns of much in the samples.
        finished = subprocess.run(command, cwd=REGISTRIES, capture_output=True, text=True, check=False)
        if finished.returncode:
            raise SystemExit(finished.stderr[-4000:])
        return json.loads(answer.read_bytes())


def _tables(answer: object) -> dict[str, dict[str, object]]:
    return tables_of(msgspec.convert(answer, Facts))


@contextmanager
def _interpreter(source: str) -> Iterator[str]:
    if Path(source).is_file():
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        python = f"{folder}/bin/python"
        subprocess.run(["uv", "venv", "--quiet", "--python", "3.11", folder], check=True)
        install = ["uv", "pip", "install", "--quiet", "--no-cache", "--python", python]
        subprocess.run([*install, f"torch=={source}", "numpy", "expecttest", "setuptools"], check=True)
        yield python


if __name__ == "__main__":
    main()
