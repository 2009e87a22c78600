"""The extensions that a setup script makes, as targets."""

import ast
import re
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from opreg.diagnostics import Location
from opreg.model.builds import EXTENSION_NAME, BuildGap, BuildTarget, Define
from opreg.model.conditions import (
    AllOf,
    AnyOf,
    Atom,
    Condition,
    Formula,
    Not,
    all_of,
    any_of,
    formula_of,
    negation,
)
from opreg.readers.builds.flags import flags_in, macro_of
from opreg.readers.builds.options import Options, either, numbered
from opreg.readers.builds.setup_script.paths import Paths
from opreg.readers.python.core.interpreter import Interpreter
from opreg.readers.python.core.values import Arguments, Either, Instance, KnownObject, Native, Value
from opreg.source.kinds import kind_of

_MAKERS = (
    *(f"torch.utils.cpp_extension.{kind}Extension" for kind in ("Cpp", "CUDA", "Sycl")),
    *(f"{module}.Extension" for module in ("setuptools", "setuptools.extension", "distutils.core")),
)
_SETUPS = ("setuptools.setup", "distutils.core.setup")
_LISTS = ("define_macros", "extra_compile_args", "include_dirs", "undef_macros")
_EQUALITY = re.compile(r"Compare\((.*), Eq\(\), '([^']*)'\)")
"""The name of the atom for `x == "text"`."""


def is_maker(name: str) -> bool:
    """Whether a callable of this name makes an extension. Other packages name theirs as PyTorch does."""
    return name.endswith("Extension") and "Build" not in name


class _Made(Struct, eq=False):
    origin: Location
    guards: Condition
    arguments: Arguments
    given: Formula | None = None
    """Under which options it is passed to `setup`. None if no such call is seen."""


class _Extension(KnownObject):
    """Its attributes are the lists that it was given, which a script may go on to change."""

    made: _Made | None = None


