"""The errors that commands report: bad input, or a run that failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

on_command_line = ContextVar("on_command_line", default=False)
"""Whether messages are for someone who typed a command, and not for a caller in Python."""

_FLAGS = {"since": "from", "until": "to", "settings": "set", "executor": "dask"}


@dataclass(frozen=True)
class Problem:
    """One thing wrong with the input, printed as `file:line: key: cause; hint`."""

    cause: str
    hint: str = ""
    key: str = ""
    file: str = ""
    line: int | None = None
    code: str = field(default="", compare=False)
    """The kind of problem, such as `no_file`, for callers that treat some kinds apart."""
    variant: str = ""
    """The policy and the sweep point that have the problem, if the scenario has several."""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        cause = f"{self.cause} (with {self.variant})" if self.variant else self.cause
        text = f"{cause}; {self.hint}" if self.hint else cause
        return ": ".join(part for part in (place, self.key, text) if part)


class InputError(ValueError):
    """Bad input, with every problem found in `problems`. Commands exit with status 2 on it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    def is_only(self, code: str) -> bool:
        """Return whether every problem has this `Problem.code`."""
        return all(problem.code == code for problem in self.problems)


class RunError(RuntimeError):
    """A run of valid input that failed, as on a full disk. Commands exit with status 1 on it."""


class Remark(UserWarning):
    """A warning about the machine or a folder that stops nothing. Commands print it as a note."""


def argument(name: str, example: str = "", python: str = "") -> str:
    """Return an argument as the user writes it: `--key a.b` in a shell, `key="a.b"` in Python.

    `python` is the example as a Python expression, where it is not the same text in quotes.
    """
    if on_command_line.get():
        return f"--{_FLAGS.get(name, name).replace('_', '-')} {example}".rstrip()
    if python:
        return f"{name}={python}"
    return f'{name}="{example}"' if example else f"`{name}`"


@contextmanager
def about(name: str) -> Iterator[None]:
    """Make each `InputError` raised inside the block name this argument as its place."""
    try:
        yield
    except InputError as error:
        raise InputError(*(replace(each, key=argument(name)) for each in error.problems)) from None
