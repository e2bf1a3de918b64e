"""The calculator's tabs, parameters and presets, and how a typed value becomes a number."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from simcluster import units
from simcluster.errors import InputError, Problem
from simcluster.units.numbers import NUMERAL
from simcluster.units.text import either

Value = float | str

_BARE = re.compile(rf"\s*[+-]?{NUMERAL} ?[kK]?\s*")


class Unit(NamedTuple):
    """A parameter's unit: its name, its size in base units, and a parser for values with a unit."""

    name: str
    size: float
    parse: Callable[[object], float]


def _tokens_a_second(value: object) -> float:
    text = re.sub(r"(tok(en)?s?)? ?/ ?s$", "", value) if isinstance(value, str) else value
    return units.parse_number(text)


_COUNT = Unit("", 1, units.parse_count)
_MS = Unit("ms", 1e-3, units.parse_duration)
_SECONDS = Unit("s", 1, units.parse_duration)
_MINUTES = Unit("min", units.MINUTE, units.parse_duration)
_HOURS = Unit("h", units.HOUR, partial(units.parse_duration, long=True))
_DAYS = Unit("d", units.DAY, partial(units.parse_duration, long=True))
_BILLIONS = Unit("billion", 1e9, units.parse_number)
_MB = Unit("MB", 1e6, units.parse_size)
_GB_S = Unit("GB/s", 1e9, units.parse_bandwidth)
_TOKENS_S = Unit("tokens/s", 1, _tokens_a_second)


@dataclass(frozen=True)
class TabParameter:
    """One input of a tab. Its default and its range, `low` to `high`, are in its own unit."""

    meaning: str
    default: Value | None
    """None if it may be left out, or follows from the others."""
    unit: Unit = _COUNT
    low: float = 1
    high: float = 1e9
    choices: tuple[Value, ...] = ()

    @property
    def allowed(self) -> str:
        """The allowed choices or range in words, for an error message."""
        if self.choices:
            return either(map(str, self.choices))
        span = f"from {format_value(self.low)} to {format_value(self.high)}"
        return f"a whole number {span}" if self.unit is _COUNT else f"{span} {self.unit.name}"

    def read(self, name: str, typed: object) -> Value:
        """Return a typed value in this parameter's unit. Raise `InputError` if it is invalid."""
        try:
            value = self._parse(typed)
        except InputError as error:
            problem = error.problems[0]
            hint = f"{name} is {self.allowed}"
            hint = f"{problem.hint} ({hint})" if problem.code == "ambiguous" else hint
            raise InputError(Problem(problem.cause, hint, name)) from None
        in_range = isinstance(value, str) or self.low <= value <= self.high
        if not in_range or (self.choices and value not in self.choices):
            cause = f"{units.quoted(typed)} is out of range"
            raise InputError(Problem(cause, f"{name} is {self.allowed}", name))
        return value

    def _parse(self, typed: object) -> Value:
        if isinstance(self.default, str):
            return str(typed).strip().lower()
        if self.unit is _COUNT:
            return units.parse_count(typed)
        if not isinstance(typed, str) or _BARE.fullmatch(typed):
            return units.parse_number(typed)
        # Fifteen digits, so that 0.33 MB is the same number as a bare 0.33.
        return float(f"{self.unit.parse(typed) / self.unit.size:.15g}")


def format_value(value: Value) -> str:
    """Return a value as the shortest text that reads back as the same number."""
    if isinstance(value, str):
        return value
    if value == round(value) and value < 1e9:
        return str(round(value))
    short = f"{value:g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", short if float(short) == value else repr(value))


_GPU_MTBF = TabParameter("mean time between failures of one GPU", 50_000, _HOURS, 1e-3)

