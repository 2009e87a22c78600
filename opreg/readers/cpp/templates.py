"""Templates from which a build generates C++. They are read only to learn which operators they can affect."""

import re

# Capital letters, so that a field outside a literal reads as a macro that is not defined.
VALUE, CONTROL = "\N{CYRILLIC CAPITAL LETTER LITTLE YUS}", "\N{CYRILLIC CAPITAL LETTER BIG YUS}"

_JINJA = re.compile(r"\{%[-+]?\s*(?:if|for|set|macro|include|import|from|block|extends)\b")
_TAG = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)", re.DOTALL)
_INSERTS = re.compile(r"\{\{|\{%[-+]?\s*(?:include|call)\b")
_FIELD = re.compile(rf"{VALUE}+|\{{\{{[^{{}}]*+\}}\}}|\$\{{[^{{}}]*+\}}|@\w++@")
_OPEN_FIELD = re.compile(rf"(?:{CONTROL}|\{{\{{|\{{%|\$\{{).*", re.DOTALL)


def is_jinja(code: str) -> bool:
    return _JINJA.search(code) is not None


def masked(text: str) -> str:
    """A Jinja template with letters for its tags: `VALUE` for those that insert text, else `CONTROL`."""
    return _TAG.sub(lambda tag: (VALUE if _INSERTS.match(tag[0]) else CONTROL) * len(tag[0]), text)


def without_fields(value: str, unknown: str) -> str:
    """A string with `unknown` for what Jinja, CMake or their like fill in."""
    return _OPEN_FIELD.sub(unknown, _FIELD.sub(unknown, value))
