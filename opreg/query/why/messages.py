"""Finds PyTorch's messages in a paste, by a few distinctive words of each."""

from itertools import islice, product

from opreg.query.why import call_messages, compile_messages, dispatcher_messages, evidence, library_messages
from opreg.query.why.fields import (
    Hit,
    Message,
    Reader,
)
from opreg.query.why.paste import cleaned, phrase

MAX_REPEATS = 500
"""Of one kind of message in a paste, only the first this many are read."""
_READERS: dict[str, Reader] = {
    **dispatcher_messages.READERS,
    **call_messages.READERS,
    **compile_messages.READERS,
    **library_messages.READERS,
}


def recognise(text: str) -> list[Message]:
    """In the order of the paste. Of those that say the same, as from several ranks, the fullest is kept."""
    text = cleaned(text)
    found = [
        (match.start(), match.end(), read)
        for words, read in _READERS.items()
        for match in islice(phrase(words).finditer(text), MAX_REPEATS)
    ]
    found.sort(key=lambda each: each[0])
    messages: dict[tuple[str | None, ...], Message] = {}
    places: dict[tuple[str | None, ...], int] = {}
    for (start, end, read), limit in zip(found, [*(each[0] for each in found[1:]), len(text)], strict=False):
        hit = Hit(text, start, end, limit)
        if message := read(hit):
            subject = message.kind, message.operator, message.key, message.subject
            if subject not in messages or _fullness(message) > _fullness(messages[subject]):
                places.setdefault(subject, start)
                messages[subject] = message
    vaguer = {each for subject in messages for each in _vaguer(subject)}
    kept = [(places[subject], message) for subject, message in messages.items() if subject not in vaguer]
    return evidence.weighed(text, kept)


def _vaguer(subject: tuple[str | None, ...]) -> set[tuple[str | None, ...]]:
    """The same message with fewer details, as when pytest's summary cuts it short."""
    kind, *parts = subject
    return {(kind, *kept) for kept in product(*({each, None} for each in parts))} - {subject}


def _fullness(message: Message) -> int:
    return len(message.table) + len(message.filled) + len(message.details)
