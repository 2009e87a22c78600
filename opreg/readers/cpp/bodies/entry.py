"""Finds a registered function, and runs it on its schema's arguments."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from opreg.diagnostics import Location
from opreg.index.provider import Provider
from opreg.model.bodies import BaseOperators, Body, KernelFunction, ReturnedArgument
from opreg.readers.cpp.bodies.calls import Interpreter
from opreg.readers.cpp.bodies.chains import Step, chain_to, location_of
from opreg.readers.cpp.bodies.conditions import Symbol
from opreg.readers.cpp.bodies.definitions import Function, Site, Unit
from opreg.readers.cpp.bodies.project import Project
from opreg.readers.cpp.bodies.stack import with_deep_stack
from opreg.readers.cpp.bodies.state import Way
from opreg.readers.cpp.bodies.syntax.brackets import Run
from opreg.readers.cpp.bodies.syntax.nodes import Lambda, Name, Variable
from opreg.readers.cpp.bodies.values import UNKNOWN, Kind, Memory, Overloads, Record, Scope, Value, memories
from opreg.readers.cpp.outline import outline_of
from opreg.readers.cpp.scanning import ScannedFile
from opreg.readers.cpp.tokens import OverLimitError, Segment, Token, tokenize
from opreg.schema import Schema, parse_printed


def read_body(kernel: KernelFunction, provider: Provider, base: BaseOperators) -> Body:
    project = Project(provider)
    unit = project.unit(kernel.registered_in or kernel.location.path)
    schema = parse_printed(kernel.schema)
    reader = _Reader(schema, base, project)
    marked = frozenset(index for index, each in enumerate(schema.arguments) if each.is_written)
    trusted = reader.interpreter.trusted = marked if kernel.trusts_marks else frozenset()
    exceeded = None
    try:
        if unit:
            with_deep_stack(partial(reader.read, kernel, unit))
    except OverLimitError as error:
        exceeded = str(error)
    except RecursionError:
        exceeded = "the depth of nesting"
    if reader.definition is None:
        return Body(exceeded=exceeded)
    effects = reader.interpreter.effects
    tensors = [index for index, each in enumerate(schema.arguments) if each.type.mentions_tensor]
    return Body(
        reader.definition,
        tuple(effects.on(index, is_complete=not (exceeded or index in trusted)) for index in tensors),
        tuple(reader.returned.values()),
        exceeded=exceeded,
    )


class _Reader:
    def __init__(self, schema: Schema, base: BaseOperators, project: Project) -> None:
        self._schema, self._project = schema, project
        optional = frozenset(index for index, each in enumerate(schema.arguments) if each.type.is_optional)
        self.interpreter = Interpreter(optional, base, project)
        self.definition: Location | None = None
        self.returned: dict[tuple[int, int], ReturnedArgument] = {}

    def read(self, kernel: KernelFunction, unit: Unit) -> None:
        if kernel.name == "lambda":
            self._read_lambda(kernel.location, unit)
            return
        name = _parsed_name(kernel.name or "", unit)
        declared = (
            [each for each in unit.functions(name.parts[-1]) if _stands_at(each, kernel.location)]
            if name
            else []
        )
        if not name or not declared:
            return
        first, count = declared[0], len(self._schema.arguments)
        namesakes = [each for each in unit.functions(name.parts[-1]) if each.site.scope == first.site.scope]
        fitting = [each for each in namesakes if len(_for_schema(each.parameters)) == count]
        functions = [each for each in self._project.with_bodies(fitting) if each.has_body]
        if not functions:
            return
        self.definition = location_of(functions[0].name.token)
        if not any(each.type.mentions_tensor for each in self._schema.arguments):
            return
        template = self.interpreter.template_arguments(name.arguments, Scope(first.site))
        ways: list[Way] = [({}, partial(self._run, each, template)) for each in functions]
        assumption = f"Of the {len(ways)} definitions of `{name.parts[-1]}`, this one is linked."
        self.interpreter.branch(ways, (lambda: assumption) if len(ways) > 1 else None, are_rivals=True)

    def _run(self, function: Function, template: tuple[Value, ...]) -> Value:
        arguments = self._arguments(function.parameters)
        overloads = Overloads((function,), template)
        self.interpreter.run(function, overloads, arguments, function.name.token, self._give_back)
        return ()

    def _read_lambda(self, location: Location, unit: Unit) -> None:
        found = _lambda_at(location, unit)
        if found and len(_for_schema(found[0].parameters)) == len(self._schema.arguments):
            self.definition = location
            self.interpreter.run_lambda(*found, self._arguments(found[0].parameters), self._give_back)

    def _arguments(self, parameters: Sequence[Variable]) -> list[Value]:
        own = _for_schema(parameters)
        values = [UNKNOWN] * (len(parameters) - len(own))
        for index, (argument, parameter) in enumerate(zip(self._schema.arguments, own, strict=True)):
            step = Step(
                None, self.interpreter.frame, parameter.token, f"the kernel takes it as `{parameter.name}`"
            )
            kind: Kind = "list" if argument.type.without_optional.is_list else "tensor"
            values.append((Memory(index, kind, step) if argument.type.mentions_tensor else Symbol(),))
        return values

    def _give_back(self, value: Value, token: Token) -> None:
        interpreter = self.interpreter
        is_tuple = len(self._schema.returns) > 1
        results = [
            (position, item)
            for each in value
            if isinstance(each, Record)
            for position, item in each.fields.items()
        ]
        for position, result in results if is_tuple else [(0, value)]:
            result = interpreter.possible(result)
            for memory in memories(result):
                if memory.kind in ("tensor", "list") and not memory.merged and isinstance(position, int):
                    witness = interpreter.witness(interpreter.stepped(memory, token, "it is returned"))
                    found = ReturnedArgument(memory.index, chain_to(*witness), bool(memory.view), position)
                    earlier = self.returned.setdefault((memory.index, position), found)
                    if len(found.chain.assumptions) < len(earlier.chain.assumptions):
                        self.returned[memory.index, position] = found


def _for_schema(parameters: Sequence[Variable]) -> Sequence[Variable]:
    return parameters[1:] if parameters and parameters[0].type.word == "DispatchKeySet" else parameters


def _parsed_name(text: str, unit: Unit) -> Name | None:
    segment = Segment(ScannedFile("<kernel>", text, exists=False), 0, len(text))
    node = unit.code.expression(Run(tokenize(segment, 0, len(text))).whole())
    return node if isinstance(node, Name) else None


def _stands_at(function: Function, location: Location) -> bool:
    head = function.inclusion.file.location(function.item.start, function.item.head_end)
    return head.path == location.path and head.line <= location.line <= head.end_line


def _lambda_at(location: Location, unit: Unit) -> tuple[Lambda, Site] | None:
    """The lambda that is written there, in the registering file itself and not in a macro."""
    main = unit.translation.main
    lines = main.file.text.split("\n", location.line - 1)
    start = len(main.file.text) - len(lines[-1]) + location.column - 1
    items = outline_of(main.file).items
    position = bisect_right(items, start, key=lambda item: item.start) - 1
    if location.path != main.file.path or position < 0 or main.file.code[start : start + 1] != "[":
        return None
    run = unit.code.macros.expanded(unit.code.tokens(main, start, items[position].end))
    end = run.find("{}", 0, len(run.tokens)) + 1
    node = unit.code.expression(Run(run.tokens[:end]).whole())
    return (node, Site(unit, unit.symbols.scope(items[position].scope))) if isinstance(node, Lambda) else None
