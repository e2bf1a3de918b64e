"""What summary.json holds. Seconds and counts are means over replications; shares are of 1."""

import json
import zlib
from itertools import groupby
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator
from pydantic_core import to_jsonable_python

from simcluster.analytic import Verdict
from simcluster.ledger import COUNTS
from simcluster.record import Record
from simcluster.scenario.model.values import Quantity
from simcluster.stats.estimates import Estimate
from simcluster.stats.quantiles import FinishTime, Spread
from simcluster.stats.rare_losses import RareLoss
from simcluster.store.schemas import TABLES

FORMAT = 1
"""The version of the results folder. It goes up when a file changes in more than new fields."""

StopReason = Literal["replications", "precision", "budget", "nothing_random", "sets"]


class Source(Record):
    """What one failure source did to a job."""

    faults: float
    expected_faults: float | None
    """At the rate that the scenario gives, over the job's wall time. Null for events and logs."""
    loss_s: float
    """The work that its faults rolled back, plus the stops that they caused."""
    downsized_s: float | None = None
    """Its share of that bucket. Null in results from before this was measured."""


class StorageUse(Record):
    """How much of the checkpoint storage a job used."""

    busy: float | None
    """The share of the bandwidth that this job used, over its wall time. Null without a size."""
    read_busy: float | None
    """The same for `storage.read_bandwidth`. Without one, reads count in `busy`."""
    bytes_written_per_day: float | None


class Layers(Record):
    """Infrastructure × framework is goodput. Model goodput is `job.mfu`."""

    infrastructure: float
    framework: float | None
    model: float | None
    product: float | None


class Drawn(Record):
    """What an entry of `uncertain` drew over its sets, in seconds, bytes and shares of 1."""

    kind: Quantity | Literal["times"]
    """That of its key, or `times` for a factor."""
    p5: float
    p50: float
    p95: float


class FinishDate(Record):
    """The days by whose end 50%, 90% and 99% of the replications had finished."""

    p50: str | None
    p90: str | None
    p99: str | None


class Tier(Record):
    """One of a job's several local tiers."""

    interval_s: float | None
    """Null if it is refreshed only along with a slower one."""
    interval_steps: int | None
    restores: float
    """Completed from it, in a replication."""


class Reach(Record):
    """What one fault of a source takes down."""

    nodes: int
    gpus_stopped: int
    """Of the job: all of them, or those of the replica groups that it hits."""
    repaired: bool
    """Whether the nodes leave for repair."""


class Racks(Record):
    """The racks of a job that is bound to them."""

    held: int
    spare: int
    """Those that no job needs."""
    nodes: int
    nodes_needed: int
    """Both in one rack."""
    gpus_per_node: int
    one_fault: dict[str, Reach]
    runs: int
    """How many replications the repairs were counted in."""
    gpus_in_use: float
    gpus_in_repair: float
    idle_gpus: float
    """Means over time. Idle ones are healthy, and are spare or wait for others."""
    any_short: float
    """The share of the time in which some rack has too few healthy nodes."""
    mean_short: float
    short_over_time: list[int]
    """How many have, at evenly spaced moments of the first replication."""


