"""Checkpoint schedules that users write in Python, and how a scenario comes by their code.

A scenario file holds only a name. Python's own import or `load_plugin` puts a function under it.
"""

import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from simcluster.errors import InputError, Problem, on_command_line
from simcluster.scenario.derived.frozen_code import file_text, freeze
from simcluster.scenario.model import Code, Job, Scenario
from simcluster.units import nearest


class Seen(NamedTuple):
    """What an operator could know as an interval begins. Times are in seconds."""

    interval: float
    """The scenario's own, that of the fastest tier. A rule such as `daly` is worked out."""
    pause: float
    """What one checkpoint costs on average: Daly's δ."""
    now: float
    """The time since the run began."""
    since_interruption: float
    """The time since the job's last interruption, or since its start."""
    since_notice: float
    """The time since the last warning about one of its parts, or `math.inf`."""
    interruptions: int
    """How many it has had."""
    work_left: float
    """`math.inf` for a job that runs to the horizon."""
    parameters: Any
    """Those under `checkpoint.schedule.parameters`, as `.power` or as `["power"]`."""


F = TypeVar("F", bound=Callable[[Seen], float])

_functions: dict[str, tuple[FunctionType, str | None]] = {}
"""By name, each with the text that its file had when it ran."""


def schedule(function: F) -> F:
    """A decorator that lets scenarios name a function as their checkpoint schedule.

    The function takes a `Seen` and returns the work before the next checkpoint, in seconds. A
    scenario names it as `checkpoint.schedule: {kind: custom, name: back_off}`. A later function of
    the same name takes its place.
    """
    plain = getattr(function, "py_func", function)  # It may have been given to Numba already.
    if not isinstance(plain, FunctionType) or plain.__name__ == "<lambda>":
        hint = "put @simcluster.schedule, with no brackets, above a def"
        raise InputError(Problem(f"{function!r} is no function with a name", hint))
    _functions[plain.__name__] = plain, file_text(plain)
    return function


def load_plugin(path: Path) -> None:
    """Run a Python file for the schedules that it defines. It can import the files beside it."""
    before = dict(_functions)
    sys.path.append(str(path.absolute().parent))
    try:
        runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(Problem(describe(error), "", "", *place_of(error, str(path)))) from error
    if _functions == before:
        hint = "put @simcluster.schedule above the function"
        raise InputError(Problem("it defines no schedule", hint, file=str(path)))


def describe(error: BaseException) -> str:
    """An exception in the user's code, in one line."""
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"


def place_of(error: BaseException, file: str) -> tuple[str, int | None]:
    """The file, with the last of its lines that an exception passed through."""
    if isinstance(error, SyntaxError) and error.filename == file:
        return file, error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    return file, next((each.lineno for each in reversed(frames) if each.filename == file), None)


def with_code(scenario: Scenario) -> Scenario:
    """The scenario with the code of its custom schedules as it is now, unless it has it already.

    A run does this as it starts, so it uses a function that was redefined after the file was read.
    """
    if all(job.checkpoint.schedule.kind != "custom" for job in scenario.jobs):
        return scenario
    return replace(scenario, jobs=tuple(map(_with_code, scenario.jobs)))


def _with_code(job: Job) -> Job:
    own = job.checkpoint.schedule
    if own.kind != "custom" or own.code:
        return job
    code = _code_of(own.name)
    for name, _ in own.parameters:
        if name not in code.words:
            close = nearest(name, code.words)
            hint = f"did you mean {close}?" if close else "remove it"
            cause = f"it would be ignored, since {own.name} never reads it"
            raise InputError(Problem(cause, hint, f"checkpoint.schedule.parameters.{name}"))
    return replace(job, checkpoint=replace(job.checkpoint, schedule=replace(own, code=code)))


def _code_of(name: str) -> Code:
    if name in _functions:
        return freeze(*_functions[name])
    hint = "define it under @simcluster.schedule, or import the module that does"
    if close := nearest(name, _functions):
        hint = f"did you mean {close}?"
    elif on_command_line.get():
        hint = "add --plugin FILE.py, with the file that defines it"
    cause = f"no schedule called {name} is loaded"
    raise InputError(Problem(cause, hint, "checkpoint.schedule.name"))
