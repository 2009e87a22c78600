"""Turns the backend's log into the tables of `ObservedFacts`."""

from dataclasses import dataclass, field

Tables = dict[str, dict[str, set[str]]]


@dataclass
class _Frame:
    name: str | None
    """None for a call on the host, and for a node of the backward pass."""
    sequence: int
    is_node: bool = False
    is_kernel: bool = False
    calls: set[str] = field(default_factory=set)
    kernels: set[str] = field(default_factory=set)


def add_events(tables: Tables, events: list[list[str]]) -> None:
    def add(table: str, operator: str, names: set[str]) -> None:
        tables.setdefault(table, {}).setdefault(operator, set()).update(names)

    stack = [_Frame(None, 0)]
    makers: dict[int, list[str]] = {}
    for kind, *words in events:
        if kind == "call":
            stack.append(_Frame(words[0], int(words[1])))
        elif kind in ("host", "node"):
            stack.append(_Frame(None, int(words[0]) if words else 0, is_node=kind == "node"))
        elif kind == "kernel":
            stack[-1].is_kernel |= stack[-1].name == words[0]
            stack[-1].kernels.add(words[0])
            stack[-1].calls.add(words[0])
        else:
            frame = stack.pop()
            if frame.is_node:
                for maker in makers.get(frame.sequence, ()) if frame.kernels else ():
                    add("backward_calls", maker, frame.calls)
                    add("backward_kernels", maker, frame.kernels)
                continue
            if frame.name:
                for number in range(frame.sequence, int(words[0])):
                    makers.setdefault(number, []).append(frame.name)
                if frame.is_kernel:
                    # Whatever else it called, autograd did, to save an argument.
                    frame.kernels = {frame.name}
                else:
                    add("calls", frame.name, frame.calls - {frame.name})
                    add("kernels", frame.name, frame.kernels)
            if frame.kernels:
                stack[-1].calls |= {frame.name} if frame.name else frame.calls
                stack[-1].kernels |= frame.kernels