class Row(Record):
    """What every row of `results` has."""

    job: str
    policy: str | None
    point: dict[str, Any]
    """The swept values, as written."""
    values: dict[str, int | float | str]
    """The same in seconds, bytes and shares of 1."""
    variant: int
    """Numbers each policy at each point. The Parquet files have it as a column."""
    engine: str
    replications: int
    random: bool
    key: str
    """A hash of all that decides a replication: the scenario, its logs, the seed and the code."""
    difference: Estimate | None = None
    """Goodput or availability, minus that of the first policy, paired. Null without policies."""
    behind_best: Estimate | None = None
    """Likewise, minus that of the policy that did best at this point."""
    interval_method: Literal["student", "rare_losses"] = "student"
    """Whether its intervals rest on the replications' spread alone, or allow for `rare_losses`."""
    rare_losses: list[RareLoss] = Field(default_factory=list)
    """Those that the scenario implies, and that these replications are too few to show."""
    uncertain: dict[str, Drawn] = Field(default_factory=dict)
    """The entries of `uncertain` that it drew. Empty if its inputs were taken as exact."""
    drivers: dict[str, float] | None = None
    """The first-order share of each of those, and of `luck`, in the variance of goodput."""

    @property
    def headline(self) -> Estimate:
        """Goodput, or for serving, availability."""
        raise NotImplementedError

    @property
    def spread(self) -> Spread | None:
        """How that varies from one replication to the next."""
        raise NotImplementedError

    @model_serializer(mode="wrap")
    def _as_in_json(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Counts stand beside the other fields. The order is that of summary.csv's columns."""
        row: dict[str, Any] = {}
        for name, value in dump(self).items():
            row |= value if name == "counts" else {name: value}
        last = ("difference", "behind_best", "random", "key", "interval_method", "rare_losses")
        moved = {name: row.pop(name) for name in (*last, "uncertain", "drivers")}
        return row | moved


class TrainingRow(Row):
    """One job under one policy at one point."""

    goodput: Estimate
    closed_form: Verdict
    interval_s: float | None
    """Null is `never`. A lazy or adaptive schedule starts from this."""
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
    """Detection, for each interruption."""
    time_to_first_step_s: float | None
    """From a fault to training again, for each recovery."""
    work_s: float | None
    finished: float | None
    finish_time_s: FinishTime | None
    """From the run's start. `deadline_s` counts from the job's."""
    deadline_s: float | None
    deadline_met: float | None
    """The share of replications that finished in time. Null if the horizon hides the answer."""
    goodput_spread: Spread
    layers: Layers
    ettr: float
    tokens: float | None
    gpus: int
    gpu_hours: float
    """The job's own GPUs over its wall time."""
    paid_gpu_hours: float
    """With its share of spares, idle nodes and repairs; with `billing: held`, as it held them."""
    paid_goodput: Estimate
    """Productive GPU-hours over `paid_gpu_hours`."""
    gpu_hour_cost: float | None
    cost: float | None
    """Of `paid_gpu_hours`."""
    storage: StorageUse
    sources: dict[str, Source]
    start_s: float = 0.0
    """When the job starts, from the run's start."""
    paid_gpus: float | None = None
    """The GPUs that it pays for while it has all its nodes, those in repair aside."""
    begins: str | None = None
    """When the job starts, if the scenario has `run.begins`."""
    finish_date: FinishDate | None = None
    tiers: dict[str, Tier] = Field(default_factory=dict)
    """Fastest first, if there are several. `local_interval_s` is then the first one's."""
    billing: Literal["all", "held"] = "all"
    racks: Racks | None = None

    @property
    def billed_gpus(self) -> float:
        """Return `paid_gpus` or, for an older folder, the mean number of GPUs paid for."""
        return self.paid_gpus or self.gpus * self.paid_gpu_hours / self.gpu_hours

    @property
    def headline(self) -> Estimate:
        return self.goodput

    @property
    def spread(self) -> Spread:
        return self.goodput_spread

    @property
    def loses_only_steps(self) -> bool:
        """Whether its lost work is at most a step for each interruption, as an elastic job's is."""
        return self.ledger_s["lost_work"] <= self.counts["interruptions"] * (self.step_time_s or 0)

    @model_validator(mode="before")
    @classmethod
    def _gather_counts(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        counts = {name: row.get(name, 0.0) for name in COUNTS if name not in cls.model_fields}
        return {"counts": counts} | row


class ServingRow(Row):
    """The inference replicas under one policy at one point. Its `job` is `serving`."""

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

    @property
    def headline(self) -> Estimate:
        return self.availability

    @property
    def spread(self) -> Spread | None:
        return self.availability_spread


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
    """Of each column's values, so that saving the same table again does not change them."""


class Provenance(Record):
    """What the results were made with."""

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
    """What made the folder: `run`, or a command that adds findings, with what it was asked."""
    command_line: str | None = None
    """As typed, less the flags that change no result. Python and the first release leave none."""

    @property
    def made_by(self) -> str:
        """The whole command line if it is known, and else the command."""
        return self.command_line or f"simcluster {self.command}"


class Summary(Record):
    """The whole of summary.json, but for the findings of a command."""

    name: str
    description: str | None
    kind: Literal["training", "serving"]
    seed: int
    policies: list[str]
    """The first is the baseline."""
    swept: dict[str, str]
    """Each swept key and its kind: duration, size, bandwidth, share, count, number, rate, other."""
    results: list[TrainingRow] | list[ServingRow] = Field(min_length=1)
    """By point, then policy, then job."""
    warnings: list[Caveat]
    notes: list[str]
    """What the user should know but need not worry about, such as that it ran only once."""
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
        """`results` as a list for each variant, with a row for each of its jobs."""
        return [list(rows) for _, rows in groupby(self.results, lambda row: row.variant)]


def text_checksum(text: str) -> int:
    """A checksum that does not depend on how lines end, which Git and Windows may change."""
    return zlib.crc32("\n".join(text.splitlines()).encode(errors="replace"))


def strict_json(data: object) -> str:
    """Indented JSON of records and plain data. Infinity and NaN are an error."""
    return json.dumps(data, indent=2, allow_nan=False, default=to_jsonable_python)
