"""What `measure` is asked about a run, and whether the run meets the requirements."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from simcluster.decide.objective import Objective, Requirement
from simcluster.errors import InputError, Problem, about, argument
from simcluster.logs.dates import SECOND
from simcluster.measuring import arguments
from simcluster.measuring.findings import MeasuredRun, RunCheck, Status
from simcluster.measuring.training_log import TrainingLog
from simcluster.scenario.model.dates import looks_like_a_date, parse_date
from simcluster.units import parse_duration

_CHANCES = {"finish_time": 0.5, "finish_time_p90": 0.9}
_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")


class Deadline(NamedTuple):
    """A deadline as a date or a day, unless the log has no dates, and as a time by its clock."""

    date: str | None
    time: float


@dataclass(frozen=True)
class Questions:
    """The arguments of `measure` that ask for more than the account of the log."""

    total_steps: int | None
    backtest: bool | None
    deadline: str | None
    compare_to: float | None
    requirements: tuple[Requirement, ...]

    @classmethod
    def read(
        cls,
        total_steps: int | str | None,
        backtest: bool | None,
        deadline: object,
        compare_to: float | str | timedelta | None,
        require: str | Iterable[str] | None,
    ) -> Self:
        """Parse the arguments. Raise `InputError` for a requirement that cannot be judged."""
        objective = Objective.read(None, require)
        for each in objective.requirements:
            if each.figure not in ("goodput", "deadline_met", *_CHANCES):
                cause = f"a measured run has no {each.figure}"
                hint = "require deadline_met, goodput, finish_time or finish_time_p90"
                raise InputError(Problem(cause, hint, argument("require")))
            if each.figure == "deadline_met" and deadline is None:
                hint = f"give {argument('deadline', 'DATE')}"
                raise InputError(Problem("there is no deadline", hint, argument("require")))
        return cls(
            arguments.steps(total_steps, "total_steps"),
            backtest,
            None if deadline is None else str(deadline),
            arguments.duration(compare_to, "compare_to"),
            objective.requirements,
        )

    def steps_to_forecast(self, log: TrainingLog) -> int | None:
        """Return the last step if a forecast is needed. Raise `InputError` if it is unknown."""
        of_the_finish = any(each.figure != "goodput" for each in self.requirements)
        if self.total_steps or not (self.deadline is not None or self.compare_to or of_the_finish):
            return self.total_steps
        if not log.total_steps:
            cause = "a forecast needs the run's last step, which the log does not show"
            hint = f"give {argument('total_steps', 'N', 'N')}"
            raise InputError(Problem(cause, hint, file=log.files[0]))
        return log.total_steps

    def deadline_in(self, log: TrainingLog) -> Deadline | None:
        """Return the deadline, in the log's time zone. A date alone means the end of that day."""
        if self.deadline is None:
            return None
        with about("deadline"):
            if log.clock.dated and not log.clock.zoneless and _OFFSET.search(self.deadline):
                time = log.clock.window_edge(self.deadline, "deadline") / SECOND
                return Deadline(log.written(time).replace("T", " "), time)
            if log.clock.dated:
                written = parse_date(self.deadline)
                end = datetime.fromisoformat(written) + timedelta(days=":" not in written)
                return Deadline(written, log.clock.window_edge(str(end), "deadline") / SECOND)
            if looks_like_a_date(self.deadline):
                hint = "give a time by its own clock, such as 30 d"
                raise InputError(Problem("the log has no dates", hint))
            return Deadline(None, parse_duration(self.deadline, long=True))

    def notes(self, log: TrainingLog, status: Status | None) -> Iterator[str]:
        """Yield a note for each thing that the odds of the deadline assume."""
        clock = log.clock
        if self.deadline and clock.dated and not (status or self.requirements):
            yield (
                "the odds are those at the log's last line; for a live run, give"
                f" {argument('until', 'now')}"
            )
        is_utc = clock.dated and not (clock.zone or clock.zoneless)
        if self.deadline and is_utc and not _OFFSET.search(self.deadline):
            yield f"the deadline is taken to be in UTC; {argument('timezone', 'ZONE')} changes that"

    def warnings(self, status: Status | None) -> Iterator[str]:
        """Yield a warning if a job that is down would meet the requirements."""
        if self.requirements and not status:
            yield (
                f"without {argument('until', 'now')}, {argument('require')} does not check whether"
                " the job is down"
            )

    def judged(self, found: MeasuredRun) -> MeasuredRun:
        """Return the findings with each requirement checked."""
        if not self.requirements:
            return found
        checks = [_check(each, found) for each in self.requirements]
        passed = found.status not in ("down", "unknown") and all(each.met for each in checks)
        return found.model_copy(update={"checks": checks, "passed": passed})


def _check(requirement: Requirement, found: MeasuredRun) -> RunCheck:
    (text, figure, bound), ahead = requirement, found.forecast
    value: float | None = found.goodput
    if ahead and figure == "deadline_met":
        value = ahead.deadline_met
    elif ahead and figure in _CHANCES:
        value = ahead.at(_CHANCES[figure]).after_s
    met = value is not None and (value <= bound if figure in _CHANCES else value >= bound)
    # Where goodput is only an upper bound, so is the forecast: it can fail, but not pass.
    is_unknown = met and "goodput" in found.unknown
    return RunCheck(requirement=text, figure=figure, value=value, met=None if is_unknown else met)
