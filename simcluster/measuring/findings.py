"""What `measure` finds, as the typed records of its JSON. Times that end in `_s` are seconds."""

from typing import Literal

from simcluster.record import Record


class Stop(Record):
    """One interruption."""

    at_s: float
    """The last record before it, from the window's start."""
    at: str | None
    """The same as a date, if the log has dates."""
    length_s: float
    """Without training. The steps that are done again come on top."""
    last_step: int
    resumed_after: int
    repeated_steps: int
    starts: int
    """How many starts the log shows in it, those that failed included."""
    evidence: Literal["rollback", "start", "gap"]
    """The surest sign of it: the step went back, the job started again, or nothing was logged."""


class Pause(Record):
    """Pauses that keep a rhythm."""

    every_steps: float
    count: int
    mean_s: float


class Saves(Record):
    """What the log shows of its saves."""

    every_steps: float | None
    known_from: Literal["given", "saves", "rhythm", "rollbacks"] | None
    pauses: int
    mean_pause_s: float | None


class HalfTest(Record):
    """The goodput of the second half, beside what the first half alone predicts."""

    first_half: float
    stops_seen: int
    predicted: float
    low: float
    high: float
    """The middle 90% of the simulated second halves runs from `low` to `high`."""
    second_half: float
    holds: bool


class Finish(Record):
    """The time by which the run has finished with this chance."""

    chance: float
    after_s: float | None
    """From the window's end. None if it is more than 100 times the work that is left."""
    date: str | None


class Change(Record):
    """What one improvement would save of the rest of the run, on average."""

    change: str
    saves_s: float
    goodput: float


class RestOfRun(Record):
    """The rest of the run."""

    total_steps: int
    steps_left: int
    goodput: float
    finish: list[Finish]
    changes: list[Change]
    """The three that gain most."""


class MeasuredRun(Record):
    """A run, as its log shows it."""

    logs: list[str]
    format: str
    since: str | None
    until: str | None
    goodput: float
    goodput_between_steps: float
    """From the first step that was logged to the last."""
    wall_s: float
    step_time_s: float
    """The healthy pace, at the last batch size."""
    step_time_by_batch_s: dict[int, float]
    first_step: int
    last_step: int
    kept_steps: int
    repeated_steps: int
    interruptions: int
    ledger_s: dict[str, float]
    before_first_step_s: float
    after_last_step_s: float
    checkpoints: Saves
    pauses: list[Pause]
    stops: list[Stop]
    backtest: HalfTest | None
    forecast: RestOfRun | None
    notes: list[str]
    warnings: list[str]