class Extensions:
    def __init__(self, interpreter: Interpreter, paths: Paths) -> None:
        self.gaps: list[BuildGap] = []
        self._interpreter = interpreter
        self._paths = paths
        self._options = Options(paths.files.store.shown(paths.folder))
        self._made: list[_Made] = []
        self._atoms: dict[Atom, Atom] = {}

    def natives(self) -> dict[str, Native]:
        imported = (name for names in self._interpreter.module.imports.values() for name in names)
        others = [
            name.dotted
            for name in imported
            if is_maker(name.last) and self._interpreter.resolve(name) is name
        ]
        return dict.fromkeys((*_MAKERS, *others), Native(self._make)) | dict.fromkeys(
            _SETUPS, Native(self._setup)
        )

    def targets(self) -> tuple[BuildTarget, ...]:
        targets: dict[str, BuildTarget] = {}
        for made in self._made:
            with self._interpreter.under(*made.guards):
                for name, when in self._leaves(made.arguments.bind("name")[0]):
                    target = self._target(
                        made, name, when if made.given is None else all_of((when, made.given))
                    )
                    targets[target.name] = (
                        _joined(targets[target.name], target) if target.name in targets else target
                    )
        return tuple(target for target in targets.values() if target.sources)

    def _make(self, arguments: Arguments) -> Value:
        interpreter = self._interpreter
        name, sources = arguments.bind("name sources")
        attributes: dict[str, Value] = {each: [] for each in _LISTS}
        attributes |= arguments.kwargs | {"name": name, "sources": sources}
        made = _Made(interpreter.current_call.location, interpreter.guards, Arguments([], attributes))
        self._made.append(made)
        return _Extension(attributes, made=made)

    def _setup(self, arguments: Arguments) -> Value:
        location = self._interpreter.current_call.location
        for value, when in self._leaves(arguments.kwargs.get("ext_modules", arguments.rest)):
            if isinstance(value, _Extension) and value.made:
                value.made.given = either(value.made.given or False, when)
            # An object of the script's own class stands for a library that another tool builds.
            elif not (value is None or isinstance(value, Instance)):
                self.gaps.append(BuildGap(location, "not all of `ext_modules` is known"))
        return None

    def _target(self, made: _Made, name: Value, given: Formula) -> BuildTarget:
        paths, shown = self._paths, self._paths.files.store.shown
        sources: dict[str, Formula] = {}
        for source, when in self._leaves(made.arguments.bind("name sources")[1]):
            if not isinstance(source, str):
                self.gaps.append(BuildGap(made.origin, "not all of the extension's sources are known"))
            elif kind_of(source) == "c++" and not paths.files.is_file(paths.absolute(source)):
                self.gaps.append(BuildGap(made.origin, f"there is no file {shown(paths.absolute(source))}"))
            elif kind_of(source) == "c++":
                path = shown(paths.absolute(source))
                sources[path] = either(sources.get(path, False), all_of((given, when)))
        given_as = partial(self._keyword, made.arguments)
        defines = [Define(EXTENSION_NAME, name.rpartition(".")[2], given)] if isinstance(name, str) else []
        folders = [each for each, _ in given_as("include_dirs") if isinstance(each, str)]
        for word, when in given_as("extra_compile_args"):
            for kind, text in flags_in([word] if isinstance(word, str) else []):
                if kind == "include":
                    folders.append(text)
                elif macro := macro_of(text):
                    defines.append(Define(macro[0], macro[1] if kind == "define" else None, when))
        for pair, when in given_as("define_macros", in_pairs=True):
            if isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str):
                values = ((value, all_of((when, holds))) for value, holds in self._leaves(pair[1]))
                known = ((v, holds) for v, holds in values if isinstance(v, str | int | None))
                defines += (Define(str(pair[0]), "1" if v is None else str(v), holds) for v, holds in known)
        defines += (
            Define(str(each), None, when) for each, when in given_as("undef_macros") if isinstance(each, str)
        )
        return BuildTarget(
            name=str(name) if isinstance(name, str) else f"{made.origin}#{self._made.index(made)}",
            system="setup.py",
            origin=Location(made.origin.path, made.origin.line),
            when=given,
            sources=sources,
            defines=tuple(defines),
            include_paths=tuple(
                shown(p) for p in dict.fromkeys(map(paths.absolute, folders)) if paths.files.is_inside(p)
            ),
        )

    def _keyword(
        self, arguments: Arguments, name: str, *, in_pairs: bool = False
    ) -> list[tuple[Value, Formula]]:
        return self._leaves(arguments.kwargs.get(name, []), in_pairs=in_pairs)

    def _leaves(self, value: Value, *, in_pairs: bool = False) -> list[tuple[Value, Formula]]:
        """What stands in nested lists, in a dict's values and among options, each with when it does."""
        interpreter, leaves = self._interpreter, list[tuple[Value, Formula]]()

        def visit(each: Value) -> Value:
            interpreter.step()
            each = interpreter.force(each)
            if isinstance(each, Either):
                for condition, option in interpreter.alternatives(each):
                    with interpreter.under(*condition):
                        visit(option)
            elif isinstance(each, list | dict) or (isinstance(each, tuple) and not in_pairs):
                for item in list(each.values() if isinstance(each, dict) else each):
                    visit(item)
            else:
                leaves.append(
                    (
                        str(each) if isinstance(each, str) else each,
                        self._as_option(formula_of(interpreter.guards)),
                    )
                )
            return None

        visit(value)
        return leaves

    def _as_option(self, formula: Formula) -> Formula:
        """Whatever the script tests is tested when it builds, and not when the library is loaded."""
        match formula:
            case Not(operand):
                return negation(self._as_option(operand))
            case AllOf(operands) | AnyOf(operands):
                return (all_of if isinstance(formula, AllOf) else any_of)(map(self._as_option, operands))
            case Atom(name=name):
                if formula not in self._atoms:
                    equality = _EQUALITY.fullmatch(name)
                    comparison = self._options.equals(*equality.groups()).comparison if equality else None
                    node = self._interpreter.tests.get(formula)
                    label = numbered(ast.unparse(node) if node else name, len(self._atoms) + 1)
                    self._atoms[formula] = Atom(
                        "option", self._options.atom(label).name, comparison=comparison
                    )
                return self._atoms[formula]
        return formula


def _joined(first: BuildTarget, second: BuildTarget) -> BuildTarget:
    """Two arms of an `if` often make an extension of one name."""
    sources = {path: either(first.sources.get(path, False), when) for path, when in second.sources.items()}
    defines: dict[tuple[str, str | None], Formula] = {}
    for each in (*first.defines, *second.defines):
        defines[each.name, each.value] = either(defines.get((each.name, each.value), False), each.when)
    return replace(
        first,
        when=either(first.when, second.when),
        sources=first.sources | sources,
        defines=tuple(Define(*macro, when) for macro, when in defines.items()),
        include_paths=tuple(dict.fromkeys(first.include_paths + second.include_paths)),
    )
