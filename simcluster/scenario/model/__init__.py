"""The frozen `Scenario`, and every key of a scenario file, each declared once.

Values are in seconds, bytes and shares of 1. See `declaration.key` for how to read a line here.
"""

# The dicts in these classes are the class variables of `Model`.
# ruff: noqa: RUF012

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, field, replace
from statistics import median
from typing import TYPE_CHECKING, Any, Literal, get_args

from simcluster.errors import InputError, Problem
from simcluster.ledger import TIERS
from simcluster.logs.fault_log import ROW_KINDS, FaultLog
from simcluster.scenario.model import limits
from simcluster.scenario.model.declaration import REQUIRED, Listed, Model, Named, key
from simcluster.scenario.model.values import (
    AMOUNT,
    BANDWIDTH,
    CHOICE,
    DATE,
    DEADLINE,
    DURATION,
    FILE,
    LONG_DURATION,
    NUMBER,
    POSITIVE,
    PROSE,
    RANGE,
    RATE,
    SHAPE,
    SHARE,
    SIZE,
    SPARES,
    TEXT,
    WORK,
    YES_OR_NO,
    count,
    one_of,
)
from simcluster.units import format_duration

if TYPE_CHECKING:
    from simcluster.scenario.model.frozen_code import Code
    from simcluster.scenario.parsing.drawing import Uncertainty