TABS: dict[str, dict[str, TabParameter]] = {
    "mtbf": {
        "mode": TabParameter(
            "use one GPU's MTBF, or a count", "fleet", choices=("fleet", "observed")
        ),
        "gpus": TabParameter("GPUs in the job", 16_000),
        "mtbf": _GPU_MTBF,
        "fails": TabParameter("failures observed", 419),
        "days": TabParameter("how long they were observed for", 54, _DAYS, 1e-3, 36_500),
        "on": TabParameter("GPUs that they were observed on", 16_384),
        "job": TabParameter("run length, for the chance of no failure", 1, _DAYS, 1e-5, 36_500),
    },
    "interval": {
        "M": TabParameter("mean time between failures of the whole job", 3, _HOURS, 1e-6),
        "delta": TabParameter("training pause for one checkpoint", 60, _SECONDS, 1e-6),
        "R": TabParameter("time from a failure to training again", 0, _SECONDS, 0),
        "tau": TabParameter("a checkpoint interval to evaluate", None, _MINUTES, 1e-4),
    },
    "size": {
        "p": TabParameter("parameters in the model", 405, _BILLIONS, 1e-6, 1e6),
        "bpp": TabParameter("bytes per parameter", 16, choices=(12, 14, 16)),
        "bw": TabParameter("storage bandwidth", 500, _GB_S, 1e-3),
        "ngpu": TabParameter("GPUs that share the copy to host memory", 16_384),
        "d2h": TabParameter("GPU to host bandwidth, per GPU", 25, _GB_S, 1e-3),
        "every": TabParameter("time between checkpoints", 30, _MINUTES, 1e-4),
    },
    "serve": {
        "pod": TabParameter("GPUs in the pod", 72, high=1e7),
        "rep": TabParameter("GPUs per replica", 8, high=1e7),
        "conc": TabParameter("requests in flight on a replica", 32),
        "need": TabParameter("replicas that must be up; by default all but one", None, high=1e7),
        "mtbf": _GPU_MTBF,
        "mttr": TabParameter("time to bring a replica back", 30, _MINUTES, 0),
        "ctx": TabParameter("tokens of context", 131_072),
        "kvt": TabParameter("KV cache per token", 0.33, _MB, 1e-6, 1e6),
        "fab": TabParameter("bandwidth for moving the cache", 900, _GB_S, 1e-3),
        "pfr": TabParameter("prefill rate", 10_000, _TOKENS_S, 1e-3),
        "lag": TabParameter("time to notice and switch over", 50, _MS, 0),
    },
}

MODES = {"fleet": ("gpus", "mtbf"), "observed": ("fails", "days", "on")}
"""The parameters of the `mtbf` tab that only one of its modes reads."""

PARAMETERS = {name: parameter for tab in TABS.values() for name, parameter in tab.items()}


def with_unit(name: str, value: Value) -> str:
    """Return a parameter's value as text with its unit, such as `60 s`."""
    return f"{format_value(value)} {PARAMETERS[name].unit.name}".strip()


class Preset(NamedTuple):
    """One of the web calculator's worked examples."""

    tab: str
    title: str
    inputs: dict[str, Value]


def _observed(fails: int) -> dict[str, Value]:
    return {"mode": "observed", "fails": fails, "days": 54, "on": 16_384}


def _fleet(gpus: int) -> dict[str, Value]:
    return {"mode": "fleet", "gpus": gpus, "mtbf": 50_000}


PRESETS = {
    "p16-llama3": Preset("mtbf", "Llama 3's unexpected interruptions", _observed(419)),
    "p16-llama3-all": Preset("mtbf", "the same, with the planned ones", _observed(466)),
    "p16-few-hours": Preset("mtbf", "16,000 GPUs", _fleet(16_000)),
    "p15-1e4-gpus": Preset("mtbf", "10,000 GPUs", _fleet(10_000)),
    "p15-1e5-gpus": Preset("mtbf", "100,000 GPUs", _fleet(100_000)),
    "p16-young": Preset("interval", "a one-minute checkpoint", {"M": 3, "delta": 60}),
    "p16-restart": Preset(
        "interval", "the same, with a ten-minute restart", {"M": 3, "delta": 60, "R": 600}
    ),
    "p16-async": Preset("interval", "a two-second checkpoint", {"M": 3, "delta": 2}),
    "p16-405b-ckpt": Preset(
        "size", "a 405B model", {"p": 405, "bpp": 16, "bw": 500, "ngpu": 16_384}
    ),
    "p20-70b-ckpt": Preset("size", "a 70B model", {"p": 70, "bpp": 14}),
    "p20-175b-ckpt": Preset("size", "a 175B model", {"p": 175, "bpp": 14}),
    "p15-nvl72": Preset("serve", "nine replicas in an NVL72 rack", {"pod": 72, "rep": 8}),
    "p15-nvl72-tp72": Preset("serve", "one replica across the rack", {"pod": 72, "rep": 72}),
    "p15-postures-128k": Preset("serve", "failover with a 128k context", {"ctx": 131_072}),
}
