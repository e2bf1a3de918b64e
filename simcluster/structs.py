"""NumPy structured types made from annotated classes, which Python and compiled code share."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Int32 = Annotated[int, np.int32]
Records: TypeAlias = np.ndarray[Any, np.dtype[Any]]
"""A structured array. Compiled code reads its elements' fields as attributes."""

R = TypeVar("R")

_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}


@cache
def dtype_of(record: type) -> np.dtype[np.void]:
    """Return the NumPy structured type of a class's annotated fields, which may be nested."""
    hints = get_type_hints(record, include_extras=True)
    return np.dtype([(name, _field_type(hint)) for name, hint in hints.items()], align=True)


def pack(record: type, rows: Iterable[tuple[Any, ...]]) -> Records:
    """Return named tuples as a structured array."""
    return np.array(list(rows), dtype=dtype_of(record))


def unpack(record: type[R], array: Records) -> list[R]:
    """Return a structured array of flat records as named tuples of Python numbers."""
    return [record(*row) for row in array.tolist()]


def concatenate(parts: Sequence[R]) -> R:
    """Return dataclasses of arrays as one, with each field's rows joined in order."""
    fields = zip(*(vars(part).values() for part in parts), strict=True)
    return type(parts[0])(*map(np.concatenate, fields))


def _field_type(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        return get_args(hint)[1]
    return _SCALARS.get(hint) or dtype_of(hint)
