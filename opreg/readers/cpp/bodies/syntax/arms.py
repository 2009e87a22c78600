"""Turns the `#if`s inside one function into something that can be parsed."""

from itertools import groupby

from msgspec.structs import replace

from opreg.model.conditions import can_hold_as_configured
from opreg.readers.cpp.arms import Arm, chain
from opreg.readers.cpp.bodies.syntax.statements import ARM, ARMS_END
from opreg.readers.cpp.tokens import Segment, Token, Tokens, looks_like_macro

_Piece = tuple[tuple[Arm, ...], list[Token]]
_BEFORE_STATEMENTS = ";", "{", "}", ")", ":", "else", ARMS_END


def is_possible(arm: Arm | None) -> bool:
    """Whether the arm can be compiled, as far as the build's defines tell."""
    return all(can_hold_as_configured((link.guard,)) for link in chain(arm))


def without_directives(tokens: Tokens) -> list[Token]:
    """Arms that hold whole statements become alternatives. Of other arms, the first possible one is kept."""
    if not tokens or tokens[0].segment is tokens[-1].segment:
        return list(tokens)
    pieces = [(chain(arm), list(piece)) for arm, piece in groupby(tokens, lambda token: token.segment.arm)]
    shared = sum(len(set(links)) == 1 for links in zip(*(arms for arms, _ in pieces), strict=False))
    return _resolved(pieces, shared)


def _resolved(pieces: list[_Piece], depth: int) -> list[Token]:
    result: list[Token] = []
    for first, group in groupby(pieces, lambda piece: piece[0][depth].first if piece[0][depth:] else None):
        if first is None:
            result += (token for _, tokens in group for token in tokens)
            continue
        arms = {
            arm: _resolved(list(inside), depth + 1)
            for arm, inside in groupby(group, lambda piece: piece[0][depth])
            if is_possible(arm)
        }
        arms = {arm: tokens for arm, tokens in arms.items() if tokens}
        is_open = any(can_hold_as_configured((arm.opposite,)) for arm in arms)
        if (
            is_open
            and result
            and result[-1].text in _BEFORE_STATEMENTS
            and all(map(_are_statements, arms.values()))
        ):
            result += _alternatives(arms)
        else:
            result += next(iter(arms.values()), ())
    return result


def _are_statements(tokens: list[Token]) -> bool:
    texts = [token.text for token in tokens]
    is_whole = texts[-1] in (";", "}", ARMS_END) or (texts[-1] == ")" and looks_like_macro(texts[0]))
    if not is_whole or texts[0] in ("else", "case", "default", ",") or texts.count("(") != texts.count(")"):
        return False
    depth = 0
    for text in texts:
        if text in "{}":
            depth += 1 if text == "{" else -1
            if depth < 0:
                return False
    return not depth


def _alternatives(arms: dict[Arm, list[Token]]) -> list[Token]:
    result: list[Token] = []
    for arm, tokens in arms.items():
        at = tokens[0]
        marker = Token(ARM, at.start, at.end, Segment(at.segment.file, at.start, at.end, arm))
        result += (marker, replace(at, text="{"), *tokens, replace(at, text="}"))
    return [*result, replace(result[-1], text=ARMS_END)]
