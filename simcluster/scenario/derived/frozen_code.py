"""Snapshot a user's schedule function: its source text, and a pickled copy for workers."""

import hashlib
import inspect
import io
import marshal
import pickle
import re
import sys
import sysconfig
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, lru_cache
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from simcluster.errors import InputError, Problem
from simcluster.scenario.model import Code


def file_text(function: FunctionType) -> str | None:
    """Return the source of the file that defines a function, or None in a notebook."""
    path = Path(function.__code__.co_filename)
    return decode_source(path.read_bytes()) if path.suffix == ".py" and path.is_file() else None


def freeze(function: FunctionType, whole_file: str | None) -> Code:
    """Return a snapshot of a function, with the current values of everything that it reads."""
    functions, lines = [function], dict[str, None]()
    for each in functions:
        for name, value in _values_read(each):
            own = [called for called in _held_in(value) if _is_users(_plain(called), function)]
            if not any(called is value for called in own):
                lines[_definition(name, value)] = None
            elif _plain(value) is not value:
                lines[f"# {name} is compiled by Numba"] = None
            functions += (each for each in map(_plain, own) if each not in functions)
    codes = [each.__code__ for each in functions]
    if whole_file is None:
        text = "\n".join(["import simcluster", *lines, *map(_source, reversed(codes))])
    else:
        # They may come from elsewhere, such as the environment or another module.
        home = function.__code__.co_filename
        notes = [line for line in lines if not line.startswith(("import ", "from "))]
        notes += [_source(code) for code in codes if code.co_filename != home]
        heading = f"\n# What {function.__name__} read, as it ran:\n" if notes else ""
        text = whole_file + heading + textwrap.indent("".join(f"{n}\n" for n in notes), "# ")
    return _frozen(tuple(functions), text)


@lru_cache(maxsize=64)
def _frozen(functions: tuple[FunctionType, ...], text: str) -> Code:
    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):  # cloudpickle would drop the name of its file.
                return marshal.loads, (marshal.dumps(value),)
            # Numba would hand back the same object, with the constants that it first saw.
            if _plain(value) is not value and _plain(value) in functions:
                return sys.modules["numba"].njit, (value.py_func,)
            return super().reducer_override(value)

    name, pickled = functions[0].__name__, io.BytesIO()
    with ExitStack() as stack:
        # Workers need not be able to import the user's modules.
        for module in {sys.modules.get(each.__module__) for each in functions} - {None}:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            Pickler(pickled).dump(functions[0])
        except (TypeError, pickle.PicklingError) as error:
            cause = f"{name} reads something that cannot be copied ({error})"
            hint = "let it read only numbers, arrays, modules and functions"
            raise InputError(Problem(cause, hint, "checkpoint.schedule.name")) from None
    words = frozenset(word for each in functions for word in _words(each.__code__))
    return Code(name, text, words, pickled.getvalue())


def _plain(value: Any) -> Any:
    """Return the Python function inside a Numba dispatcher, or any other value unchanged."""
    return value.py_func if type(value).__module__.startswith("numba.core.registry") else value


def _held_in(value: object) -> Iterator[object]:
    """Yield the items of a nested collection, or the value itself if it is no collection."""
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _held_in(each)
    else:
        yield value


def _is_users(value: object, schedule: FunctionType) -> bool:
    """Return whether a value is a function that the user wrote, as opposed to a library's."""
    if not isinstance(value, FunctionType):
        return False
    home = value.__code__.co_filename
    installed = home.startswith((sysconfig.get_path("stdlib"), "<")) or "-packages" in home
    return value.__globals__ is schedule.__globals__ or not installed


def _values_read(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Yield the name and value of each global, closure cell and default that a function reads."""
    code = function.__code__
    words = sorted(_words(code))
    values = {word: function.__globals__[word] for word in words if word in function.__globals__}
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    values |= zip(code.co_freevars, cells, strict=True)
    for name, value in values.items():
        yield name, value
        if isinstance(value, ModuleType) and value.__name__ not in ("math", "numpy"):
            yield from ((f"{name}.{w}", vars(value)[w]) for w in words if w in vars(value))
    if defaults := (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
        yield f"defaults_of_{function.__name__}", defaults


@cache
def _words(code: CodeType) -> frozenset[str]:
    inner = (_words(each) for each in code.co_consts if isinstance(each, CodeType))
    strings = (each for each in code.co_consts if isinstance(each, str))
    return frozenset(code.co_names).union(strings, *inner)


def _definition(name: str, value: object) -> str:
    """Return a line of Python that binds the name to this value, or a comment if none can."""
    if isinstance(value, ModuleType):
        return f"import {value.__name__} as {name}".removesuffix(f" as {value.__name__}")
    if inspect.isroutine(value) and getattr(value, "__module__", None) and "." not in name:
        return f"from {value.__module__} import {value.__name__} as {name}"
    if isinstance(value, np.ndarray):
        return f"{name} = __import__('numpy').array({value.tolist()!r})"
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return f"{name} = {value}" if np.isfinite(value) else f"{name} = float('{value}')"
    if all(isinstance(each, int | float | str | None) for each in _held_in(value)):
        return f"{name} = {value!r}"
    return f"# {name} is a {type(value).__name__}, with the hash {_hash_of(value)}"


def _hash_of(value: object) -> str:
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()[:16]
    except (TypeError, pickle.PicklingError):
        return "unknown"  # `_frozen` refuses it.


@cache
def _source(code: CodeType) -> str:
    try:
        source = textwrap.dedent(inspect.getsource(code))
    except OSError:
        return f"# Python did not keep the text of {code.co_name}, with the hash {_hash_of(code)}"
    return "\n" + re.sub(r"(?m)^@.*\bschedule$", "@simcluster.schedule", source)