Kind = Literal["hardware", "network", "software", "application", "false_alarm", "planned"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SCOPES = ("gpu", "node", "rack", "switch", "cluster")

IntervalRule = Literal["young", "daly", "optimal", "never"]
Interval = float | IntervalRule
"""Seconds of work, not yet rounded to steps, or the name of a rule."""

STUDY_KEYS = {
    "policies": "Named sets of overrides, compared on the same faults. The first is the baseline.",
    "sweep": "Keys, each with a list or range of values. Every policy runs at every combination.",
}
"""These two hold other keys, so they have a reader of their own."""
UNCERTAIN = "uncertain"
SHARED_SECTIONS = ("checkpoint", "recovery")
"""A job's own section overrides the top-level one of the same name."""
TRAINING_SECTIONS = ("job", "jobs", "stragglers", "storage", *SHARED_SECTIONS)

PARTS = count(1, limits.GPUS)
PARTS_OR_ALL = PARTS.with_words(all=None)
SOME_TIME = DURATION.but(low=limits.SHORTEST_TIME)
SOME_LONG_TIME = LONG_DURATION.but(low=limits.SHORTEST_TIME)
MEAN_TIME = SOME_LONG_TIME.but(high=math.inf)
TIME_OR_FOREVER = DURATION.with_words(forever=math.inf)
SOME_SHARE = SHARE.but(above_low=True)
PART_SHARE = SHARE.but(below_high=True)
INTERVAL = WORK.but(low=limits.SHORTEST_INTERVAL, words=one_of(get_args(IntervalRule)).words)
SCOPE = TEXT.but(noun="a domain's name", words=one_of(SCOPES).words)
TEXTS = Listed(TEXT, "values", 1000)


class Delay(Model):
    """A duration, fixed or drawn."""

    shorthand = "mean"
    chooser = "distribution"
    listed_first = (chooser,)
    alternatives = ("mean", "median")
    choices = {
        "fixed": ("mean",),
        "exponential": ("mean",),
        "lognormal": ("mean", "median", "sigma"),
        "weibull": ("mean", "median", "shape"),
        "uniform": ("min", "max"),
        "empirical": ("values",),
    }

    mean: float = key(DURATION, "Its mean.", None, unset=0.0)
    at_median = key(DURATION, "Its median, in place of the mean.", None, name="median")
    distribution: Literal[
        "fixed", "exponential", "lognormal", "weibull", "uniform", "empirical"
    ] = key(CHOICE, "How it is drawn.", "fixed")
    sigma: float = key(
        NUMBER.but(high=limits.SIGMA), "The standard deviation of its logarithm.", None, unset=0.0
    )
    shape: float = key(SHAPE, "Below 1 the tail is long.", None, unset=1.0)
    min = key(DURATION, "The shortest.", None)
    max = key(DURATION, "The longest.", None)
    half_width: float = 0.0
    values: tuple[float, ...] = key(
        Listed(DURATION, "durations", limits.SAMPLES),
        "Measured times. Each draw is one of them, all equally likely.",
        None,
        unset=(),
    )
    """Shortest first."""

    @staticmethod
    def empirical(values: Iterable[float]) -> "Delay":
        """A delay that is drawn from these times."""
        ordered = tuple(sorted(values))
        if not ordered:
            raise InputError(Problem("it is empty", "list some durations", "values"))
        if ordered[0] == ordered[-1]:
            return Delay(ordered[0])
        return Delay(math.fsum(ordered) / len(ordered), "empirical", values=ordered)

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Delay":
        if keys.values is not None:
            return cls.empirical(keys.values)
        if keys.min is not None and keys.max is not None:
            if keys.min > keys.max:
                raise InputError(Problem("it is more than max", "swap them", "min"))
            return Delay((keys.min + keys.max) / 2, "uniform", half_width=(keys.max - keys.min) / 2)
        if keys.at_median:
            keys.mean = 1.0
            keys.mean = keys.at_median / super(Delay, Delay).from_keys(keys).median
            if keys.mean > limits.LONGEST_TIME:
                cause = f"with so long a tail the mean is {format_duration(keys.mean)}"
                raise InputError(Problem(cause, "keep the mean under 100 y", "median"))
        if keys.mean == math.inf and keys.distribution != "fixed":
            cause = "forever cannot be a distribution's mean"
            raise InputError(Problem(cause, "write forever by itself"))
        # Always a plain `Delay`, even when it is read as a subclass.
        return super(Delay, Delay).from_keys(keys) if keys.mean else Delay()

    def to_keys(self) -> dict[str, Any]:
        ends = {"min": self.mean - self.half_width, "max": self.mean + self.half_width}
        return super().to_keys() | (ends if self.distribution == "uniform" else {})

    @property
    def median(self) -> float:
        """The time that half of the draws exceed."""
        if self.distribution in ("exponential", "weibull"):
            return self.mean * math.log(2) ** (1 / self.shape) / math.gamma(1 + 1 / self.shape)
        return median(self.values) if self.values else self.mean * math.exp(-(self.sigma**2) / 2)

    @property
    def shortest(self) -> float:
        """No draw is shorter."""
        if self.distribution in ("fixed", "uniform"):
            return self.mean - self.half_width
        return self.values[0] if self.values else 0.0


class PositiveDelay(Delay):
    """The keys of a `Delay` that cannot be 0. They are read as a plain `Delay`."""

    mean: float = key(SOME_TIME, "Its mean.", None, unset=0.0)
    at_median = key(SOME_TIME, "Its median, in place of the mean.", None, name="median")


class DelayOrForever(Delay):
    """The keys of a `Delay` that need not end. They are read as a plain `Delay`."""

    mean: float = key(TIME_OR_FOREVER, "Its mean.", None, unset=0.0)


class Domain(Model):
    """The size of a scope of the user's own. A `Cluster` holds it in nodes."""

    alternatives = ("nodes", "racks", "switches")
    needs_alternative = True

    nodes: int | None = key(PARTS, "Its size in nodes.", None)
    racks: int | None = key(PARTS, "Its size in racks.", None)
    switches: int | None = key(PARTS, "Its size in switches.", None)


class Reentry(Model):
    """The test that a repaired node passes before it returns."""

    test: float = key(DURATION, "Added to every repair.", "0 s", better="lower")
    catches: float = key(SHARE, "The share of lemons that the test cures.", "0%", better="higher")


class Cluster(Model):
    """The GPUs, and how they are packed into nodes, racks, switches and domains."""

    alternatives = ("gpus", "nodes", "racks")
    needs_alternative = True
    rivals = (("spare_nodes", "spare_racks"),)

    in_gpus = key(
        PARTS, "Its size in GPUs, a whole number of nodes, spares aside.", None, name="gpus"
    )
    nodes: int = key(PARTS, "Its size in nodes, spares aside.", None, unset=REQUIRED)
    racks = key(PARTS, "Its size in racks, spare racks aside.", None)
    gpus_per_node: int = key(count(1, limits.GPUS_PER_NODE), "GPUs in a node.", "8")
    nodes_per_rack: int = key(PARTS, "Nodes in a rack.", "4")
    racks_per_switch: int = key(PARTS, "Racks under a switch.", "16")
    spare_nodes: int | None = key(
        SPARES,
        "Further nodes, to stand in for those in repair. A share is rounded up to whole nodes. "
        "Without it they are unlimited.",
        None,
        better="higher",
    )
    """Those of `spare_racks` too. None is unlimited: a failed part is replaced in place."""
    domains: tuple[tuple[str, int], ...] = key(
        Named(Domain, "domain", limits.DOMAINS),
        "Scopes of your own, such as a cooling row or a power feed.",
        {},
    )
    """Each name, with the nodes in one of its parts."""
    reentry: Reentry = key(Reentry, "The test that a repaired node passes before it returns.", {})
    gpu_hour_cost: float | None = key(
        NUMBER,
        "The price of a GPU-hour, without a currency sign. Comparisons then show money.",
        None,
    )
    open_repairs: Literal["steady", "none"] = key(
        CHOICE,
        "With limited spares: whether repairs from before the run are still open at its start.",
        "steady",
    )
    spare_racks: int | None = key(
        count(0, limits.GPUS),
        "Further racks, in place of spare_nodes. Without it, jobs that are bound to racks have 0.",
        None,
        better="higher",
    )
    replace_time = key(
        Delay,
        "How long a provider takes to replace a node: the repair of each hardware source that has "
        "none. There are then no spares, unless you give some.",
        None,
        better="lower",
    )
    billing: Literal["all", "held"] = key(
        CHOICE,
        "What a job pays for: its share of every node and spare, from the first job's start to the "
        "last one's end, or only what it holds.",
        "all",
    )

    @property
    def gpus(self) -> int:
        """How many GPUs it has, spares aside."""
        return self.nodes * self.gpus_per_node

    @property
    def nodes_with_spares(self) -> int:
        """How many nodes it has, with the spares if they are limited."""
        return self.nodes + (self.spare_nodes or 0)

    def nodes_per_part(self, scope: str) -> int:
        """How many nodes a fault of one part of this scope touches."""
        return {
            "gpu": 1,
            "node": 1,
            "rack": self.nodes_per_rack,
            "switch": self.nodes_per_rack * self.racks_per_switch,
            "cluster": self.nodes_with_spares,
            **dict(self.domains),
        }[scope]

    def parts_on(self, scope: str, nodes: range) -> range:
        """The parts of a scope that share a node with `nodes`."""
        if scope == "gpu":
            return range(nodes.start * self.gpus_per_node, nodes.stop * self.gpus_per_node)
        size = self.nodes_per_part(scope)
        return range(nodes.start // size, -(-nodes.stop // size))

    def parts(self, scope: str) -> int:
        """How many parts a scope has, those that hold only spares aside."""
        return len(self.parts_on(scope, range(self.nodes)))

    def to_keys(self) -> dict[str, Any]:
        keys = super().to_keys() | {"domains": {name: Domain(n) for name, n in self.domains}}
        return keys if self.spare_racks is None else keys | {"spare_nodes": None}


class Storage(Model):
    """The store that checkpoints are written to and read from."""

    bandwidth: float | None = key(
        BANDWIDTH, "What all transfers share, equally by node.", None, better="higher"
    )
    read_bandwidth: float | None = key(
        BANDWIDTH.with_words(shared=None),
        "A separate pool for restores.",
        "shared",
        better="higher",
    )
    node_bandwidth: float = key(
        BANDWIDTH.with_words(unlimited=math.inf),
        "The most that one node moves.",
        "unlimited",
        better="higher",
    )


_DETECTION = key(Delay, "From the fault until something notices the hang.", None, better="lower")
_RESCHEDULE = key(Delay, "Diagnosing, excluding the node and getting nodes.", None, better="lower")
_RESTART = key(Delay, "Starting containers, processes and communicators.", None, better="lower")
_RESTORE = key(Delay, "The fixed part of loading a checkpoint.", None, better="lower")
PHASES = ("detection", "reschedule", "restart", "restore")


class Rung(Model):
    """One way to recover. A delay that is None is left to the `Recovery` around it."""

    name: str = key(TEXT, "Names the rung. Its chances are drawn by this name.")
    detection: Delay | None = _DETECTION
    reschedule: Delay | None = _RESCHEDULE
    restart: Delay | None = _RESTART
    restore: Delay | None = _RESTORE
    handles: tuple[Kind, ...] = key(
        Listed(one_of(KINDS), "kinds", 100), "The kinds of fault that it is tried on.", list(KINDS)
    )
    success: float = key(
        SHARE,
        "The chance that it works. If not, the next rung is tried, or the last one again.",
        "100%",
        better="higher",
    )
    requeue: bool = key(YES_OR_NO, "Whether it ends the allocation; see job.allocation.", "false")

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Rung":
        return super().from_keys(keys, handles=tuple(k for k in KINDS if k in keys.handles))


class Recovery(Model):
    """What follows a fault. None is a key left out: 0 for a job, and the job's for a source."""

    detection: Delay | None = _DETECTION
    reschedule: Delay | None = _RESCHEDULE
    restart: Delay | None = _RESTART
    restore: Delay | None = _RESTORE
    ladder: tuple[Rung, ...] | None = key(
        Listed(Rung, "rungs", limits.RUNGS, "name"),
        "Ways to recover, tried in order. A rung takes the times it leaves out from this "
        "section, except that detection is paid once.",
        None,
    )

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Recovery":
        return super().from_keys(keys, ladder=keys.ladder or None, **derived)


class Observed(Model):
    """A count of interruptions or of faults, from which an MTBF follows."""

    faults: float = key(POSITIVE, "How many interruptions were seen.")
    over: float = key(MEAN_TIME, "In how long.")
    parts: int = key(PARTS, "On how many parts of this scope.")
    dead_time: float | None = key(
        DURATION,
        "How long after each no other could be counted. Without it, it follows from the file's "
        "own recovery. 0 s is for a count of faults.",
        None,
    )

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Observed":
        if keys.faults * (keys.dead_time or 0.0) >= keys.over:
            cause = f"{keys.faults:,g} of these take up all of {format_duration(keys.over)}"
            hint = f"write the time for one fault, under {format_duration(keys.over / keys.faults)}"
            raise InputError(Problem(cause, hint, "dead_time"))
        return super().from_keys(keys)

    @property
    def mtbf(self) -> float:
        """The mean time between the faults of one part, while they could be counted."""
        return (self.over - self.faults * (self.dead_time or 0.0)) * self.parts / self.faults


class Burst(Model):
    """The further faults that each fault brings."""

    followers: float = key(
        NUMBER.but(high=limits.FOLLOWERS),
        "How many follow each, on average. The overall rate stays the same.",
    )
    delay: float = key(DURATION, "The mean wait for a follower.")
    within: str = key(SCOPE, "Followers land in the same part of this scope.", "cluster")


class Lemons(Model):
    """The nodes that fail more often than the rest."""

    share: float = key(PART_SHARE, "The share of nodes that are lemons.")
    factor: float = key(
        NUMBER.but(low=1, high=limits.LEMON_FACTOR),
        "How many times as often a lemon fails. The fleet's mean stays the same.",
    )


class Renewal(Model):
    """Random arrivals: every part is a renewal process with Weibull lifetimes."""

    alternatives = ("mtbf", "rate", "observed")

    mtbf: float = key(
        MEAN_TIME,
        "The mean time between faults of one part.",
        None,
        unset=REQUIRED,
        better="higher",
    )
    rate = key(RATE, "The fault rate of one part.", None, better="lower")
    in_count = key(
        Observed, "A count from which the MTBF follows.", None, name="observed", better="higher"
    )
    shape: float = key(
        SHAPE, "The Weibull shape of a lifetime: below 1 infant mortality, above 1 wear-out.", "1"
    )
    age: float = key(
        LONG_DURATION.with_words(new=0.0, steady=math.inf),
        "The fleet's age when the run begins. Required with a shape other than 1.",
        "steady",
    )
    burst: Burst | None = key(Burst, "Makes each fault bring others.", None)
    burn_in: float = key(
        LONG_DURATION,
        "How long every new part has already survived under test.",
        "0 s",
        better="higher",
    )
    lemons: Lemons | None = key(Lemons, "Makes some nodes fail more often than the rest.", None)
    dead_time: float | None = field(default=None, compare=False, repr=False)
    """The dead time of `observed`, as given or as worked out. The MTBF already allows for it."""
    observed: Observed | None = field(default=None, compare=False, repr=False)


class Event(Model):
    """One scripted arrival. A `Script` holds it as a pair."""

    shorthand = "at"

    at: float = key(DURATION, "When. A bare duration in the list stands for this.")
    part: int = key(count(0, limits.GPUS), "Which part, counted from 0.", "0")


class Script(Model):
    """Arrivals at given times."""

    alternatives = ("events",)

    events: tuple[tuple[float, int], ...] = key(
        Listed(Event, "events", limits.EVENTS), "Scripted times and parts.", None, unset=REQUIRED
    )
    """The time and the part of each, in order of time."""

    def to_keys(self) -> dict[str, Any]:
        return {"events": [Event(*event) for event in self.events]}


class Replay(Model):
    """Arrivals as a log recorded them. The keys from `time` on are those of `LogOptions`."""

    alternatives = ("log",)

    log: FaultLog = key(
        FILE, "A recorded log to replay, relative to the scenario file.", None, unset=REQUIRED
    )
    log_nodes: int = key(
        PARTS,
        "The size of the fleet that the log covers, healthy nodes included. Required.",
        None,
        unset=REQUIRED,
    )
    start: float | Literal["random"] = key(
        DURATION.with_words(random="random"),
        "How far into the log the run begins. From a random point it wraps around.",
        "0 s",
    )
    node_map = key(FILE, "A table of each node's rack and switch.", None)
    positions: tuple[int, ...] | None = None
    """From the node map: where each of the log's `node_names` sits. None shuffles them."""
    time = key(TEXT, "The column of fault times.", None)
    node = key(TEXT, "The column of node names.", None)
    end = key(TEXT, "The column of times at which repairs ended.", None)
    downtime = key(TEXT, "The column of how long repairs took, in place of `end`.", None)
    cause = key(TEXT, "The column of causes.", None)
    rows = key(one_of(ROW_KINDS), "What a table's rows are, if it could be read two ways.", None)
    where = key(
        Named(TEXTS, "column", 100),
        "Keeps the rows in which each of these columns has one of its values.",
        None,
    )
    states = key(TEXTS, "The states of Slurm's jobs or nodes that count as faults.", None)
    timezone = key(TEXT, "The zone of times that have no offset.", None)
    date_order = key(one_of(("dmy", "mdy")), "Settles dates that could be read both ways.", None)
    time_unit = key(TEXT, "The unit of times that are bare numbers.", None)
    since = key(TEXT, "The start of the stretch of the log to use.", None, name="from")
    until = key(TEXT, "Its end.", None, name="to")
    merge = key(DURATION, "Faults this close, on any nodes, count as one.", None)

    def to_keys(self) -> dict[str, Any]:
        """All but those that find and read the files, which a replay does not keep."""
        return {name: value for name, value in super().to_keys().items() if name != "log"}


Arrivals = Renewal | Script | Replay


class Window(Model):
    """A stretch of the run. A file gives its length, and `end` is the time at which it closes."""

    start: float = key(DURATION, "When the window opens.", "0 s", name="from")
    end: float = key(TIME_OR_FOREVER, "How long it stays open.", "forever", name="for")

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Window":
        return cls(keys.start, keys.start + keys.end)

    def to_keys(self) -> dict[str, Any]:
        return {"from": self.start, "for": self.end - self.start}


class Source(Model):
    """What failures and stragglers share: the parts that they strike, and when."""

    includes = get_args(Arrivals)
    listed_first = ("scope",)
    alternatives = tuple(name for part in includes for name in part.alternatives)
    needs_alternative = True
    needs = {
        name: part.alternatives
        for part in includes
        for name in part.declared
        if name not in part.alternatives
    }

    name: str
    scope: str = key(
        SCOPE, "The kind of part that it strikes. Required; a log's is node.", None, unset=REQUIRED
    )
    arrivals: Arrivals = field()  # No default, but mypy takes `scope` to have one.
    _: KW_ONLY
    active: Window = key(
        Window, "Confines the source to a window of the run.", None, unset=Window()
    )

    def to_keys(self) -> dict[str, Any]:
        return super().to_keys() | self.arrivals.to_keys()


class Notice(Model):
    """A warning that comes ahead of a fault."""

    abbreviated = "lead"

    lead: Delay = key(PositiveDelay, "How long before the fault.", better="higher")
    share: float = key(SHARE, "The share of faults that are announced.", "100%", better="higher")
    precision: float = key(
        SHARE.but(low=limits.PRECISION),
        "The share of warnings that come true. The false ones come on top.",
        "100%",
        better="higher",
    )


class Failure(Source):
    """A source of faults, which interrupt the jobs that they touch."""

    kind: Kind = key(
        one_of(KINDS).with_words(auto=None),
        "Only hardware destroys what a node holds, and planned is maintenance. "
        "auto is hardware up to the size of a rack, and network above.",
        "auto",
        unset="hardware",
    )
    recovery: Recovery = key(
        Recovery, "Replaces the job's recovery, key by key.", None, unset=Recovery()
    )
    outage: Delay = key(
        Delay, "How long after the fault no job that it touched can restart.", "0 s", better="lower"
    )
    repair: Delay | None = key(
        Delay,
        "How long a hardware fault keeps its nodes out, during which they are paid for. Without "
        "it, a log's own repair times or the published default.",
        None,
        better="lower",
    )
    latent: Delay | None = key(
        Delay, "How long the fault corrupts work before it is noticed.", None, better="lower"
    )
    notice: Notice | None = key(Notice, "Announces faults ahead; see job.on_notice.", None)


class Straggler(Source):
    """A source of slowdowns. A job keeps the pace of its slowest part."""

    speed: float = key(SOME_SHARE, "The speed of the slowed part.", better="higher")
    lasts: Delay = key(
        DelayOrForever,
        "How long a slowdown lasts. Required, but scripted ones last forever without it.",
        None,
        unset=REQUIRED,
        better="lower",
    )
    affects: Literal["all", "compute", "communication"] = key(
        CHOICE, "Which share of a step it slows; see job.communication_share.", "all"
    )


class Schedule(Model):
    """How the checkpoint interval changes during the run."""

    shorthand = chooser = "kind"
    choices = {
        "fixed": (),
        "lazy": ("shape",),
        "adaptive": ("memory",),
        "custom": ("name", "parameters"),
    }

    kind: Literal["fixed", "lazy", "adaptive", "custom", "foresight"] = key(
        one_of(choices),
        "lazy lengthens the interval as time passes without a fault; adaptive follows the "
        "recent gaps between faults; custom is a function of your own.",
        "fixed",
    )
    """No file can ask for `foresight`: it is the ceiling, a job that knows every fault."""
    shape: float = key(
        POSITIVE.but(high=1), "The lower it is, the faster the interval grows.", None, unset=1.0
    )
    memory: int = key(count(1, limits.MEMORY), "How many gaps count.", None, unset=0)
    name: str = key(TEXT, "The name of a function under @simcluster.schedule.", None, unset="")
    parameters: tuple[tuple[str, float], ...] = key(
        Named(AMOUNT, "parameter", 100),
        "What the function reads from seen.parameters. A duration arrives in seconds.",
        {},
    )
    code: "Code | None" = None
    """That of the function, from when a run starts: see `plugins.with_code`."""


class LocalTier(Model):
    """Quick checkpoints in host memory or on local disk, between the durable ones."""

    listed_first = ("name",)

    interval: Interval = key(INTERVAL, "The work between its checkpoints.", "daly")
    stall: float = key(DURATION, "The pause for one.", "0 s", better="lower")
    restore: float = key(
        DURATION, "Loading one, in place of recovery.restore and the read.", "0 s", better="lower"
    )
    replica: Literal["none", "node", "rack"] = key(
        CHOICE,
        "Who holds a copy of each node's shard: nobody, the next node, or the next rack.",
        "none",
    )
    name: str | None = key(
        TEXT,
        "Names it in results and overrides. Each of several needs one.",
        None,
        descriptive=True,
    )
    lag: float = key(
        DURATION, "From the pause until it commits, while the job trains on.", "0 s", better="lower"
    )
    corrupt: float = key(
        SHARE, "The chance that a restore finds it unusable.", "0%", better="lower"
    )
    survives_reschedule: bool = key(
        YES_OR_NO,
        "If not, it is lost to any stop that takes time to reschedule. The end of an allocation "
        "always loses it.",
        "true",
    )


LocalTier.listed = Listed(LocalTier, "tiers", TIERS, "name")


class Checkpoint(Model):
    """When and how a job saves its work."""

    alternatives = ("size", "parameters", "write_time")
    needs = {"bytes_per_parameter": ("parameters",)}

    interval: Interval = key(
        INTERVAL, "The work between checkpoints, or the rule that sets it.", "daly"
    )
    mode: Literal["sync", "async"] = key(
        CHOICE, "Whether the job waits for the write. async needs a size or a write time.", "sync"
    )
    stall: Delay = key(
        Delay, "The pause for each checkpoint, the write aside.", "0 s", better="lower"
    )
    write_time: float = key(DURATION, "A fixed time for the write.", "0 s", better="lower")
    size: float = key(
        SIZE, "What is written. Needs storage.bandwidth.", None, unset=0.0, better="lower"
    )
    parameters = key(POSITIVE, "The model's size, from which the checkpoint's follows.", None)
    bytes_per_parameter = key(
        POSITIVE, "Weights and optimizer state together.", "16", better="lower"
    )
    restore_size: float = key(
        SIZE.with_words(auto=None),
        "What a restore reads, which is more if every replica reads a copy. auto is the size.",
        "auto",
        unset=0.0,
        better="lower",
    )
    copy_bandwidth: float = key(
        BANDWIDTH, "From one GPU to its host. Used by async.", "25 GB/s", better="higher"
    )
    drag: float = key(
        PART_SHARE,
        "How much a background write slows training. Used by async.",
        "0%",
        better="lower",
    )
    overlap: Literal["block", "skip"] = key(
        CHOICE,
        "What to do when one falls due while the last is being written. Used by async.",
        "block",
    )
    schedule: Schedule = key(Schedule, "How the interval changes during the run.", {})
    local: tuple[LocalTier, ...] = key(
        LocalTier,
        "A tier in host memory or on local disk, or a list of them, fastest first.",
        None,
        unset=(),
    )
    keep: int = key(
        count(1, limits.KEEP), "How many durable ones are retained.", "3", better="higher"
    )
    corrupt: float = key(
        SHARE, "The chance that a restore finds a durable one unusable.", "0%", better="lower"
    )
    fails: float = key(
        SHARE,
        "The chance that a durable one is paid for and commits nothing. It is not tried again.",
        "0%",
        better="lower",
    )

    @property
    def tiers(self) -> tuple[LocalTier, ...]:
        """The local tiers, fastest first."""
        return self.local

    @property
    def tier_names(self) -> tuple[str, ...]:
        """Those under which results list the tiers. A lone tier is not listed."""
        return tuple(str(tier.name) for tier in self.local) if self.local[1:] else ()

    def with_tiers(self, tiers: Iterable[LocalTier]) -> "Checkpoint":
        """A copy with these local tiers."""
        return replace(self, local=tuple(tiers))

    def tier_key(self, tier: LocalTier) -> str:
        """The dotted key of one of its tiers, from `local` on."""
        return f"local.{tier.name}" if len(self.tiers) > 1 else "local"

    def to_keys(self) -> dict[str, Any]:
        keys = super().to_keys()
        keys["local"] = self.local[0] if len(self.local) == 1 else self.local or None
        del keys["write_time" if self.size else "size"]
        return keys | ({"restore_size": "auto"} if self.restore_size == self.size else {})


class Elastic(Model):
    """How a job trains on without the replica groups that were hit."""

    group_nodes: int = key(PARTS, "The nodes in one replica group.")
    min_groups: int = key(PARTS, "The fewest groups that it trains with.", "1", better="lower")
    resize: float = key(
        DURATION, "The pause when a group leaves or rejoins.", "0 s", better="lower"
    )
    below_min: Literal["restart", "wait"] = key(
        CHOICE,
        "With fewer than min_groups: recover from the checkpoint, or keep the state and wait.",
        "restart",
    )
    shrink: bool = key(
        YES_OR_NO, "Whether a group that lacks nodes trains on with those that it has.", "false"
    )


class Eviction(Model):
    """When a job swaps a slow part out."""

    below: float = key(SOME_SHARE, "A part at this speed or under is evicted.")
    after: float = key(DURATION, "How long it takes to notice.", "0 s", better="lower")


class Allocation(Model):
    """How long a scheduler lets a job hold its nodes."""

    limit: float = key(
        SOME_TIME.with_words(forever=math.inf), "The length of one.", "forever", better="higher"
    )
    queue: Delay = key(Delay, "The wait for each but the first.", "0 s", better="lower")
    save: bool = key(
        YES_OR_NO,
        "Whether the job saves so as to commit at the limit. If not, it loses its unsaved work.",
        "true",
    )


class Job(Model):
    """A training job, whose slots for nodes are numbered from `first_node`."""

    alternatives = ("gpus", "nodes")
    rivals = (("work", "tokens"), ("tokens_per_step", "tokens_per_gpu_second"))
    needs = {"work_gpus": ("work", "tokens", "step_time")}
    listed_first = (
        *(*alternatives, "nodes_per_rack", "work", "work_gpus", "tokens", "tokens_per_gpu_second"),
    )

    name: str
    first_node: int
    gpus = key(PARTS_OR_ALL, "Its size in GPUs. Each of several jobs needs a size.", "all")
    nodes: int = key(PARTS_OR_ALL, "Its size in nodes.", "all", unset=REQUIRED)
    checkpoint: Checkpoint = key(
        Checkpoint, "Replaces the top-level section, key by key.", None, unset=Checkpoint()
    )
    recovery: Recovery = key(
        Recovery, "Replaces the top-level section, key by key.", None, unset=Recovery()
    )
    work: float | None = key(
        WORK, "The healthy training that it needs. Without it the job runs to the horizon.", None
    )
    work_gpus = key(
        PARTS.with_words(auto=None, any=0),
        "The size at which work and step_time hold. At another size they scale perfectly. auto is "
        "the file's own size, and any turns scaling off.",
        "auto",
    )
    start: float = key(DURATION, "When it begins.", "0 s")
    step_time: float | None = key(
        SOME_TIME, "One step. Intervals are rounded to whole steps.", None
    )
    communication_share: float = key(SHARE, "The share of a step spent communicating.", "0%")
    deadline: float | None = key(
        DEADLINE,
        "How long after its start the work should be done. With run.begins it may be a date, "
        "which means the end of that day.",
        None,
    )
    elastic: Elastic | None = key(Elastic, "Trains on without the groups that were hit.", None)
    eviction: Eviction | None = key(Eviction, "Saves, swaps a slow part out and restarts.", None)
    jitter: float = key(
        SHARE, "The standard deviation of a GPU's step time, over its mean.", "0%", better="lower"
    )
    overheads: tuple[tuple[str, float], ...] = key(
        Named(PART_SHARE, "overhead", 100),
        "Shares of training time spent on other things, such as evaluation.",
        {},
        better="lower",
    )
    on_notice: Literal["ignore", "now", "batch", "save"] = key(
        CHOICE,
        "now and batch swap an announced part out, at once or with others. "
        "save takes a durable checkpoint at once, and trains on.",
        "ignore",
    )
    notice_margin: float = key(DURATION, "batch stops when the first fault is this near.", "1 h")
    mfu: float | None = key(SOME_SHARE, "Model FLOPs utilization, for model goodput.", None)
    tokens_per_step: float | None = key(POSITIVE, "For the count of tokens trained.", None)
    allocation: Allocation | None = key(
        Allocation, "A time limit, after which it waits in a queue and restarts.", None
    )
    nodes_per_rack: int | None = key(
        PARTS,
        "Binds it to racks: it needs so many healthy nodes in each, and the others are its spares.",
        None,
    )
    tokens = key(POSITIVE, "What it must train, in place of work, such as 15T.", None)
    tokens_per_gpu_second: float | None = key(
        POSITIVE, "The healthy pace of one GPU, so that tokens follow the job's size.", None
    )

    @property
    def swaps_on_notice(self) -> bool:
        """Whether it swaps announced parts out."""
        return self.on_notice in ("now", "batch")

    @property
    def groups(self) -> int:
        """The number of replica groups. A job that is not elastic is one."""
        return self.nodes // self.elastic.group_nodes if self.elastic else 1

    @property
    def node_range(self) -> range:
        """The numbers of its slots. Unless it is bound to racks, it starts on those nodes."""
        return range(self.first_node, self.first_node + self.nodes)

    def span(self, cluster: Cluster) -> range:
        """The nodes that it starts on, with the spares in its racks if it is bound to them."""
        own = self.nodes_per_rack or cluster.nodes_per_rack
        first, end = self.first_node, self.first_node + self.nodes
        return range(first * cluster.nodes_per_rack // own, end * cluster.nodes_per_rack // own)

    def parts(self, cluster: Cluster, scope: str) -> int:
        """How many parts of a scope it runs on."""
        nodes = self.node_range if cluster.nodes_per_part(scope) == 1 else self.span(cluster)
        return len(cluster.parts_on(scope, nodes))

    def tokens_a_second(self, cluster: Cluster) -> float | None:
        """At full speed, if the scenario says."""
        if self.tokens_per_step and self.step_time:
            return self.tokens_per_step / self.step_time
        pace = self.tokens_per_gpu_second
        return pace and pace * self.nodes * cluster.gpus_per_node


class Serving(Model):
    """Inference replicas, and how their requests fail over."""

    gpus_per_replica: int = key(PARTS, "The GPUs that serve one copy of the model.")
    need: int = key(
        PARTS.with_words(auto=None),
        "The replicas that must be up. auto is all but one.",
        "auto",
        unset=REQUIRED,
    )
    requests_per_replica: int = key(count(0, 10**9), "Requests in flight.", "32")
    repair: Delay = key(Delay, "How long a fault keeps a replica down.", "30 min", better="lower")
    standby: Literal["hot", "warm", "cold"] = key(
        CHOICE,
        "A request that fails over has its cache ready, moves it, or computes it again.",
        "warm",
    )
    context: int = key(count(1, 10**9), "The tokens in a request's context.", "131072")
    placement: Literal["packed", "spread"] = key(
        CHOICE,
        "Whether one replica's nodes lie in as few racks as they can, or in as many.",
        "packed",
    )
    cache_per_token: float = key(SIZE, "The key-value cache of one token.", "330 kB")
    fabric_bandwidth: float = key(BANDWIDTH, "How fast a cache moves.", "900 GB/s")
    prefill_rate: float = key(
        POSITIVE, "The tokens a second at which a cache is computed.", "10000"
    )
    failover_lag: float = key(DURATION, "The time to redirect a request.", "50 ms")


class Run(Model):
    """How long, and how many times, to simulate."""

    horizon: float = key(
        SOME_LONG_TIME.with_words(auto=None),
        "When the run ends. auto needs every job to have work: it is the last start plus 100 "
        "times the longest work, or the end of a replayed log if that is sooner.",
        "auto",
        unset=REQUIRED,
    )
    replications: int = key(count(1, limits.REPLICATIONS), "How many runs to simulate.", "1000")
    seed: int = key(count(0, limits.SEED), "The same seed draws the same faults.", "0")
    traces: int = key(count(0, limits.TRACES), "How many are traced in full.", "1")
    precision: float | None = key(
        SOME_SHARE, "Adds replications until every 95% half-width is under this.", None
    )
    budget: float | None = key(SOME_TIME, "Stops the study after this much real time.", None)
    begins: str | None = key(
        DATE, "When the run begins, so that finish times are dates.", None, descriptive=True
    )


class Scenario(Model):
    """One cluster, its sources in order of name, and its jobs or else its `serving`.

    With policies or a sweep this is the base case, and `variants` lists the rest.
    """

    listed_first = (
        *("name", "description", "cluster", "job", "jobs", "serving", "failures", "stragglers"),
        *("checkpoint", "storage", "recovery"),
    )

    name: str = key(
        TEXT,
        "Names the results. Without it, the file's name.",
        None,
        unset=REQUIRED,
        descriptive=True,
    )
    cluster: Cluster = key(Cluster, "The GPUs, and how they are packed.")
    run: Run = key(Run, "How long, and how many times, to simulate.", {}, unset=REQUIRED)
    job = key(Job, "The one job, which is named job.", None)
    jobs: tuple[Job, ...] = key(
        Named(Job, "job", limits.JOBS),
        "Several jobs, which take consecutive nodes in the order listed.",
        None,
        unset=(),
    )
    failures: tuple[Failure, ...] = key(
        Named(Failure, "failure source", limits.SOURCES),
        "Sources of faults, which interrupt the jobs that they touch.",
        {},
    )
    stragglers: tuple[Straggler, ...] = key(
        Named(Straggler, "straggler", limits.SOURCES),
        "Sources of slowdowns. A job keeps the pace of its slowest part.",
        {},
    )
    checkpoint = key(Checkpoint, "When and how jobs save their work.", {})
    storage: Storage = key(Storage, "The store that checkpoints are written to.", {})
    recovery = key(Recovery, "What follows a fault. A time left out beside others is 0.", {})
    serving: Serving | None = key(Serving, "Inference replicas, in place of a job.", None)
    description: str | None = key(PROSE, "What the scenario is for.", None, descriptive=True)
    uncertain: "Uncertainty | None" = key(
        Named(RANGE, "key", limits.UNCERTAIN),
        "Keys whose values are not known exactly, each with a range. A replication draws one "
        "value of each.",
        None,
    )
    document: Any = field(default=None, compare=False, repr=False)
    """The settings that this was built from, which overrides start from."""

    @property
    def sources(self) -> tuple[Failure | Straggler, ...]:
        """The failures, then the stragglers."""
        return (*self.failures, *self.stragglers)

    def to_keys(self) -> dict[str, Any]:
        keys = super().to_keys()
        del keys[UNCERTAIN]  # Like the policies, it is taken from the settings as written.
        for section in ("jobs", "failures", "stragglers"):
            keys[section] = {entry.name: entry for entry in keys[section]} or None
        return keys | ({"storage": None} if self.serving else {})


HEADING_KEYS = ("name", "description")
"""All the variants of a study share these."""
