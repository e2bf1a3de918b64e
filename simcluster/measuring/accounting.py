"""The ledger of a run: every second of its window, in one bucket.

Each gap between records is judged by the strongest evidence in it: the trainer's own lines, then a
step that goes back, then a delay that recurs, and last the length of the gap alone.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from simcluster.logs.table import Codes, Floats, Mask
from simcluster.measuring.calls import QUICKEST_RESTART
from simcluster.measuring.checkpoints import (
    SaveInterval,
    could_be_saves,
    find_interval,
    taken_for_saves,
)
from simcluster.measuring.gaps import Gaps
from simcluster.measuring.pace import find_delays, find_paces
from simcluster.measuring.pauses import Periodic, pause_lengths, periodic_pauses
from simcluster.measuring.stops import Split, split
from simcluster.measuring.time_limits import TimeLimit, find_time_limit
from simcluster.measuring.training_log import Mark, MeasureOptions, TrainingLog
from simcluster.units import MINUTE

STOPPED = "stopped"
"""The one bucket that a simulation lacks: downtime whose cause the log does not show."""
_TAIL = 12
"""A delay of under so many times the typical difference between two steps is a slow step."""


@dataclass(frozen=True)
class Account:
    """How each gap of a log was spent. Arrays have an entry for each gap, and times are seconds."""

    gaps: Gaps
    options: MeasureOptions
    pace: Floats
    """The seconds per step with no slowdown."""
    steady: Mask
    """The gaps that hold steps alone, slow or not."""
    min_stop: float
    splits: list[Split]
    """The gaps without steady training: the first, the last, and those with a stop."""
    stops: list[Split]
    """Those that are interruptions, whether by a fault or by the time limit."""
    done: Floats
    kept: Floats
    """Of the steps done, those that no later rollback undid."""
    saving: Floats
    pausing: Floats
    slowed: Floats
    """The time lost in slow spells, and in single slow steps."""
    held: Floats
    """Delays that are too short for a stop, and do not recur."""
    pauses: list[tuple[float, Floats]]
    """The period and the lengths of each periodic pause that is not taken for saves."""
    lone_pauses: list[int]
    """The gaps with a pause as long as a stop, which is the only one off its period."""
    interval: SaveInterval | None
    hidden_interval: float
    """If the log may hide rollbacks, they go back to a multiple of so many steps. Otherwise 0."""

    @property
    def log(self) -> TrainingLog:
        return self.gaps.log

    @property
    def wall(self) -> float:
        return self.log.span[1] - self.log.span[0]

    @property
    def reached(self) -> int:
        """The last step that was logged, or the one that a later start has loaded."""
        return int(self.splits[-1].resumed // 1)

    @property
    def goodput(self) -> float:
        return self.ledger["productive"] / self.wall

    @cached_property
    def due(self) -> Floats:
        """The time that each gap's steps take at the healthy pace."""
        return self.gaps.moves * self.pace

    def paces_in_parts(self, rows: Codes, count: int) -> Floats:
        """Return the pace in `count` parts of some steady gaps, as multiples of the healthy one."""
        parts = np.array_split(rows, count)
        return np.array([self.gaps.length[each].sum() / self.due[each].sum() for each in parts])

    @cached_property
    def limit(self) -> TimeLimit | None:
        """The time limit that caused some of the stops, if that is likely."""
        limit = self._limit_among(self.stops)
        return limit if limit and limit.is_likely else None

    @cached_property
    def limit_at_the_end(self) -> TimeLimit | None:
        """A time limit that may have caused the silence after the last step, if no job began."""
        if self.gaps.length[-1] < self.min_stop or self.gaps.starts[-1]:
            return None
        limit = self._limit_among([*self.stops, self.splits[-1]])
        return limit if limit and limit.stops[-1] else None

    def _limit_among(self, stops: list[Split]) -> TimeLimit | None:
        pace, pauses = float(np.median(self.pace)), self.saving + self.pausing
        return find_time_limit(self.gaps, stops, self.splits[0], pace, pauses, self.hidden_interval)

    @cached_property
    def limit_stops(self) -> list[Split]:
        """The stops that the time limit caused."""
        return list(compress(self.stops, self.limit.stops)) if self.limit else []

    @cached_property
    def faults(self) -> list[Split]:
        """The stops that the time limit did not cause."""
        return list(compress(self.stops, ~self.limit.stops)) if self.limit else self.stops

    @cached_property
    def ledger(self) -> dict[str, float]:
        """The seconds in each bucket."""
        losses = {
            "lost_work": (self.done - self.kept) @ self.pace,
            "checkpoint_stall": self.saving.sum(),
            "restart": sum(each.restart for each in self.splits),
            "restore": sum(each.restore for each in self.splits),
            STOPPED: sum(each.stopped for each in self.splits) + self.held.sum(),
            "straggler": self.slowed.sum(),
            "overhead": self.pausing.sum(),
        }
        # Pauses that are shorter than the noise may add up to less than nothing.
        shortfall = sum(min(seconds, 0) for seconds in losses.values())
        ledger = {"productive": self.kept @ self.pace + shortfall} | losses
        return {name: max(float(seconds), 0.0) for name, seconds in ledger.items()}

    @cached_property
    def hides_lost_work(self) -> bool:
        """Whether steps may have been done again without the log showing it."""
        if self.gaps.sampled or not self.stops:
            return bool(self.stops)
        marks = self.log.marks
        says_what_it_loads = np.isfinite(marks.step[marks.kind <= Mark.READY]).any()
        if says_what_it_loads or any(each.undone for each in self.stops):
            return False
        if self.log.counter == "tracker" or not self.interval:
            return bool(self.faults) or self.log.counter == "tracker"
        # A stop that is shorter than the work since the last save cannot have done it again.
        redone = [(each, self.interval.since_save(each.resumed)) for each in self.faults]
        fits = all(steps * self.pace[each.gap] < each.downtime for each, steps in redone)
        # A table that keeps each step's last row shows every fault just after a save.
        rewritten = self.interval.steps > self.gaps.stride and not self.gaps.starts[1:].any()
        return fits and any(steps or rewritten for _, steps in redone)

    @property
    def mixes_saves_with_evaluations(self) -> bool:
        """Whether every save has an evaluation beside it, and no line shows where one ends."""
        saves = self.gaps.saves & ((self.saving != 0) | (self.pausing != 0))
        is_timed = self.gaps.saving.any() or (saves & ~self.gaps.marked(Mark.EVALUATED)).any()
        return bool(saves.any() and not is_timed)

    @property
    def guesses_saves(self) -> bool:
        """Whether periodic pauses were taken for saves, though no rollback returns to them."""
        is_rhythm = self.interval and self.interval.known_from == "rhythm"
        return bool(is_rhythm and self.hidden_interval)

    @property
    def may_hide_repeats(self) -> bool:
        """Whether steps that were done again may count as progress, as in W&B's count of calls."""
        gaps, first = self.gaps, self.log.steps.step[0]
        # A trainer may make several calls for each step, but hardly a round number of them.
        is_chosen = not gaps.sampled and (gaps.stride % 5 == 0 or gaps.stride % 8 == 0)
        if self.log.counter != "tracker" or is_chosen:
            return False
        # A crash that recurs looks like a pause.
        pauses = bool((self.saving + self.pausing + self.held).max() > QUICKEST_RESTART)
        if self.log.rollbacks_from:
            # A run that is begun anew, always at one row, repeats a loss that no resume may.
            resumed = {each.resumed for each in self.stops if each.undone and each.resumed > first}
            return pauses and len(resumed) < 2
        if any(each.undone for each in self.stops):  # A count of calls never goes back.
            return False
        if not self.stops:  # A count of calls begins at 0.
            return pauses and first != 1
        # After a rollback, the saves in a count of calls leave the round numbers.
        goes_on = self.saving[self.stops[0].gap + 1 :].any()
        return not (goes_on and self.interval and self.interval.at_multiples)

    @property
    def counts_calls(self) -> bool:
        """Whether the log shows that its step is W&B's count of `log()` calls."""
        by_ones = self.gaps.sampled or self.gaps.stride == 1
        moved = by_ones and self.may_hide_repeats and self.stops and self.saving.any()
        is_own = self.log.steps.step[0] == 1 or (self.interval and self.interval.at_multiples)
        return bool(self.log.rollbacks_from or (moved and not is_own))


