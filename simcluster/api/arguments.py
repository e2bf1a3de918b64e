"""Turns the arguments that `fit_log` and `measure` share into what the log readers take."""

from collections.abc import Iterable, Mapping


def conditions(where: Mapping[str, object] | None) -> tuple[tuple[str, str], ...]:
    """Return the `where` argument as pairs of a column and one value."""
    return tuple((name, v) for name, values in (where or {}).items() for v in texts(values))


def texts(values: object) -> list[str]:
    """Return one value, or each of several, as a list of strings."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return [str(value) for value in values]
    return [str(values)]
