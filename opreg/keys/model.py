"""One PyTorch version's keys: their order, their bits and their aliases."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from opreg.diagnostics import InputError, did_you_mean, listed
from opreg.keys import names

_DECORATION = re.compile(r"(\w+(::|\.))*")
_OLD_NAMES = {
    "DefaultBackend": names.COMPOSITE_EXPLICIT,
    "Math": names.COMPOSITE_IMPLICIT,
    "CatchAll": names.UNDEFINED,
}


class KeyData(Struct, frozen=True, forbid_unknown_fields=True):
    """What a snapshot records about keys."""

    backends: tuple[str, ...]
    """Lowest priority first, as are the functionalities."""
    functionalities: tuple[str, ...]
    per_backend: dict[str, str]
    """The functionalities that have one key per backend, and the prefix of those keys' names."""
    aliases: dict[str, tuple[str, ...]]
    autograd_backends: dict[str, tuple[str, ...]]
    """For an Autograd key, the keys at which a kernel keeps a composite out of its slot."""
    included: tuple[str, ...]
    """A new thread's include set."""
    excluded: tuple[str, ...]


class UnknownKeyError(InputError):
    """No dispatch key has this name."""


class KeyModel:
    """Key arithmetic on plain integers: backend bits at the bottom, functionality bits above them."""

    def __init__(self, data: KeyData) -> None:
        self.data = data
        self.aliases = data.aliases
        self.backend_count = len(data.backends)
        self.backend_bits = (1 << self.backend_count) - 1
        self.all_bits = (1 << (self.backend_count + len(data.functionalities))) - 1
        self.bits: dict[str, int] = {names.UNDEFINED: 0}
        """Every key but the aliases, in the order of PyTorch's enum."""
        self._keys_by_functionality: list[tuple[str, ...]] = []
        for index, functionality in enumerate(data.functionalities):
            self.bits[functionality] = 1 << (self.backend_count + index)
        for functionality in data.functionalities:
            self._add_runtime_keys(functionality)
        self.slots = (names.UNDEFINED, *self.members(self.all_bits))
        """The slots of a dispatch table, lowest priority first."""
        self.enum_order = {key: index for index, key in enumerate((*self.bits, *self.aliases))}
        self._alias_members = {alias: frozenset(members) for alias, members in self.aliases.items()}
        self.autograd_backend_bits = {key: self.bits_of(of) for key, of in data.autograd_backends.items()}

    def _add_runtime_keys(self, functionality: str) -> None:
        prefix = self.data.per_backend.get(functionality)
        if prefix is None:
            self._keys_by_functionality.append((functionality,) * self.backend_count)
            return
        keys = tuple(prefix + backend for backend in self.data.backends)
        self._keys_by_functionality.append(keys)
        self.bits.update((key, self.bits[functionality] | 1 << index) for index, key in enumerate(keys))

    def bits_of(self, keys: Iterable[str]) -> int:
        """The set of these keys. As in PyTorch, an alias adds nothing."""
        bits = 0
        for key in keys:
            bits |= self.bits.get(self.exact(key), 0)
        return bits

    def bits_of_a_call(self, keys: Sequence[str]) -> int:
        """For keys that a user adds to a call, where an alias would silently add nothing."""
        for key in keys:
            if key in self.aliases:
                raise InputError(
                    f"{key} is an alias, which kernels are registered at and no call has",
                    help=f"use one of its members: {listed(self.aliases[key], 'or')}",
                )
        return self.bits_of(keys)

    def bits_to_exclude(self, keys: Iterable[str]) -> int:
        """Excluding is by functionality alone, so there an alias can stand for its members."""
        return self.bits_of(member for key in keys for member in self.aliases.get(key, [key]))

    def members(self, bits: int) -> Iterator[str]:
        """The runtime keys in a set, lowest priority first: its functionalities times its backends."""
        for index, keys in enumerate(self._keys_by_functionality):
            if bits >> (self.backend_count + index) & 1:
                yield from (key for key in dict.fromkeys(keys) if self.has(bits, key))

    def has(self, bits: int, key: str) -> bool:
        wanted = self.bits.get(key, 0)
        return bits & wanted == wanted

    def without(self, bits: int, removed: int) -> int:
        """Set difference, which in PyTorch clears functionalities and never a backend."""
        return bits & (~removed | self.backend_bits)

    def below(self, key: str) -> int:
        """The mask that keeps every backend, and the functionalities of lower priority than `key`."""
        functionality = self.bits[key] & ~self.backend_bits
        return max(functionality - 1, self.backend_bits)

    def backend_index(self, bits: int) -> int:
        """The highest backend of a set. With none, PyTorch uses the first."""
        return max((bits & self.backend_bits).bit_length() - 1, 0)

    def highest_backend(self, bits: int) -> str:
        return self.data.backends[self.backend_index(bits)]

    def highest(self, bits: int) -> str:
        """The slot that a call with this set runs."""
        functionality = bits.bit_length() - 1 - self.backend_count
        if functionality < 0:
            return names.UNDEFINED
        return self._keys_by_functionality[functionality][self.backend_index(bits)]

    def keys_for_backend(self, backend_index: int) -> list[str]:
        """One key for each functionality, lowest priority first."""
        return [keys[backend_index] for keys in self._keys_by_functionality]

    def backend_of(self, key: str) -> str | None:
        """`CUDA` for `CUDA`, `SparseCUDA` and `AutogradCUDA`."""
        bits = self.bits.get(key, 0)
        return self.highest_backend(bits) if bits & self.backend_bits else None

    def in_alias(self, key: str, alias: str) -> bool:
        return key in self._alias_members.get(alias, ())

    def expand(self, key: str) -> tuple[str, ...]:
        """The slots that a key stands for: an alias's members, or its own, if it has one."""
        if key in self.aliases:
            return self.aliases[key]
        return tuple(self.members(self.bits[key]))

    def is_backend(self, key: str) -> bool:
        """Whether kernels at this key compute, rather than wrap the kernels below them."""
        return 0 < self.bits.get(key, 0) < self.bits[names.BACKEND_SELECT]

    def is_autograd(self, key: str) -> bool:
        return key == names.AUTOGRAD or self.in_alias(key, names.AUTOGRAD)

    def autocast_key(self, backend: str) -> str | None:
        key = names.AUTOCAST_PREFIX + backend
        return key if key in self.bits else None

    def exact(self, key: str) -> str:
        """`key`, if PyTorch has a key of just that name."""
        if key not in self.enum_order:
            suggestion = did_you_mean(key, self.enum_order) or "`opreg keys` lists them"
            raise UnknownKeyError(f"there is no dispatch key named {key!r}", help=suggestion)
        return key

    def forgiving(self, spelling: str) -> str:
        """The key that `cuda`, `kCUDA`, `DispatchKey.CUDA` or `c10::DispatchKey::CUDA` means."""
        if spelling in self.enum_order:
            return spelling
        bare = _DECORATION.sub("", spelling.strip(), count=1)
        known = {key: key for key in self.enum_order} | _OLD_NAMES
        folded = {prefix + name.lower(): key for name, key in known.items() for prefix in ("k", "")}
        return folded.get(bare.lower()) or self.exact(bare)

    def parse_list(self, text: str) -> list[str]:
        """The keys in `CPU,AutogradCPU`, or in a pasted `DispatchKeySet(CPU, AutogradCPU)`."""
        inner = re.sub(r"^\s*[\w.:]*KeySet\((.*)\)\s*$", r"\1", text, flags=re.DOTALL | re.IGNORECASE)
        return [self.forgiving(word) for word in re.findall(r"[^\s,|{}\[\]]+", inner)]
