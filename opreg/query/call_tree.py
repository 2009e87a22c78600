"""The tree of calls below a composite."""

from msgspec import Struct

from opreg.dispatcher.dispatcher import Dispatcher
from opreg.keys import names
from opreg.query.needs import Needs, Status, is_outside_backend
from opreg.query.trace import Trace


class ObservedCall(Struct, frozen=True):
    name: str
    status: Status
    """Of its own slot on the backend. A composite that only raises is `missing`."""
    calls: tuple["ObservedCall", ...] | None = ()
    """Given only where the operator first stands in the tree. None if they are not known for this backend."""


class CallTree(Struct, frozen=True):
    operator: str
    backend: str
    calls: tuple[ObservedCall, ...]
    """Any one call makes only some of them."""
    needs: tuple[str, ...]
    """As in `coverage`."""
    backward: tuple[str, ...]
    """What its backward pass calls."""


def tree_below(dispatcher: Dispatcher, trace: Trace) -> CallTree | None:
    """If the call ends in one of PyTorch's composites, and that was seen to call anything."""
    last = trace.steps[-1] if trace.steps and trace.outcome == "ok" else None
    if last is None or last.registered_at not in names.GENERAL_COMPOSITES:
        return None
    keys = dispatcher.keys
    brought = {key for source in trace.sources.values() for key in source if keys.is_backend(key)}
    key = last.key if keys.is_backend(last.key) else max(brought, key=keys.enum_order.__getitem__, default="")
    return _tree(dispatcher, last.operator, key)


def _tree(dispatcher: Dispatcher, name: str, key: str) -> CallTree | None:
    base = dispatcher.base
    if key not in base.key_data.backends:
        return None
    needs = Needs(dispatcher, key, base.observed)
    root, is_outside = needs[name], is_outside_backend(base, key)
    seen = {name}

    def branch(callee: str) -> ObservedCall:
        node = needs[callee]
        if node.is_lacking and node.status == "composite":
            return ObservedCall(callee, "missing")
        if node.calls is None:
            return ObservedCall(callee, node.status, None)
        if callee in seen:
            return ObservedCall(callee, node.status)
        seen.add(callee)
        below = needs.leading_to(root.kernels, node.calls)
        return ObservedCall(callee, node.status, tuple(map(branch, below)))

    if not root.calls:
        return None
    lacking = tuple(sorted(needs.lacking(needs.reached_by(name)))) if is_outside else ()
    return CallTree(name, key, tuple(map(branch, root.calls)), lacking, needs.backward_calls(name))
