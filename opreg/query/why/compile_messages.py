"""Reads the messages of `torch.compile`, `torch.export` and `opcheck` about operators."""

import re

from opreg.query.why.fields import (
    Hit,
    Kind,
    Message,
    Reader,
    field,
    given,
    name_until,
    one_line,
    qualified,
)
from opreg.query.why.paste import after, before, phrase, unbroken
from opreg.query.why.tracebacks import frames_in, is_while_tracing, traced_operator

_SIZE = re.compile(r"size ?(\d+)==(\d+), ?stride ?(\d+)==(\d+) ?at ?dim=(\d+)")
_IN_OP = re.compile(r"(?:in|for) ?op: ?torch\.ops\.(\w+\.\w+\.(?:default|\w+))")
_ASSIGNED = re.compile(r"(buf\d+) = torch\.ops\.(\w+\.\w+\.\w+)\(")
_EXCEPTION = re.compile(r"^(?:[\w.]{0,100}\.)?(\w{0,60}(?:Error|Exception|SymNode)\b.{0,200})", re.MULTILINE)
_BINDING_NOISE = re.compile(r"PyCapsule\.|pybind11_\w+\.|^None\.")
_LONGEST_QUOTE = 200
_LONGEST_CALL = 16384


def _data_pointer(hit: Hit) -> Message:
    is_traced = is_while_tracing(hit) or phrase("FakeTensor").search(hit.below(60))
    has_no_storage = phrase("that doesn").match(hit.head.lstrip()) and not is_traced
    return Message(
        "traced-data-access", traced_operator(hit), variant="no storage" if has_no_storage else None
    )


def _not_allocated(hit: Hit) -> Message | None:
    """Outside tracing these words are about a tensor whose storage was freed."""
    return _data_pointer(hit) if is_while_tracing(hit) else None


def _alias_annotations(hit: Hit) -> Message | None:
    schema = field(hit.rest, "", ". We only")
    name = name_until(schema, "(")
    is_whole = phrase(". We only").search(hit.rest[:8192])
    return Message("returned-alias", name, details=given(schema=is_whole and schema)) if name else None


def _output_is_input(hit: Hit) -> Message | None:
    """PyTorch leaves the namespace out."""
    name = re.search(r"(\w[\w.:]{0,200})$", unbroken(hit.lead.rstrip().rpartition(" ")[2]))
    is_about_aliases = phrase("may not alias").search(hit.above(1000) + hit.below(1500))
    return Message("undeclared-alias", subject=name[1]) if name and is_about_aliases else None


def _offending_operator(hit: Hit) -> Message | None:
    """2.4 names it last, and a report may end there."""
    name = re.match(r'\s?(\w+)\s?"?$', hit.head)
    is_about_aliases = phrase("may not alias").search(hit.lead)
    return Message("undeclared-alias", subject=name[1]) if name and is_about_aliases else None


def _undeclared(hit: Hit) -> Message | None:
    argument = re.search(r"Argument\s(\w+)\s?$", hit.lead)
    is_mutation = phrase("as mutable").match(hit.head.lstrip())
    if not (argument and (is_mutation or phrase("to alias").match(hit.head.lstrip()))):
        return None
    kind: Kind = "undeclared-mutation" if is_mutation else "undeclared-alias"
    return Message(kind, variant="opcheck", details={"argument": argument[1]})


def _failed_call(hit: Hit) -> Message | None:
    name = re.match(r"\s?(\w+(?:\.\w+){1,2})\(\*", hit.head)
    raised = re.search(r"\}\):\s(?:got\s)?(.+)", hit.below(_LONGEST_CALL))
    if not (name and raised):
        return None
    return Message("failing-fake", qualified(name[1]), details={"raised": raised[1][:_LONGEST_QUOTE]})


def _end_of_a_failed_call(hit: Hit) -> Message | None:
    """The arguments can fill a screen, so a paste may start after the operator's name."""
    if "FakeTensor(" not in hit.above() or phrase("call_").search(hit.above(_LONGEST_CALL)):
        return None
    return Message("failing-fake", details=given(raised=hit.rest.strip().partition("\n")[0][:_LONGEST_QUOTE]))


