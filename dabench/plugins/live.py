"""Classes and data that Python code passes in place of names. They may have no file at all."""

import dis
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from dabench.errors import UserError
from dabench.plugins import modules
from dabench.plugins.syntax import syntax_hash

OBJECTS: dict[str, Any] = {}
"""By the key that stands for each in a config."""
_BEFORE_ITS_RUN: dict[str, str] = {}
_NO_BEHAVIOUR = {"__doc__", "__dict__", "__weakref__", "__module__", "__firstlineno__"}
_NO_BEHAVIOUR |= {"__annotations__", "__annotate_func__", "__slotnames__", "_abc_impl"}


def provide(definition: Any) -> str:
    """Make a class or a function loadable. Its key changes whenever its behaviour may have."""
    key = _key(definition)
    key = _BEFORE_ITS_RUN.get(key, key)
    OBJECTS[key] = definition
    return key


def settle(key: str) -> None:
    """After a run. What a class did to its own values, such as a list of losses, is no edit."""
    if key in OBJECTS:
        _BEFORE_ITS_RUN[_key(OBJECTS[key])] = key


def _key(definition: Any) -> str:
    return f"python:{definition.__name__}:{behaviour_hash(definition)}"


def behaviour_hash(value: Any) -> str:
    """A hash of an object as it is in memory, and of the user's code and values that it names."""
    return _Walk(value).hash.hexdigest()[:12]


def pack(keys: Iterable[object]) -> bytes:
    """The objects that have these keys, for a worker that cannot import them."""
    objects = {key: OBJECTS[key] for key in keys if isinstance(key, str) and key in OBJECTS}
    if not objects:
        return b""
    import cloudpickle

    definitions = [value for value in objects.values() if isinstance(value, type | FunctionType)]
    # By value, since a worker that imported them would get any later edit of their files.
    theirs = _Walk(definitions).modules - cloudpickle.list_registry_pickle_by_value()
    for name in theirs:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return cloudpickle.dumps(objects)
    except Exception as error:  # Each object fails in its own way.
        raise UserError(f"a sweep's workers cannot be sent what you passed: {error}") from error
    finally:
        for name in theirs:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


def unpack(packed: bytes) -> None:
    """In a worker, take in what its own launcher packed."""
    if packed:
        import cloudpickle

        OBJECTS.update(cloudpickle.loads(packed))


class _Walk:
    """Hashes a definition's instructions, and all of the user's code and values that they name."""

    def __init__(self, start: Any) -> None:
        self.hash, self.modules = hashlib.sha256(), set[str]()
        self._seen: dict[int, Any] = {}
        self._visit(start)

    def _visit(self, value: Any) -> None:
        if isinstance(value, str | bytes | int | float | complex | Path | range | None):
            self.hash.update(repr(value).encode(errors="backslashreplace"))
        elif isinstance(value, tuple) or id(value) not in self._seen:
            self._seen[id(value)] = value
            for part in self._parts(value):
                self._visit(part)

    def _parts(self, value: Any) -> Iterator[Any]:
        yield type(value).__name__
        if isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, CodeType):
            for step in dis.get_instructions(value):
                if step.opname not in ("NOP", "EXTENDED_ARG"):
                    yield step.opname, None if step.opcode in dis.hasjrel else step.argval
        elif isinstance(value, FunctionType):
            yield from self._function_parts(value)
        elif isinstance(value, type):
            yield value.__qualname__
            if self._is_theirs(value.__module__):
                yield (
                    value.__bases__,
                    {k: v for k, v in vars(value).items() if k not in _NO_BEHAVIOUR},
                )
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, list | tuple):
            yield from value
        elif isinstance(value, set | frozenset):
            yield from sorted(value, key=repr)
        else:
            yield from self._object_parts(value)

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        yield function.__qualname__, getattr(function, "__wrapped__", None)
        if not self._is_theirs(function.__globals__.get("__name__")):
            return
        yield function.__code__, function.__defaults__, function.__kwdefaults__
        names = list(_names(function.__code__))
        # A module that is imported only once the function runs is known by its file.
        for name in _names(function.__code__, "IMPORT_NAME"):
            is_known = not name or name.partition(".")[0] in modules.LIBRARIES
            if (
                not is_known
                and (path := modules.locate(name, ()))
                and not modules.is_library_file(path)
            ):
                yield syntax_hash(path.read_bytes())
        reached = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # Its variable has no value yet.
                reached.append(cell.cell_contents)
        reached += [
            function.__globals__.get(name) for name in _names(function.__code__, "LOAD_GLOBAL")
        ]
        for value in reached:
            yield value
            if isinstance(value, ModuleType) and self._is_theirs(value.__name__):
                members = (vars(value).get(name) for name in names)
                reached += [one for one in members if not any(one is other for other in reached)]

    def _object_parts(self, value: Any) -> Iterator[Any]:
        if type(value).__module__.partition(".")[0] in ("logging", "_io", "typing"):
            return
        if hasattr(type(value), "__array__") and hasattr(type(value), "tolist"):
            yield repr(value.tolist())
            return
        yield type(value)
        # What properties, decorated functions and partial functions hold outside their `__dict__`.
        held = ("fget", "__func__", "__wrapped__", "func", "args", "keywords", "__dict__")
        yield from (getattr(value, name, None) for name in held)

    def _is_theirs(self, name: str | None) -> bool:
        name = name or "__main__"
        if name == "__main__" or name not in sys.modules:
            return True
        file = getattr(sys.modules[name], "__file__", None)
        if name.partition(".")[0] in modules.LIBRARIES or not file:
            return False
        if is_theirs := not modules.is_library_file(Path(file)):
            self.modules.add(name)
        return is_theirs


def _names(code: CodeType, instruction: str | None = None) -> Iterator[str]:
    """The names that some code and its inner functions use, or use in one `instruction`."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _names(step.argval, instruction)
        elif step.opcode in dis.hasname and instruction in (None, step.opname):
            yield step.argval
