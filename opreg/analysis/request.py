"""What the user asked for, and how `load` remembers it."""

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import InputError
from opreg.project import remembered
from opreg.source.store import FileStore


class Request(Struct, frozen=True, kw_only=True):
    """Whatever is left open comes from the inputs or the configuration."""

    inputs: tuple[str, ...] = ()
    torch: str | None = None
    builtins: bool = True
    targets: tuple[str, ...] = ()
    config: str | None = None

    def with_options_of(self, other: "Request") -> "Request":
        """Its own inputs and options, and the other's options where it has none."""
        return replace(
            self,
            torch=self.torch or other.torch,
            builtins=self.builtins and other.builtins,
            targets=self.targets or other.targets,
            config=self.config or other.config,
        )

    def or_remembered(self, store: FileStore) -> "Request":
        """With no inputs of its own, those of the last `load`, and its options unless they are given anew."""
        last = None if self.inputs else remembered.recall(store)
        if last is None:
            return self
        for path in last.inputs:
            if not store.exists(path):
                help = "`opreg load` something else, or `opreg unload`"
                raise InputError(f"{store.shown(path)}, which `opreg load` remembered, is gone", help=help)
        options = Request(
            torch=last.torch, builtins=last.builtins, targets=last.all_targets, config=last.config
        )
        return replace(self, inputs=last.inputs).with_options_of(options)

    def remember(self, store: FileStore) -> None:
        torch = store.absolute(self.torch) if self.torch and store.is_file(self.torch) else self.torch
        inputs, config = tuple(map(store.absolute, self.inputs)), self.config and store.absolute(self.config)
        first, *others = self.targets or [None]
        more = tuple(filter(None, others))
        state = remembered.Remembered(
            store.folder, inputs, torch, self.builtins, first, config, more_targets=more
        )
        remembered.remember(state)
