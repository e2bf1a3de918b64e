"""What `measure` finds, as the typed records of its JSON. Times that end in `_s` are seconds."""

import math
from typing import Literal

from simcluster.decide.trainers import TrainerAdvice
from simcluster.record import Record

Unknown = Literal["goodput", "stops", "lost_work", "time_limit"]
"""A figure that a log cannot show. A `goodput` is then an upper bound, and a limit a lower one."""
Status = Literal["training", "queued", "down", "unknown", "finished"]
"""What a job is doing as the window ends. `queued` is a usual wait after a time limit.

`unknown` is queued or down, where the log cannot tell a time limit from a fault.
"""
NOT_TRAINING = "queued", "down", "unknown"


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
    repeated_steps: int | None
    """None if the log cannot show them."""
    cause: Literal["fault", "time_limit"]
    starts: int
    """How many starts the log shows in it, those that failed included."""
    evidence: Literal["rollback", "start", "gap"]
    """The strongest evidence: the step went back, the job started again, or nothing was logged."""


class Pause(Record):
    """Pauses that come every so many steps, other than saves."""

    every_steps: float
    count: int
    mean_s: float


class Saves(Record):
    """What the log shows of its saves."""

    every_steps: float | None
    known_from: Literal["given", "saves", "rhythm", "rollbacks"] | None
    pauses: int
    mean_pause_s: float | None
    write_s: float | None
    """The background write of an async save, measured or estimated. None for a sync save."""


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

    @property
    def seconds(self) -> float:
        """`after_s`, or infinity."""
        return math.inf if self.after_s is None else self.after_s


class FinishOdds(Record):
    """When a run will finish, by one forecast."""

    finish: list[Finish]
    deadline_met: float | None
    """The chance of finishing by the deadline, if there is one."""

    def at(self, chance: float) -> Finish:
        """Return the finish that has this chance: 0.05, 0.5, 0.9 or 0.95."""
        return next(each for each in self.finish if each.chance == chance)

    @property
    def median_s(self) -> float:
        """The seconds from the forecast to its median finish, or infinity."""
        return self.at(0.5).seconds


class EarlierForecast(FinishOdds):
    """A forecast from the log as it stood at an earlier time, from which its finishes count."""

    made_s: float
    """That time, from the window's start."""
    made: str | None
    """The same as a date, if the log has dates."""


class SlipParts(Record):
    """The seconds by which each cause has put the median finish off. They add up to the slip."""

    time_lost_s: float
    """The time lost since the earlier forecast beyond what it expected, a present stop included."""
    pace_s: float
    """For the work that is left: a change in the step time, the saves or other pauses."""
    stop_rate_s: float
    stop_length_s: float


class RecentPeriod(Record):
    """The last `length_s` seconds of a run."""

    length_s: float
    goodput: float
    stops: int
    mean_stop_s: float | None
    step_time_s: float | None
    """Without pauses, but with slow steps."""


class RunCheck(Record):
    """Whether the run meets one requirement."""

    requirement: str
    figure: str
    value: float | None
    met: bool | None
    """None if the log cannot show it, which fails the check."""


class Change(Record):
    """What one improvement would save of the rest of the run, on average."""

    change: str
    key: str
    factor: float | None
    """The change multiplies this key of the scenario by this factor, or turns it on."""
    saves_s: float | None
    """None if the log has too few faults to give it within a factor of 1.5."""
    low_s: float
    high_s: float
    """The saving at the two ends of the 90% range of the fault rate."""
    goodput: float | None


class RestOfRun(FinishOdds):
    """The rest of the run."""

    total_steps: int
    steps_left: int
    goodput: float
    mean_s: float
    mean_goodput: float
    """The run as it is, at the measured rate of faults, which `changes` are compared with."""
    changes: list[Change]
    """The three that gain most."""
    follows: list[str]
    """Each lasting change in the run that the forecast follows."""
    deadline: str | None
    """As a date and time, or as a day whose end is meant. None if the log has no dates."""
    deadline_s: float | None
    """From the window's end, and negative if it has passed."""
    earlier: EarlierForecast | None = None
    slip_s: float | None = None
    """How much later the median finish is than in the `earlier` forecast."""
    slip_parts: SlipParts | None = None


class MeasuredRun(Record):
    """A run, as its log shows it."""

    logs: list[str]
    format: str
    gpus: int | None = None
    """The job's size, as given or as its trainer printed it."""
    since: str | None
    until: str | None
    status: Status | None
    """None if it was not judged, as when no end of the window is given."""
    down_for_s: float | None
    """The time since the last step if the job is down, and 0 if it is known not to be."""
    goodput: float
    goodput_between_steps: float
    """From the first step that was logged to the last."""
    wall_s: float
    step_time_s: float
    """Without pauses or slowdowns, at the last batch size."""
    step_time_by_batch_s: dict[int, float]
    first_step: int
    last_step: int
    last_step_at: str | None
    kept_steps: int
    repeated_steps: int | None
    """None if the log cannot show them."""
    interruptions: int
    """All stops, those at the time limit included."""
    time_limit_s: float | None
    """The time limit, with the job's start-up, if one stopped the job."""
    unknown: list[Unknown]
    ledger_s: dict[str, float]
    before_first_step_s: float
    after_last_step_s: float
    checkpoints: Saves
    pauses: list[Pause]
    stops: list[Stop]
    recent: list[RecentPeriod] = []  # noqa: RUF012
    """With `compare_to`: the last day and week, as far as the run is longer, and the whole run."""
    backtest: HalfTest | None
    forecast: RestOfRun | None
    trainer: TrainerAdvice | None = None
    """The settings to paste, if the trainer is known."""
    checks: list[RunCheck] = []  # noqa: RUF012
    passed: bool | None = None
    """Whether every requirement is met and the job cannot be down. None without requirements."""
    notes: list[str]
    warnings: list[str]
