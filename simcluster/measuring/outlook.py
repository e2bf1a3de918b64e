"""`Outlook`: where a run stands as its window ends, which is all that a forecast starts from."""

from dataclasses import replace
from typing import NamedTuple

from simcluster.errors import InputError, Problem, argument
from simcluster.measuring.accounting import Account
from simcluster.measuring.calibration import Calibration, calibrate
from simcluster.measuring.findings import NOT_TRAINING, Status
from simcluster.measuring.questions import Deadline
from simcluster.measuring.scenario_file import Extent
from simcluster.measuring.status import steps_to_redo
from simcluster.measuring.trends import ramped_pace
from simcluster.units import YEAR, format_duration

_LONGEST_REST = 30 * YEAR


class Outlook(NamedTuple):
    """A run with steps still to do, and its model."""

    run: Account
    model: Calibration
    total_steps: int
    deadline: Deadline | None
    steps_left: int
    stopped: bool
    """Whether the job is down or queued, so that the rest of that stop comes first."""

    @property
    def end(self) -> float:
        """The window's end, by the log's clock."""
        return self.run.log.span[1]

    @property
    def rest(self) -> Extent:
        """The work that is left."""
        begins = self.run.log.date(self.end)
        return Extent(self.steps_left * self.model.step_time, self.steps_left, begins)


def outlook(
    run: Account, status: Status | None, total_steps: int, deadline: Deadline | None
) -> Outlook:
    """Return the outlook of a run that has not finished."""
    stopped = status in NOT_TRAINING
    left = total_steps - run.reached + (round(steps_to_redo(run, run.reached)) if stopped else 0)
    model = calibrate(run, left, ramped_pace(run, left))
    if (limit := model.allocation) and stopped and (limit.requeues or status == "queued"):
        model = replace(model, allocation=limit._replace(used_steps=0))
    return Outlook(run, model, total_steps, deadline, left, stopped)


def require_total(run: Account, total_steps: int) -> None:
    """Raise `InputError` if the run cannot be one that ends at this step."""
    work = (total_steps - run.reached) * run.pace[-1]
    if run.log.counter == "samples":
        cause = "the log counts samples, not steps"
        hint = (
            "give the trainer's text output, or write the scenario without this and give it the"
            " samples that are left, as job.work: N steps"
        )
    elif run.counts_calls:
        cause = "W&B's _step counts calls of wandb.log() here, and not the trainer's steps"
        hint = "log the trainer's own step as a metric, or give its text output"
    elif total_steps < run.reached:
        cause = f"the log has reached step {run.reached:,}"
        hint = "give the run's last step, or leave it out"
    elif work > _LONGEST_REST:
        cause = f"so many steps would take {format_duration(work)} without a stop"
        hint = "give steps, and not samples or tokens"
    else:
        return
    raise InputError(Problem(cause, hint, argument("total_steps")))
