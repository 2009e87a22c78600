"""What a dispatch mode is. `modes.py` has those that come with opreg."""

from collections.abc import Sequence
from typing import Any, Protocol

Types = Sequence[type]
Keywords = dict[str, Any] | None


class Overload(Protocol):
    """The operator that a mode is handed. Calling it passes the call on."""

    name: str

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...


class DispatchMode:
    """Sees every call that reaches the Python key while `Runtime.under` holds it.

    Override `__torch_dispatch__`, as for PyTorch's `TorchDispatchMode`. With a `slot` (`fake`, `proxy` or
    `functional`) it sits beneath all modes that have none.
    """

    slot: str | None = None

    @property
    def name(self) -> str:
        """What a recorded step calls it."""
        return self.slot or type(self).__name__

    def __torch_dispatch__(
        self, op: Overload, types: Types, args: tuple[Any, ...] = (), kwargs: Keywords = None
    ) -> Any:
        return op(*args, **kwargs or {})