def account(
    log: TrainingLog, options: MeasureOptions, not_saves: Collection[float] = ()
) -> Account:
    """Judge each gap of a log that is in order, and add the time up.

    Pauses whose period is among `not_saves` are not taken for saves.
    """
    gaps = Gaps.of(log)
    delays = find_delays(gaps)
    paces = find_paces(gaps, delays, delays.steady)
    pace, moves = float(np.median(paces.healthy)), np.where(gaps.forward, gaps.moves, 0.0)
    min_stop = options.min_stop or max(MINUTE, pace)
    excess = np.where(gaps.forward, gaps.length - moves * paces.actual, 0.0)

    # A file alone may have been opened by a second writer, such as that of the validation loss.
    has_lines = gaps.marked(*(kind for kind in Mark if Mark.OPENED < kind <= Mark.READY))
    shortest = np.where(has_lines, gaps.resolution + paces.actual / 2, min_stop)
    broken = ~gaps.forward | (gaps.starts & (excess > shortest))
    saving, evaluating = _shown_pauses(gaps, excess, ~broken & ~delays.steady, pace, min_stop)

    rest = excess - saving - evaluating
    periodic = periodic_pauses(gaps, rest * ~delays.steady, delays.tolerance, ~broken, pace)
    possible = [each for each in periodic if each.every not in not_saves]
    saves = [] if gaps.saves.any() else taken_for_saves(gaps, possible, options.save_every)
    if options.min_stop:
        named = saves if options.save_every else []
        periodic = [p for p in periodic if p.usual < min_stop or p in named]
        saves = [each for each in saves if each in periodic]
    paused = sum((each.counts for each in periodic), np.zeros(len(gaps))) > 0
    steady = delays.steady & ~paused & ~broken
    if periodic and (steady & (delays.length > 0)).any():
        paces = find_paces(gaps, delays, steady)
        rest = np.where(gaps.forward, gaps.length - moves * paces.actual, 0) - saving - evaluating
    pausing, others = evaluating, []
    for each, lengths in zip(periodic, pause_lengths(periodic, rest, min_stop), strict=True):
        rest = rest - lengths
        if each in saves:
            saving = saving + lengths
        else:
            pausing = pausing + lengths
            others.append((each.every, lengths))

    # Two gaps in a row that are each a little long are slow steps, as in a warm-up.
    is_mild = ~broken & ~steady & (rest < moves * paces.actual / 2)
    is_long = is_mild & ~paused & (rest > delays.tolerance)
    is_hiccup = (is_mild & (rest < 10)) | (is_long & (np.roll(is_long, 1) | np.roll(is_long, -1)))
    if not (options.min_stop or gaps.sampled):  # Very uneven steps have a tail as long as a stop.
        is_hiccup |= ~broken & ~steady & (rest < _TAIL * delays.noise * moves)
    broken |= ~steady & ~is_hiccup & (rest >= min_stop)
    is_slow = ~broken & (paces.actual != paces.healthy)
    slowed = np.where(is_hiccup | (is_slow & steady), rest, 0.0)
    held = np.where(broken | steady | is_hiccup, 0.0, rest)

    done, splits = np.where(broken, 0.0, moves), []
    for gap in np.flatnonzero(broken).tolist():
        splits.append(split(gaps, gap, paces.actual[gap], saving[gap] + pausing[gap]))
        done[gap] = splits[-1].steps
    stops = [each for each in splits if _interrupts(gaps, each, min_stop)]
    interval = find_interval(gaps, saves, bool(others), stops, options.save_every)
    may_hide = gaps.sampled or not any(each.undone for each in stops)
    hidden = min([interval.steps, *(p.every for p in periodic)]) if interval and may_hide else 0
    run = Account(
        gaps=gaps,
        options=options,
        pace=paces.healthy,
        steady=steady,
        min_stop=min_stop,
        splits=splits,
        stops=stops,
        done=done,
        kept=_kept(gaps, done, splits[-1].resumed),
        saving=saving,
        pausing=pausing,
        slowed=slowed + done * (paces.actual - paces.healthy),
        held=held,
        pauses=others,
        lone_pauses=[p.strays[0] for p in periodic if len(p.strays) == 1 and p.usual >= min_stop],
        interval=interval,
        hidden_interval=hidden,
    )
    if run.guesses_saves and not could_be_saves(saves[0], gaps, run.faults, pace):
        return account(log, options, [*not_saves, saves[0].every])
    return run


