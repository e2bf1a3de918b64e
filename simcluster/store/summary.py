"""What summary.json holds. Seconds and counts are means over replications; shares are of 1."""

import json
import re
import shlex
import zlib
from itertools import groupby
from pathlib import PureWindowsPath
from typing import Any, ClassVar, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator
from pydantic_core import to_jsonable_python

from simcluster.analytic.forms import Verdict
from simcluster.ledger import COUNTS
from simcluster.record import Record
from simcluster.scenario.model.values import Quantity
from simcluster.stats.estimates import Estimate
from simcluster.stats.outcomes import Task
from simcluster.stats.quantiles import FinishTime, Spread
from simcluster.stats.rare_losses import RareLoss
from simcluster.store.schemas import TABLES

FORMAT = 1
"""The version of the results folder. It goes up when a file changes in more than new fields."""

StopReason = Literal["replications", "precision", "budget", "nothing_random", "sets"]


class SourceLosses(Record):
    """The faults that one failure source caused in a job, and the time that they cost."""

    faults: float
    expected_faults: float | None
    """The faults due at the scenario's rate in the job's wall time. Null for events and logs."""
    loss_s: float
    """The work that its faults rolled back, plus the stops that they caused."""
    downsized_s: float | None = None
    """The time that an elastic job lost by running smaller after these faults, if measured."""


class StorageUse(Record):
    """How much of the checkpoint storage a job used."""

    busy: float | None
    """The share of the bandwidth that this job used, over its wall time. Null without a size."""
    read_busy: float | None
    """The share of `storage.read_bandwidth` used. Without that key, reads count in `busy`."""
    bytes_written_per_day: float | None


class Layers(Record):
    """Goodput in Google's three layers: infrastructure × framework is goodput, and model is MFU."""

    infrastructure: float
    framework: float | None
    model: float | None
    product: float | None


class Drawn(Record):
    """The percentiles of the values drawn for one uncertain input, in seconds, bytes or shares."""

    kind: Quantity | Literal["times"]
    """The kind of value that its key holds, or `times` for a factor."""
    p5: float
    p50: float
    p95: float


class FinishDate(Record):
    """The dates by which 50%, 90% and 99% of the replications had finished."""

    p50: str | None
    p90: str | None
    p99: str | None


class TierUse(Record):
    """The save interval of one local checkpoint tier, and how often the job restored from it."""

    interval_s: float | None
    """Null if the tier is saved only along with a slower one."""
    interval_steps: int | None
    restores: float
    """The mean number of completed restores from this tier in a replication."""


class PhaseEnd(Record):
    """One phase of a job's work: its length, its durable interval, and when it ends."""

    work_s: float
    interval_s: float | None
    interval_steps: int | None
    finish_time_s: FinishTime
    """Percentiles of the time from the run's start at which it ended, and was not rolled back."""
    finish_date: FinishDate | None


class Reach(Record):
    """The nodes and GPUs that one fault of a source takes down."""

    nodes: int
    gpus_stopped: int
    """The job's GPUs that stop: all of them, or those of the replica groups that are hit."""
    repaired: bool
    """Whether the nodes leave for repair."""


class Racks(Record):
    """How a job that needs whole racks used them: spares, repairs and idle GPUs."""

    held: int
    spare: int
    """The number of racks that no job needs."""
    nodes: int
    nodes_needed: int
    """Healthy nodes required per rack, out of `nodes`."""
    gpus_per_node: int
    one_fault: dict[str, Reach]
    runs: int
    """How many replications the repairs were counted in."""
    gpus_in_use: float
    gpus_in_repair: float
    idle_gpus: float
    """The mean number of healthy GPUs that are spare, or wait for others in their rack."""
    any_short: float
    """The share of the time in which some rack has too few healthy nodes."""
    mean_short: float
    short_over_time: list[int]
    """The racks with too few healthy nodes, at even steps through the first replication."""


