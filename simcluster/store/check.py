"""`simcluster check`: recompute a result's figures from its Parquet files, and compare them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from simcluster.analytic.forms import Verdict
from simcluster.ledger import BUCKETS
from simcluster.record import Record
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.stats.estimates import Estimate, Moments
from simcluster.stats.rare_losses import least_error
from simcluster.store.file_checks import alterations
from simcluster.store.old_folders import NO_SCENARIO_CHECKSUM, upgrade_table
from simcluster.store.parquet import DAMAGE, batches
from simcluster.store.result import StoredResult
from simcluster.store.schemas import BUCKET_COLUMNS, tier_column
from simcluster.store.summary import Row, Summary, TrainingRow

Columns = dict[str, NDArray[Any]]

_MOST_PROBLEMS = 20
_SLACK_S, _SLACK = 1e-6, 1e-11
"""Whole nanoseconds are stored as floating-point seconds, so sums are this close, not equal."""


class CheckedRow(Record):
    """One result row recomputed from the Parquet files: its goodput, or its availability."""

    job: str
    policy: str | None
    point: dict[str, Any]
    replications: int
    goodput: Estimate | None = None
    """Null if the table has no usable rows for it, and likewise for availability."""
    availability: Estimate | None = None
    closed_form: Verdict | None = None


class ResultsCheck(Record):
    """The findings of `simcluster check`. Its JSON leaves out the fields that were not set."""

    name: str
    agrees: bool
    problems: list[str]
    results: list[CheckedRow]
    traces: int
    """How many traced replications were checked."""
    notes: list[str] = Field(default_factory=list)
    """What could not be checked."""
    validation: bool = False
    """Whether the folder has findings of `validate`, which were checked."""
    folders: dict[str, "ResultsCheck"] = Field(default_factory=dict)
    """For a folder of folders: the check of each."""


def check_results(result: StoredResult) -> ResultsCheck:
    """Recompute the figures from the Parquet files, and list whatever does not agree."""
    summary, rows = result.record, list[CheckedRow]()
    problems = list(alterations(result))
    totals = _Totals(summary)
    try:
        for labels, columns in _groups(result, "replications", ["variant", "job"]):
            totals.add(labels, columns)
        problems += totals.problems
        for row in summary.results:
            rows.append(totals.recomputed(row))
            problems += (f"{_place(row)}: {p}" for p in totals.disagreements(row, rows[-1]))
        problems += _trace_problems(result, totals.traced)
    except (*DAMAGE, KeyError, TypeError):
        problems.append("the files are too damaged for their figures to be recomputed")
    return ResultsCheck(
        name=summary.name,
        agrees=not problems,
        problems=shortened(problems),
        results=rows,
        traces=len(summary.traces),
        notes=[NO_SCENARIO_CHECKSUM] if summary.scenario_checksum is None else [],
    )


def shortened(problems: Iterable[str]) -> list[str]:
    """Return the distinct problems, cut to the first 20 and a count of the rest."""
    found = list(dict.fromkeys(problems))
    if (more := len(found) - _MOST_PROBLEMS) > 0:
        found[_MOST_PROBLEMS:] = [f"and {more:,} more"]
    return found


def _groups(
    result: StoredResult, table: str, by: list[str]
) -> Iterator[tuple[tuple[Any, ...], Columns]]:
    """Yield the labels and numeric columns of each group of rows, a block of a table at a time."""
    for batch in batches(result.sources[table]):
        block = upgrade_table(pa.Table.from_batches([batch]), table, result.record.kind, None)
        numbered = block.select(by).append_column("row", pa.array(np.arange(len(block))))
        groups = numbered.group_by(by, use_threads=False).aggregate([("row", "list")])
        numbers = {
            field.name: block[field.name].to_numpy()
            for field in block.schema
            if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        }
        for labels, rows in zip(groups.select(by).to_pylist(), groups["row_list"], strict=True):
            picked = rows.values.to_numpy()
            yield tuple(labels.values()), {name: each[picked] for name, each in numbers.items()}


class _Totals:
    """Running sums over replications.parquet, for each variant and job."""

    def __init__(self, summary: Summary) -> None:
        self.problems: list[str] = []
        self.traced: dict[tuple[Any, ...], dict[str, float]] = {}
        """The rows of the traced replications, by variant, job and replication."""
        self._training = summary.kind == "training"
        self._traces = 1 + max((trace.replication for trace in summary.traces), default=-1)
        self._uncertain = {row.variant for row in summary.results if row.uncertain}
        self._moments: dict[tuple[Any, ...], Moments] = defaultdict(Moments)
        self._sums: dict[tuple[Any, ...], dict[str, float]] = defaultdict(
            lambda: defaultdict(float)
        )

    def add(self, labels: tuple[Any, ...], columns: Columns) -> None:
        top = columns["productive_s" if self._training else "available_s"]
        samples = columns["replication"] % SAMPLES if labels[0] in self._uncertain else None
        self._moments[labels] += Moments.of(top, columns["wall_s"], samples=samples)
        for name, column in columns.items():
            self._sums[labels][name] += float(column.sum())
        if self._training and not _fills(columns, columns["wall_s"], columns["wall_s"]):
            self.problems.append("replications.parquet has buckets that do not add up to wall time")
        for row in np.flatnonzero(columns["replication"] < self._traces):
            times = {name: columns[name][row] for name in ("wall_s", *BUCKET_COLUMNS)}
            self.traced[*labels, columns["replication"][row]] = times

    def recomputed(self, row: Row) -> CheckedRow:
        moments = self._moments[row.variant, row.job]
        usable = moments.count and np.isfinite(moments.products).all() and moments.means[1] > 0
        least = least_error(row.replications, row.rare_losses)
        estimate = moments.share(row.random, least) if usable else None
        found: dict[str, Any] = {row.measure: estimate}
        if isinstance(row, TrainingRow):
            found["closed_form"] = _verdict(row.closed_form, estimate)
        return CheckedRow(
            job=row.job, policy=row.policy, point=row.point, replications=moments.count, **found
        )

    def disagreements(self, row: Row, found: CheckedRow) -> Iterator[str]:
        if (estimate := found.goodput or found.availability) is None:
            yield "replications.parquet has no usable rows for this result"
            return
        pairs: dict[str, tuple[float | None, float | None]] = {
            "replications": (found.replications, row.replications),
            row.measure: (estimate.mean, row.headline.mean),
            f"{row.measure}.low": (estimate.low, row.headline.low),
            f"{row.measure}.high": (estimate.high, row.headline.high),
        }
        if isinstance(row, TrainingRow):
            stated = {f"{bucket}_s": row.ledger_s[bucket] for bucket in BUCKETS}
            stated |= {"wall_s": row.wall_s, **row.counts, "finished": row.finished or 0.0}
            stated |= {tier_column(name): tier.restores for name, tier in row.tiers.items()}
            sums = self._sums[row.variant, row.job]
            pairs |= {name: (sums[name] / found.replications, stated[name]) for name in stated}
        for name, (ours, theirs) in pairs.items():
            if not math.isclose(ours or 0, theirs or 0, rel_tol=1e-9, abs_tol=1e-9):
                yield f"{name} is {ours} in replications.parquet, and {theirs} in summary.json"
                break
        if (closed := found.closed_form) and closed.agrees is False:
            yield (
                f"goodput is {estimate.mean:.4%}, and the exact formula gives "
                f"{closed.exact:.4%} ± {closed.tolerance:.4%}"
            )


def _verdict(stored: Verdict, goodput: Estimate | None) -> Verdict:
    """Return the stored comparison with the exact formula, judged on the recomputed goodput."""
    if stored.agrees is None or stored.exact is None or stored.tolerance is None:
        return stored
    agrees = goodput is not None and abs(goodput.mean - stored.exact) <= stored.tolerance
    return stored.model_copy(update={"agrees": agrees and stored.agrees})


def _trace_problems(
    result: StoredResult, ledgers: dict[tuple[Any, ...], dict[str, float]]
) -> Iterator[str]:
    sums: dict[tuple[Any, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    ends: dict[tuple[Any, ...], float] = {}
    for labels, spans in _groups(result, "trace", ["variant", "job", "replication"]):
        starts, stops = spans["start_s"], spans["end_s"]
        if (starts != [ends.get(labels, starts[0]), *stops[:-1]]).any():
            yield "trace.parquet has spans with a gap or an overlap between them"
        if not _fills(spans, stops - starts, stops):
            yield "trace.parquet has spans whose buckets do not add up to their length"
        ends[labels] = stops[-1]
        sums[labels]["wall_s"] += stops[-1] - starts[0]
        for name in BUCKET_COLUMNS:
            sums[labels][name] += spans[name].sum()
    cuts = {(t.variant, t.replication): t.cut_at_s for t in result.record.traces}
    for (variant, job, replication), ledger in ledgers.items():
        # What a cut trace counts as productive may have been lost later, so it has no match.
        if cuts.get((variant, replication), 0) is None:
            traced, slack = sums[variant, job, replication], _SLACK_S + _SLACK * ledger["wall_s"]
            if wrong := [name for name in ledger if not abs(traced[name] - ledger[name]) <= slack]:
                yield f"the trace of replication {replication} and its ledger differ in {wrong[0]}"


def _fills(columns: Columns, length: NDArray[Any], scale: NDArray[Any]) -> bool:
    """Return whether the time buckets of each row are never negative and add up to `length`."""
    buckets = np.array([columns[name] for name in BUCKET_COLUMNS])
    close = abs(buckets.sum(axis=0) - length) <= _SLACK_S + _SLACK * scale
    return bool(close.all() and (buckets >= 0).all())


def _place(row: Row) -> str:
    point = [f"{key} = {value}" for key, value in row.point.items()]
    return ", ".join(filter(None, [row.job, row.policy, *point]))
