"""The lines that each framework prints for its steps, starts and saves."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from simcluster.errors import InputError, Problem, about
from simcluster.measuring.training_log import Mark

ISO_TIME = r"20\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
GLOG_TIME = r"[01]\d[0-3]\d \d\d:\d\d:\d\d(?:\.\d+)?"
"""After a letter for the level: `I0706 16:50:26.23`."""
EXAMPLE_PATTERN = r"^(?P<time>\S+ \S+) .*step (?P<step>\d+)"
_TIME, _STEP = f"(?P<time>{ISO_TIME})", r"(?P<step>\d+)"


class Rule(NamedTuple):
    """A kind of line: those that hold `words` and in which `pattern` then matches."""

    mark: Mark
    words: str
    pattern: str = ""
    """Its group `step` is the step. Without a group `time`, the line's first time is taken."""
    offset: int = 0
    """Added to the step."""


@dataclass(frozen=True)
class Format:
    """The patterns that find the steps and other events in one trainer's text log."""

    name: str
    words: str
    """What every line of a step holds."""
    step: re.Pattern[str]
    """Its groups are `time`, `step` and perhaps `batch`."""
    rules: tuple[Rule, ...] = ()
    untimed: str = ""
    """Matches the line of a step even if it has no time."""
    batch: re.Pattern[str] | None = None
    """Finds the batch size in the line of a step, if `step` does not."""


_TORCHRUN = Rule(Mark.LAUNCHED, "] Setting OMP_NUM_THREADS")
_MEGATRON_STEP = rf" iteration +{_STEP}/ *\d+ \|"
_TITAN_STEP = rf"(?:\x1b\[[\d;]*m|- )step: +{_STEP} +(?:\x1b\[[\d;]*m)?loss:"
_MAXTEXT_STEP = rf"completed step: {_STEP},"
_EVENT_TIME = r'(?=.*"timestamp": ?"(?P<time>[^"]+))'
_EVENT_STEP = r'(?=.*"step": ?"?(?P<step>[\d.e+]+))'


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)  # a quarter quicker


def _event(name: str) -> str:
    return rf'^(?=.*"event_type": ?"{name}"){_EVENT_TIME}'


MEGATRON = Format(
    "Megatron-LM",
    " iteration ",
    _compile(rf"{_TIME}.*?{_MEGATRON_STEP}"),
    (
        _TORCHRUN,
        Rule(Mark.INITIALIZED, "[after megatron is initialized]"),
        Rule(Mark.LOADING, " checkpoint from ", r" loading (\w+ )*checkpoint from "),
        Rule(Mark.LOADED, "successfully loaded checkpoint", rf"at iteration +{_STEP}"),
        Rule(Mark.READY, "[before the start of training step]"),
        Rule(Mark.SAVING, "saving checkpoint at iteration", rf"at iteration +{_STEP}"),
        Rule(Mark.SAVED, "successfully saved checkpoint"),
        Rule(Mark.EVALUATED, " loss at iteration "),
    ),
    _MEGATRON_STEP,
    batch=_compile(r"global batch size: +(\d+)\D?"),
)
TORCHTITAN = Format(
    "torchtitan",
    "step: ",
    _compile(rf"{_TIME}.*?{_TITAN_STEP}"),
    (
        _TORCHRUN,
        Rule(Mark.INITIALIZED, " device mesh with"),
        Rule(Mark.LOADING, "Loading the checkpoint"),
        Rule(Mark.LOADED, "Finished loading the checkpoint"),
        Rule(Mark.READY, "Training starts at step", rf"at step {_STEP}", offset=-1),
        Rule(Mark.SAVING, "ing the checkpoint", "(Saving|Staging) the checkpoint"),
        Rule(Mark.SAVED, "ing the checkpoint", "Finished (saving|staging) the checkpoint"),
        Rule(Mark.EVALUATED, "validate step:"),
    ),
    _TITAN_STEP,
)
MAXTEXT = Format(
    "MaxText",
    "completed step: ",
    _compile(rf"(?P<time>{ISO_TIME}|{GLOG_TIME}).*?{_MAXTEXT_STEP}"),
    (
        Rule(Mark.INITIALIZED, "System Information: Jax Version"),
        Rule(Mark.LOADING, "restoring from this run's directory", rf"step {_STEP}"),
        Rule(Mark.LOADING, "Started load checkpoint"),
        Rule(Mark.LOADED, "Finished load in"),
        Rule(Mark.SAVING, "Started save checkpoint"),
        Rule(Mark.SAVING, " to finish before checkpoint"),
        Rule(Mark.SAVED, "Finished blocking save"),
        Rule(Mark.SAVED, "Started an asynchronous checkpoint save"),
        Rule(Mark.SAVED, "Saved a checkpoint at step"),
        Rule(Mark.EVALUATED, "Completed eval after train step"),
    ),
    _MAXTEXT_STEP,
)
GOOGLE = Format(
    "Google's event log",
    '"checkpoint_saved"',
    _compile(_event("checkpoint_saved") + _EVENT_STEP),
    (
        Rule(Mark.LAUNCHED, '"job_started"', _event("job_started")),
        Rule(Mark.LOADED, '"checkpoint_loaded"', _event("checkpoint_loaded") + _EVENT_STEP),
    ),
)
"""Its only steps are those that were saved."""
FORMATS = (MEGATRON, TORCHTITAN, MAXTEXT, GOOGLE)


def from_pattern(pattern: str) -> Format:
    """Return the format that a user's regular expression describes."""
    example = f"write one such as '{EXAMPLE_PATTERN}'"
    with about("pattern"):
        try:
            compiled = re.compile(pattern)
        except re.error as error:
            raise InputError(Problem(f"it is no regular expression: {error}", example)) from None
        if missing := [name for name in ("time", "step") if name not in compiled.groupindex]:
            raise InputError(Problem(f"it has no group named {' or '.join(missing)}", example))
    return Format("text, by the pattern", "", compiled)