class Row(Record):
    """The fields that every result row has, for one job, policy and sweep point."""

    measure: ClassVar[str] = "goodput"
    """The name of the field that holds the row's main figure."""

    job: str
    policy: str | None
    point: dict[str, Any]
    """The swept values, as written."""
    values: dict[str, int | float | str]
    """The swept values in seconds, bytes and shares of 1."""
    variant: int
    """The number of this policy at this sweep point. The Parquet files have it as a column."""
    engine: str
    replications: int
    random: bool
    key: str
    """A hash of all that decides a replication: the scenario, its logs, the seed and the code."""
    difference: Estimate | None = None
    """Goodput or availability, minus that of the first policy, paired. Null without policies."""
    behind_best: Estimate | None = None
    """Goodput or availability, minus that of the leading policy at this point, paired."""
    interval_method: Literal["student", "rare_losses"] = "student"
    """Whether confidence intervals are Student's t, or widened for `rare_losses`."""
    rare_losses: list[RareLoss] = Field(default_factory=list)
    """Losses that the scenario makes possible, but that are too rare for this sample to show."""
    uncertain: dict[str, Drawn] = Field(default_factory=dict)
    """The uncertain inputs that were sampled. Empty if all inputs were taken as exact."""
    drivers: dict[str, float] | None = None
    """The first-order Sobol index on goodput of each uncertain input, and of chance as `luck`."""
    finish_drivers: dict[str, float] | None = None
    """The first-order Sobol indices on the job's finish time. Null for a job without work."""
    cost_drivers: dict[str, float] | None = None
    """The first-order Sobol indices on the cost of the job's work, or of a unit of training."""

    @property
    def headline(self) -> Estimate:
        """The estimate of goodput or, for a serving scenario, of availability."""
        return getattr(self, self.measure)

    @property
    def spread(self) -> Spread | None:
        """The distribution of goodput, or of availability, over the replications."""
        return getattr(self, f"{self.measure}_spread")

    @model_serializer(mode="wrap")
    def _as_in_json(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Return the row as JSON data, with counts flattened and in summary.csv's order."""
        row: dict[str, Any] = {}
        for name, value in dump(self).items():
            row |= value if name == "counts" else {name: value}
        last = ("difference", "behind_best", "random", "key", "interval_method", "rare_losses")
        moved = {
            name: row.pop(name)
            for name in (*last, "uncertain", "drivers", "finish_drivers", "cost_drivers")
        }
        return row | moved


class TrainingRow(Row):
    """The results of one training job, under one policy at one sweep point."""

    goodput: Estimate
    closed_form: Verdict
    interval_s: float | None
    """The durable checkpoint interval, or null for `never`. A lazy or adaptive one starts here."""
    interval_steps: int | None
    local_interval_s: float | None
    local_interval_steps: int | None
    step_time_s: float | None
    schedule: str
    wall_s: float
    ledger_s: dict[str, float]
    counts: dict[str, float]
    """Each of `ledger.COUNTS` but `finished`. In JSON they stand beside the other fields."""
    mtbi_s: float | None
    """Wall time over interruptions. Null if there were none."""
    time_to_action_s: float | None
    """The mean time to detect a fault, per interruption."""
    time_to_first_step_s: float | None
    """The mean time from a fault to training again, per recovery."""
    work_s: float | None
    finished: float | None
    finish_time_s: FinishTime | None
    """Percentiles of the finish, from the run's start. `deadline_s` is from the job's."""
    deadline_s: float | None
    deadline_met: float | None
    """The share of replications that finished in time. Null if the horizon hides the answer."""
    goodput_spread: Spread
    layers: Layers
    ettr: float
    tokens: float | None
    gpus: int | None
    """Null if `cluster.gpus` is unknown, as are the GPU-hours, `paid_gpus` and the cost."""
    gpu_hours: float | None
    """The job's own GPUs over its wall time."""
    paid_gpu_hours: float | None
    """The GPU-hours billed: with its share of spares and repairs, unless `billing` is held."""
    paid_goodput: Estimate
    """Productive GPU-hours over `paid_gpu_hours`."""
    gpu_hour_cost: float | None
    cost: float | None
    """The price of `paid_gpu_hours`."""
    storage: StorageUse
    sources: dict[str, SourceLosses]
    start_s: float = 0.0
    """When the job starts, from the run's start."""
    paid_gpus: float | None
    """The GPUs that it pays for while it has all its nodes, those in repair aside."""
    begins: str | None = None
    """When the job starts, if the scenario has `run.begins`."""
    finish_date: FinishDate | None = None
    tiers: dict[str, TierUse] = Field(default_factory=dict)
    """The local tiers, fastest first, if there are several."""
    phases: dict[str, PhaseEnd] = Field(default_factory=dict)
    """The phases of the job's work, in order, if it has any."""
    billing: Literal["all", "held"] = "all"
    racks: Racks | None = None

    @property
    def task(self) -> Task:
        """The job's size, work, pace and start. One of unknown size is alone, and has 1 GPU."""
        pace = self.tokens / self.ledger_s["productive"] if self.tokens else None
        drawn = self.uncertain and self.finished == 1  # Then work_s is only the central value.
        work = self.ledger_s["productive"] if drawn else self.work_s
        return Task(self.gpus or 1, work, pace, self.start_s)

    @property
    def loses_only_steps(self) -> bool:
        """Whether the job loses at most one step per interruption, as an elastic job does."""
        return self.ledger_s["lost_work"] <= self.counts["interruptions"] * (self.step_time_s or 0)

    @model_validator(mode="before")
    @classmethod
    def _gather_counts(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        counts = {name: row.get(name) for name in COUNTS if name not in cls.model_fields}
        return {"counts": counts} | row


class ServingRow(Row):
    """The results of a serving scenario under one policy at one point. Its `job` is `serving`."""

    measure: ClassVar[str] = "availability"

    replicas: int
    need: int
    wall_s: float
    replica_uptime: float
    independent_availability: float
    downtime_s_per_year: float
    faults: float
    outages: float
    outages_per_year: float
    requests_hit: float
    requests_hit_per_year: float
    blast_radius: float | None
    standby: str
    failover_s: dict[str, float]
    request_delay_s_per_year: float
    availability: Estimate
    availability_spread: Spread | None = None


class Caveat(Record):
    """A warning: a reason why results may mislead. One that holds for many rows is given once."""

    code: str
    message: str
    """Whole sentences, which name the job, policy and point where that matters."""
    rows: list[int]
    """Indices into `results`."""


class Traced(Record):
    """One replication in trace.parquet and events.parquet."""

    variant: int
    replication: int
    cut_at_s: float | None
    """Where the trace stops, if it covers only the start of the run."""


class Stopping(Record):
    """Why the study stopped adding replications, and the limits that it had."""

    reason: StopReason
    precision: float | None
    budget_s: float | None


class TableRecord(Record):
    """The size and checksums of a Parquet file, as the run wrote it."""

    rows: int
    checksums: dict[str, int]
    """A CRC-32 of each column's values, which saving the same table again does not change."""


class Provenance(Record):
    """The versions, code, logs and command that a result was made with."""

    format: int
    simcluster: str
    code: str
    """A hash of the code that decides the replications, comments and docstrings aside."""
    python: str
    libraries: dict[str, str]
    logs: dict[str, str]
    """A hash of the contents of each source's fault log."""
    schedules: dict[str, str] = Field(default_factory=dict)
    """The text of each custom schedule, by its name."""
    command: str
    """The command that made the folder: `run`, or another with the question that it was asked."""
    command_line: str | None = None
    """The command as typed, without flags that change no result. Null from Python."""

    @property
    def made_by(self) -> str:
        """The command line to show on a page, with file names in place of paths."""
        words = map(_without_folder, shlex.split(self.command_line or ""))
        return shlex.join(words) or f"simcluster {self.command}"


class Summary(Record):
    """The contents of summary.json, apart from the findings of a command such as `compare`."""

    name: str
    description: str | None
    kind: Literal["training", "serving"]
    seed: int
    policies: list[str]
    """The names of the policies. The first is the baseline."""
    swept: dict[str, str]
    """Each swept key and its kind: duration, size, bandwidth, share, count, number, rate, other."""
    unswept: dict[str, float | str] = Field(default_factory=dict)
    """What each swept key would be without the sweep, in base units, where that is known."""
    results: list[TrainingRow] | list[ServingRow] = Field(min_length=1)
    """By point, then policy, then job."""
    warnings: list[Caveat]
    defaults: list[str] = Field(default_factory=list)
    """A sentence for each published default or assumption that stood in for a missing input."""
    notes: list[str]
    """Remarks that need no action, such as that the scenario ran only once."""
    traces: list[Traced]
    stopping: Stopping
    tables: dict[str, TableRecord]
    scenario_checksum: int | None = None
    """The `text_checksum` of scenario.yaml. Folders of the first release have none."""
    provenance: Provenance

    @model_validator(mode="after")
    def _is_whole(self) -> "Summary":
        if set(TABLES) - self.tables.keys():
            raise ValueError("a table's record is missing")
        return self

    def rows_by_variant(self) -> list[list[Row]]:
        """Return the result rows as a list for each variant, with a row for each job."""
        return [list(rows) for _, rows in groupby(self.results, lambda row: row.variant)]


def _without_folder(word: str) -> str:
    """Return a path's last part. A setting, such as `storage.bandwidth=2TB/s`, is no path."""
    return word if re.match(r"[^/\\]*=", word) else PureWindowsPath(word).name or word


def text_checksum(text: str) -> int:
    """Return a checksum of text that ignores line endings, which Git and Windows may change."""
    return zlib.crc32("\n".join(text.splitlines()).encode(errors="replace"))


def strict_json(data: object) -> str:
    """Return records and plain data as indented JSON. Raise `ValueError` for infinity or NaN."""
    return json.dumps(data, indent=2, allow_nan=False, default=to_jsonable_python)