def _shown_pauses(
    gaps: Gaps, excess: Floats, delayed: Mask, pace: float, min_stop: float
) -> tuple[Floats, Floats]:
    """Return the time in each gap for the saves, and for the evaluations, that lines show."""

    def up_to_a_stop(time: Floats, own: Mask) -> Floats:
        # In a log that shows starts, a gap without one holds no restart, however long it is.
        if gaps.starts.any() or not own.any():
            return np.where(own, time, 0.0)
        low, usual = np.quantile(time[own], [0.1, 0.5])
        pause = Periodic(0, own.astype(float), max(usual, 1e-9), usual - low)
        return pause_lengths([pause], time, min_stop)[0]

    saves, evaluated = gaps.saves & delayed, gaps.marked(Mark.EVALUATED) & delayed
    # An async save also blocks outside its lines: for the write before it, and for its copy.
    is_short = excess <= 1.25 * gaps.saving + 3 * gaps.resolution + 2 * pace
    is_whole = (Mark.STAGED in gaps.log.marks.kind) | (gaps.saving == 0) | is_short
    alone = saves & ~evaluated & is_whole
    saving = np.where(alone, up_to_a_stop(excess, alone), gaps.saving)
    # A save with no end takes what an evaluation's own lines leave. With one line, that is unknown.
    shown = np.maximum(gaps.last(Mark.EVALUATED) - gaps.first(Mark.EVALUATED), 0)
    beside = (excess - shown) * (shown > 0) * ~(gaps.marked(Mark.SAVING) & gaps.marked(Mark.SAVED))
    beside = np.minimum(np.median(saving[alone]), excess) if alone.any() else beside
    saving = np.where(saves & evaluated & (gaps.saving == 0), beside, saving)
    return saving, up_to_a_stop(excess - saving, evaluated)


def _interrupts(gaps: Gaps, each: Split, min_stop: float) -> bool:
    """Return whether training stopped and was meant to go on. A log may end without a stop."""
    if gaps.jumps[each.gap]:
        return bool(each.starts) or each.downtime >= min_stop
    return each.gap > 0 and (each.gap < len(gaps) - 1 or bool(each.starts))


def _kept(gaps: Gaps, done: Floats, last_resumed: float) -> Floats:
    """Return how many of the steps done in each gap no later rollback undid."""
    reached = np.nan_to_num(gaps.after, nan=last_resumed)
    began = reached - done
    floor = np.append(np.minimum.accumulate(began[::-1])[::-1][1:], np.inf)
    return np.clip(np.minimum(reached, floor) - began, 0, done)