def _frame_of_a_fake(hit: Hit) -> Message | None:
    """PyTorch calls fakes, and nothing else, through this frame."""
    traceback = hit.below().partition("Traceback (most")[0]
    raised = _EXCEPTION.search(traceback)
    if not (raised and re.match(r'",\sline\s\d+,\sin\s__call__', traceback)):
        return None
    frame = next((each for each in frames_in(traceback[: raised.start()]) if not each.is_pytorchs), None)
    return frame and Message(
        "failing-fake", details={"raised": raised[1], "at": f"{frame.path}:{frame.line}"}
    )


def _other_sizes(hit: Hit) -> Message | None:
    text = unbroken(f"size{hit.below(1000)}")
    if not (sizes := _SIZE.match(text)):
        return None
    differing = [each for each in _SIZE.findall(text) if each[0] != each[1]]
    real, fake, real_stride, fake_stride, dim = differing[0] if differing else sizes.groups()
    what, real, fake = ("size", real, fake) if differing else ("stride", real_stride, fake_stride)
    graph_input = re.search(
        r"assert_size_stride\((?!buf)((?:primals|tangents|arg)\w+)[^\n]*\n[^\n]*$", hit.lead
    )
    details = given(real=real, fake=fake, dim=dim, input=graph_input and graph_input[1])
    return Message("wrong-fake", _asserted_operator(hit), variant=what, details=details)


def _other_rank(hit: Hit) -> Message | None:
    if not phrase("assert_size_stride").search(hit.above(1000)) and not _IN_OP.search(unbroken(hit.head)):
        return None
    return Message("wrong-fake", _asserted_operator(hit), variant="rank")


def _asserted_operator(hit: Hit) -> str | None:
    """Older releases name none, but the paste may show the generated line that made the buffer."""
    if named := _IN_OP.search(hit.below(1000)) or _IN_OP.search(unbroken(hit.below(1000))):
        return qualified(named[1])
    buffers = re.findall(r"assert_size_stride\((buf\d+)", hit.lead)
    return qualified(dict(_ASSIGNED.findall(hit.above())).get(buffers[-1], "")) if buffers else None


def _compared_by_opcheck(hit: Hit) -> Message | None:
    name = name_until(hit.head, "on FakeTensor") if phrase("on FakeTensor").search(hit.head) else None
    difference = one_line(before(after(hit.rest[:1000], "metadata:"), "!", "Traceback", "(scroll"))
    details = given(difference=difference[:_LONGEST_QUOTE])
    return Message("wrong-fake", name, variant="opcheck", details=details) if name else None


def _untraceable(hit: Hit) -> Message | None:
    name = unbroken(field(hit.head, "", "This function")).strip("`. ")
    if not (re.fullmatch(r"[\w.<> ]{1,300}", name) and phrase("This function").search(hit.head)):
        return None
    return Message("untraceable-function", subject=_BINDING_NOISE.sub("", name))


READERS: dict[str, Reader] = {
    "access data pointer of Tensor": _data_pointer,
    "Accessing the data pointer of": _data_pointer,
    "data is not allocated yet": _not_allocated,
    "has alias annotations:": _alias_annotations,
    "(with implementation in": _output_is_input,
    "Offending op:": _offending_operator,
    "is not defined": _undeclared,
    "running call_function": _failed_call,
    "tensors: call_function": _failed_call,
    "**{}): got": _end_of_a_failed_call,
    "_library/utils.py": _frame_of_a_fake,
    "_library\\utils.py": _frame_of_a_fake,
    "expected size": _other_sizes,
    "wrong number of dimensions": _other_rank,
    "comparing the output of": _compared_by_opcheck,
    "how to trace the builtin": _untraceable,
    "due to unsupported builtin": _untraceable,
    "auto_functionalized was not removed": lambda _: Message("auto-functionalized"),
    "auto_functionalized_v2 was not removed": lambda _: Message("auto-functionalized"),
}
