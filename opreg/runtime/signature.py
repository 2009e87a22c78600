"""Boxing: a call's arguments as one value for each of the schema's, and a kernel's result as its returns."""

from collections.abc import Mapping, Sequence
from typing import Any

from opreg.diagnostics import counted
from opreg.runtime.errors import ArgumentError, CallError
from opreg.runtime.tensor import Tensor
from opreg.runtime.values import MismatchError, Wrap, converted, described
from opreg.schema import Argument, Schema, with_bare_marks
from opreg.schema.binding import Binding, bind_call

Values = tuple[Any, ...]
"""One for each argument of the schema, in its order: the stack of a boxed call."""

_Form = tuple[tuple[tuple[int, type | None], ...], Values]
"""The class that each given argument must have, and the defaults of the rest."""

_CLASSES = {"Tensor": Tensor, "int": int, "SymInt": int, "float": float, "bool": bool, "str": str}


class Signature:
    def __init__(self, schema: Schema) -> None:
        arguments = schema.arguments
        self.schema = schema
        self.positional_count = sum(not each.keyword_only for each in arguments)
        self.keyword_names = [each.name for each in arguments if each.keyword_only]
        dispatched = [index for index, each in enumerate(arguments) if each.type.carries_dispatch_keys]
        self.tensor_lists = [index for index in dispatched if arguments[index].type.is_list]
        self.tensors = [index for index in dispatched if index not in self.tensor_lists]
        self.returns_one_tensor = [each.type.kind for each in schema.returns] == ["Tensor"]
        self._plain_forms = self._forms()
        self._bindings: dict[tuple[object, ...], Binding] = {}

    def bind_plain(self, args: Values) -> Values | None:
        """The quick way, for positional arguments that need no conversion."""
        form = self._plain_forms.get(len(args))
        if form is None:
            return None
        checks, defaults = form
        for index, cls in checks:
            if type(args[index]) is not cls or (cls is int and not -(2**63) <= args[index] < 2**63):
                return None
        return args + defaults

    def bind(self, args: Values, kwargs: Mapping[str, Any]) -> Values:
        plain = None if kwargs else self.bind_plain(args)
        return self._bind_any(args, kwargs) if plain is None else plain

    def _bind_any(self, args: Values, kwargs: Mapping[str, Any]) -> Values:
        shape = (len(args), *kwargs)
        binding = self._bindings.get(shape) or bind_call(self.schema, len(args), kwargs)
        values = []
        for source, argument in zip(binding.sources, self.schema.arguments):  # noqa: B905
            if source is None:
                values.append(default_of(argument))
            else:
                values.append(
                    self._checked(args[source] if isinstance(source, int) else kwargs[source], argument)
                )
        if binding.mismatch:
            raise self._refusal(binding.mismatch.problem, binding.mismatch.help)
        self._bindings[shape] = binding
        return (*values, *args[self.positional_count :])

    def from_stack(self, stack: Sequence[Any]) -> Values:
        if len(stack) < len(self.schema.arguments):
            count = counted(len(self.schema.arguments), "argument")
            raise self._refusal(f"takes {count} from the stack, which holds {len(stack)}")
        return self.bind(*self.unboxed(tuple(stack)))

    def unboxed(self, values: Values) -> tuple[Values, dict[str, Any]]:
        """The positional and the keyword-only arguments."""
        start, end = self.positional_count, len(self.schema.arguments)
        return values[:start] + values[end:], dict(zip(self.keyword_names, values[start:end], strict=True))

    def abridged(self, values: Values) -> tuple[Values, dict[str, Any]]:
        """The same without the defaults that can be left out, as PyTorch hands a call to a mode."""
        args, kwargs = self.unboxed(values)
        arguments = self.schema.arguments
        while 0 < len(args) <= self.positional_count and _is_default(args[-1], arguments[len(args) - 1]):
            args = args[:-1]
        keywords = zip(arguments[self.positional_count :], kwargs.values(), strict=True)
        return args, {each.name: value for each, value in keywords if not _is_default(value, each)}

    def written(self, values: Values) -> dict[str, Any]:
        """By name, the arguments that the schema says are changed in place."""
        pairs = zip(self.schema.arguments, values, strict=False)
        return {argument.name: value for argument, value in pairs if argument.is_written}

    def result(self, returned: Any, wrap: Wrap, source: str) -> Any:
        """What the caller gets: None, the one return, or a tuple of several."""
        returns = self.schema.returns
        if self.schema.is_varret:
            return returned
        if not returns and returned is None:
            return None
        if len(returns) == 1:
            return self._checked_return(returned, returns[0], wrap, source)
        if not (returns and isinstance(returned, list | tuple) and len(returned) == len(returns)):
            wanted = counted(len(returns), "value") if returns else "nothing"
            raise CallError(f"{source} must return {wanted}, and it returned {described(returned)}")
        return tuple(
            self._checked_return(*pair, wrap, source) for pair in zip(returned, returns, strict=True)
        )

    def to_stack(self, result: Any) -> list[Any]:
        return [result] if len(self.schema.returns) == 1 else list(result or ())

    def _checked(self, value: Any, argument: Argument) -> Any:
        if value is None and argument.type.kind == "Tensor":
            return None  # PyTorch's undefined tensor.
        try:
            return converted(value, argument.type, argument.size)
        except MismatchError:
            problem = f"needs {argument.type} for its argument {argument.name}, and got {described(value)}"
            raise self._refusal(problem) from None

    def _checked_return(self, value: Any, expected: Argument, wrap: Wrap, source: str) -> Any:
        if value is None and expected.type.kind == "Tensor":
            return None
        try:
            return converted(value, expected.type, None, wrap)
        except MismatchError:
            problem = f"{source} must return {expected.type}, and it returned {described(value)}"
            raise CallError(problem) from None

    def _refusal(self, problem: str, help: str | None = None) -> ArgumentError:
        help = help or f"its schema is {with_bare_marks(str(self.schema))}"
        return ArgumentError(f"{self.schema.name} {problem}", help=help)

    def _forms(self) -> dict[int, _Form]:
        arguments = self.schema.arguments
        classes = [_CLASSES.get(each.type.without_optional.kind) for each in arguments]
        forms: dict[int, _Form] = {}
        for count in range(self.positional_count + 1):
            rest = arguments[count:]
            # A kernel may change a list, so each call gets its own.
            if all(each.has_default and not isinstance(default_of(each), list) for each in rest):
                forms[count] = tuple(enumerate(classes[:count])), tuple(map(default_of, rest))
        return forms


def default_of(argument: Argument) -> Any:
    """PyTorch hardly checks a default against its type, so one that does not fit stays as it is."""
    try:
        return None if argument.default is None else converted(argument.default, argument.type, argument.size)
    except MismatchError:
        return argument.default


def _is_default(value: Any, argument: Argument) -> bool:
    if not argument.has_default:
        return False
    default = default_of(argument)
    return type(value) is type(default) and bool(value == default)
