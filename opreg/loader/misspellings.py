"""Names that are one slip apart: a character added, left out or replaced, or two swapped."""

from collections.abc import Iterable, Iterator

_LENGTHS = range(4, 200)
"""Shorter names are all alike, and longer ones are not typed by hand."""
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Misspellings:
    """Two such names are equal once a character is dropped from either or both, which can be looked up."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_variant: dict[str, list[str]] = {}
        for name in names:
            for variant in set(_variants(name)):
                self._by_variant.setdefault(variant, []).append(name)

    def meant_by(self, written: str) -> list[str]:
        """Other digits make another name, as in `gemm_fp4` and `gemm_fp8`."""
        near = {name for variant in _variants(written) for name in self._by_variant.get(variant, ())}
        return sorted(name for name in near if name.translate(_NO_DIGITS) != written.translate(_NO_DIGITS))


def _variants(name: str) -> Iterator[str]:
    if len(name) in _LENGTHS:
        name = name.lower()
        yield name
        yield from (name[:index] + name[index + 1 :] for index in range(len(name)))
