"""Two stacks of kernels at one key, compared."""

from collections.abc import Iterator, Sequence

from opreg.dispatcher.kernels import Kernel
from opreg.dispatcher.records import Registered
from opreg.query.diff.records import KernelChange
from opreg.query.diff.side import Side
from opreg.schema import format_signature, parse_signature

Stack = Sequence[Registered]

_WRITTEN_ONLY = ("fake", "then", "python", "backward")


class KernelComparer:
    """A kernel has no identity but its key, its place in the stack and what both sides know of it."""

    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = old, new
        self._has_snapshot = old.is_snapshot or new.is_snapshot
        self.is_build_against_sources = self._has_snapshot and bool(old.sources or new.sources)

    def changes(
        self, operator: str | None, key: str, old: Stack, new: Stack, *, same_schema: bool = True
    ) -> tuple[list[KernelChange], bool]:
        """The changes, and whether the active kernel is another. A fallback has no operator."""
        old, new = self._knowable(old), self._knowable(new)
        if len(old) == len(new) and all(a.kernel == b.kernel for a, b in zip(old, new, strict=True)):
            return [], False
        gone, came = list(old), []
        for kernel in new:
            same = next(
                (each for each in gone if not any(self._differences(each, kernel, same_schema))), None
            )
            if same is None:
                came.append(kernel)
            else:
                gone.remove(same)
        is_active_same = bool(old and new) and not any(self._differences(old[-1], new[-1], same_schema))
        is_active_new = any(each is new[-1] for each in came) or any(each is old[-1] for each in gone)
        if not (gone or came or is_active_same):
            gone, came = [old[-1]], [new[-1]]
        changes = []
        if gone and came:
            was, now = gone.pop(), came.pop()
            detail = "; ".join(self._differences(was, now, same_schema))
            changes.append(KernelChange(key, "changed", detail, _place(now)))
        changes += (
            KernelChange(key, "removed", _detail(each, old), _place(each), self._old.condition(operator, key))
            for each in gone
        )
        changes += (
            KernelChange(key, "added", _detail(each, new), _place(each), self._new.condition(operator, key))
            for each in came
        )
        return changes, is_active_new or not is_active_same

    def _knowable(self, stack: Stack) -> Stack:
        """Keeps what can be compared: sources do not say which of several files' kernels a build holds."""
        if not self.is_build_against_sources:
            return stack
        own = [each for each in stack if not each.builtin]
        return [*(each for each in stack if each.builtin), *own[-1:]]

    def _differences(self, old: Registered, new: Registered, same_schema: bool) -> Iterator[str]:
        was, now = old.kernel, new.kernel
        if was.convention != now.convention and (
            not self.is_build_against_sources or was.is_fallthrough or now.is_fallthrough
        ):
            yield f"was {was.convention}, now {now.convention}"
        if self.is_build_against_sources:
            return
        if was.name and now.name and was.name != now.name:
            yield f"was {was.name}, now {now.name}"
        # After a change of schema, every typed kernel has another type: that is no news.
        if same_schema:
            yield from _type_differences(was, now)
        if not (self._has_snapshot or old.builtin or new.builtin):
            for field in _WRITTEN_ONLY:
                if (before := getattr(was, field)) != (after := getattr(now, field)):
                    yield f"`{field}` was {_setting(before)}, now {_setting(after)}"


def _type_differences(was: Kernel, now: Kernel) -> Iterator[str]:
    if was.signature and now.signature and was.signature != now.signature:
        before, after = (format_signature(parse_signature(each)) for each in (was.signature, now.signature))
        if before != after:
            yield f"took {before}, now {after}"
            return
    types = was.cpp_signature, now.cpp_signature
    if all(types) and len({"".join((each or "").split()) for each in types}) > 1:
        yield f"was {was.cpp_signature}, now {now.cpp_signature}"


def _setting(value: str | bool | None) -> str:
    return "set" if value is True else value or "unset"


def _detail(registered: Registered, stack: Stack) -> str:
    kernel = registered.kernel
    kind = "fake" if kernel.fake else kernel.convention
    text = f"{kernel.name}, {kind}" if kernel.name else kind
    if registered is not stack[-1]:
        return f"{text}, shadowed"
    return f"{text}, over another" if len(stack) > 1 else text


def _place(registered: Registered) -> str | None:
    return None if registered.builtin else registered.origin.place
