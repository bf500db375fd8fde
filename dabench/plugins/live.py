"""Classes and data that Python code passes in place of names. They may have no file at all."""

import copyreg
import dis
import hashlib
import inspect
import sys
from bisect import bisect_left
from collections import defaultdict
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
_Scalar = str | bytes | int | float | complex | Path | range | None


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
        # Holding each object keeps its id from being used again.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._visit(start)

    def _visit(self, value: Any) -> None:
        if isinstance(value, _Scalar):
            self.hash.update(repr(value).encode(errors="backslashreplace"))
        elif id(value) in self._seen:
            self.hash.update(b"@%d" % self._seen[id(value)][0])
        else:
            # Python may or may not share equal constants.
            if not isinstance(value, tuple | frozenset | CodeType):
                self._seen[id(value)] = len(self._seen), value
            self.hash.update(b"(")
            for part in self._parts(value):
                self._visit(part)
        self.hash.update(b";")

    def _parts(self, value: Any) -> Iterator[Any]:
        yield type(value)
        if isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, CodeType):
            yield from _code_parts(value)
        elif isinstance(value, FunctionType):
            yield from self._function_parts(value)
        elif isinstance(value, type):
            yield value.__qualname__
            if self._is_theirs(value.__module__):
                yield (
                    value.__bases__,
                    {k: v for k, v in vars(value).items() if k not in _NO_BEHAVIOUR},
                )
            else:
                yield value.__module__
        elif isinstance(value, Mapping):
            yield value.default_factory if isinstance(value, defaultdict) else None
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
            yield function.__module__, function.__name__
            # What a decorator was given counts, and the caches that it keeps do not.
            for held in _closure(function):
                is_given = isinstance(held, _Scalar | tuple) or inspect.isroutine(held)
                yield held if is_given else type(held)
            return
        yield function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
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
        named = _names(function.__code__, "LOAD_GLOBAL", "LOAD_NAME")
        reached = [*_closure(function), *map(function.__globals__.get, named)]
        for value in reached:
            yield value
            if isinstance(value, ModuleType) and self._is_theirs(value.__name__):
                members = (vars(value).get(name) for name in names)
                reached += [one for one in members if not any(one is other for other in reached)]

    def _object_parts(self, value: Any) -> Iterator[Any]:
        if type(value).__module__.partition(".")[0] in ("logging", "_io", "typing"):
            return
        if hasattr(type(value), "__array__") and hasattr(type(value), "tolist"):
            yield str(getattr(value, "dtype", None)), repr(value.tolist())
            return
        if inspect.isroutine(value):  # One that is written in C has only its name.
            yield from (getattr(value, name, None) for name in ("__module__", "__qualname__"))
            owner = getattr(value, "__self__", None)
            yield None if _is_seeded_by_runs(owner) else owner
        else:
            yield _pickled_state(value)
        # What properties, decorated functions and partial functions hold outside their `__dict__`.
        held = ("fget", "fset", "__func__", "__wrapped__", "func", "args", "keywords", "__dict__")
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


def _code_parts(code: CodeType) -> Iterator[Any]:
    """Places in the code are counted in instructions, so that its layout plays no part."""
    bytecode: Any = dis.Bytecode(code)
    steps = [step for step in bytecode if step.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [step.offset for step in steps]
    yield code.co_varnames, code.co_argcount, code.co_kwonlyargcount
    for step in steps:
        if step.opcode in dis.hasjrel:
            yield step.opname, bisect_left(offsets, step.argval)
        elif step.opcode in dis.hasconst:  # `dis` leaves out the names of a call's keywords.
            yield step.opname, code.co_consts[step.arg]
        else:
            yield step.opname, step.argval
    for entry in bytecode.exception_entries:
        yield tuple(bisect_left(offsets, at) for at in (entry.start, entry.end, entry.target))


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # Its variable has no value yet.
            yield cell.cell_contents


def _pickled_state(value: Any) -> Any:
    """What pickle would store, which reaches slots and the state of objects written in C."""
    with suppress(Exception):  # Each object refuses in its own way.
        reduce = copyreg.dispatch_table.get(type(value))
        parts = reduce(value) if reduce else value.__reduce_ex__(4)
        return parts if isinstance(parts, str) else (parts[:3], [list(p or ()) for p in parts[3:5]])
    return None


def _is_seeded_by_runs(owner: Any) -> bool:
    """Whether it is the generator behind `random` or `numpy.random`, whose state is no edit."""
    libraries = filter(None, map(sys.modules.get, ("random", "numpy.random")))
    return any(owner is library.shuffle.__self__ for library in libraries)


def _names(code: CodeType, *instructions: str) -> Iterator[str]:
    """The names that some code and its inner functions use, or use in those `instructions`."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _names(step.argval, *instructions)
        elif step.opcode in dis.hasname and (not instructions or step.opname in instructions):
            yield step.argval
