"""Results go to standard output, all at once; notices and errors to standard error."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

import click
import msgspec

from opreg.analysis.core import Analysis
from opreg.source.files import write_atomically
from opreg_cli.page import Page, harmless, without_workflow_commands

JSON_VERSION = 1
COLOUR_SETTING = "opreg.colour"


@contextmanager
def page(title: str | None = None) -> Iterator[Page]:
    """A page that is printed if the block finishes, so that a failure leaves standard output empty."""
    result = _page_for(sys.stdout)
    if title:
        result.paragraph((title, "dim"))
    yield result
    write(result.text())


def report(analysis: Analysis, **fields: Any) -> None:
    """The one JSON object of a command."""
    write_json(
        {"version": JSON_VERSION, "torch": analysis.version, "inputs": analysis.inputs.paths, **fields}
    )


def fields_of(record: msgspec.Struct) -> dict[str, Any]:
    return msgspec.structs.asdict(record)


def write_file(path: str | None, text: str, details: str = "") -> None:
    """With no path, to standard output: as UTF-8 there too, whatever its encoding."""
    if path is not None:
        write_atomically(path, text.encode())
        notices([f"wrote {path}{details}"])
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    write(text)


def write_json(value: object) -> None:
    text = json.dumps(msgspec.to_builtins(value), indent=2 if sys.stdout.isatty() else None)
    # The same string to a JSON parser, and no longer a command to a CI runner.
    write(text.replace("##[", "##\\u005b") + "\n")


def write_verbatim(text: str) -> None:
    """For a line-based format, which may quote users' text."""
    if not text.replace("\n", "").isprintable():
        text = "\n".join(map(harmless, text.split("\n")))
    write(without_workflow_commands(text))


def write(text: str) -> None:
    write_to(sys.stdout, text)


def write_bytes(content: bytes) -> None:
    write_to(sys.stdout, content)


def write_to(stream: TextIO, text: str | bytes) -> None:
    """Nobody listening is no failure. Nor is any on standard error, where it could not be reported."""
    try:
        if isinstance(text, str):
            stream.write(text)
        else:
            stream.buffer.write(text)
        stream.flush()
    except OSError as failure:
        discard(stream)
        if stream is not sys.stderr and not isinstance(failure, BrokenPipeError):
            raise


def discard(stream: TextIO) -> None:
    """After a failed write. Whatever is still buffered would fail again at exit, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def notices(messages: Iterable[str]) -> None:
    result = _page_for(sys.stderr)
    for message in messages:
        result.paragraph(message, ("note: ", "note"))
    write_to(sys.stderr, result.text())


def error(message: str, help: str | None = None) -> None:
    result = _page_for(sys.stderr)
    first, *rest = message.split("\n")
    result.paragraph(first, ("error: ", "error"))
    for line in rest:
        result.line("  | ", line.strip())
    if help:
        result.paragraph(help, ("help: ", "note"))
    write_to(sys.stderr, result.text())


def _page_for(stream: TextIO) -> Page:
    context = click.get_current_context(silent=True)
    setting = context.meta.get(COLOUR_SETTING, "auto") if context else "auto"
    is_terminal = stream.isatty()
    can_colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = shutil.get_terminal_size().columns if is_terminal else None
    return Page(width, setting == "always" or (setting == "auto" and can_colour))


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """What users' code prints is no part of the result, be it from Python, a C library or a subprocess."""
    import ctypes

    stdout = sys.stdout
    stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        stdout.flush()
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
