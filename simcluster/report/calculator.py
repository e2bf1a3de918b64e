"""The tables that `simcluster calc` prints."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from simcluster.calculator.answers import (
    Answer,
    IntervalAnswer,
    MtbfAnswer,
    ServeAnswer,
    SizeAnswer,
)
from simcluster.calculator.parameters import Value, format_value, with_unit
from simcluster.report.blocks import Block, Cell, Listing, Section, Table, Text, quiet
from simcluster.report.text import MISSING, counted, number, percent, points
from simcluster.units import HOUR, format_duration, format_size

if TYPE_CHECKING:  # They need NumPy and pydantic, which a plain answer does not wait for.
    from simcluster.calculator.simulation import ClaimCheck, Simulation
    from simcluster.stats.estimates import Estimate


class _AnswerRow(NamedTuple):
    label: str
    value: Any
    format: Callable[[Any], str]
    note: str = ""
    simulated_as: str = ""
    """The name of the simulated figure that replaces the note."""


def answer_blocks(
    answer: Answer, simulation: Simulation | None = None, claim: ClaimCheck | None = None
) -> Iterator[Block]:
    """Yield the tables of a calculator answer, with its simulation and claim if there are any."""
    inputs = answer.inputs
    title, rows = _TABS[inputs.tab]
    given = {name: value for name, value in inputs.values.items() if name not in inputs.defaults}
    headers = ("", "calculator", "simulated (95% interval)") if simulation else ("", "", "")
    table = Table(headers, [_cells(row, simulation) for row in rows(answer)], right=[1])
    yield Section(title, [table], _settings(given))
    if claim:
        yield _claim(claim)
    yield Listing("\n".join(["", *_footnotes(answer, simulation)]))


def answer_warnings(answer: Answer, simulation: Simulation | None) -> Iterator[str]:
    """Yield a warning for parameters that were not used, and for too small a simulation."""
    inputs = answer.inputs
    if inputs.ignored:
        mode = f" in mode {inputs['mode']}" if "mode" in inputs.values else ""
        yield f"the {inputs.tab} tab{mode} does not use {', '.join(inputs.ignored)}"
    if simulation:
        yield from (caveat.message for caveat in simulation.warnings)


def _cells(row: _AnswerRow, simulation: Simulation | None) -> list[Cell]:
    beside: Cell = quiet(row.note)
    if simulation and row.simulated_as:
        beside = _estimate(simulation.figures[row.simulated_as], row.format)
    return [row.label, Text(row.format(row.value), "strong"), beside]


def _mtbf(answer: MtbfAnswer) -> list[_AnswerRow]:
    on = f"on {counted(answer.gpus, 'GPU')}"
    clean = f"no failure in {format_value(answer.inputs['job'])} d"
    return [
        _AnswerRow("a failure every", answer.system_mtbf_h, _hours, on, "system_mtbf_h"),
        _AnswerRow("MTBF of one GPU", answer.gpu_mtbf_h, lambda hours: f"{number(hours)} h"),
        _AnswerRow("failures a day", answer.failures_per_day, number, "", "failures_per_day"),
        _AnswerRow(clean, answer.clean_run_probability, _chance, "", "clean_run_probability"),
    ]


def _interval(answer: IntervalAnswer) -> Iterator[_AnswerRow]:
    yield _AnswerRow("Young's interval", answer.young_s, format_duration, "√(2δM)")
    yield _AnswerRow("Daly's interval", answer.daly_s, format_duration)
    yield _AnswerRow("best interval", answer.optimal_s, format_duration)
    labels = {"goodput": "goodput at the best"}
    if tau := answer.inputs.values.get("tau"):
        labels["goodput_at_tau"] = f"goodput at {format_value(tau)} min"
    for name, label in labels.items():
        daly, first_order = getattr(answer, name), getattr(answer, f"first_order_{name}")
        gap = first_order - daly
        note = f"{points(gap, 1)} points: too rough here" if abs(gap) > 0.01 else ""
        yield _AnswerRow(label, daly, percent, "Daly's formula", name)
        yield _AnswerRow("  to first order", first_order, percent, note)


def _size(answer: SizeAnswer) -> list[_AnswerRow]:
    every = f"{format_value(answer.inputs['every'])} min"
    late = "" if answer.drains else "async must wait for the last write, or skip checkpoints"
    return [
        _AnswerRow("size", answer.size_bytes, format_size),
        _AnswerRow("sync stall", answer.sync_stall_s, format_duration, "the write", "sync_stall_s"),
        _AnswerRow(
            "async stall", answer.async_stall_s, format_duration, "the copy", "async_stall_s"
        ),
        _AnswerRow(f"drains in {every}", "yes" if answer.drains else "no", str, late),
    ]


def _serve(answer: ServeAnswer) -> list[_AnswerRow]:
    replicas = answer.replicas
    up = f"availability, {answer.inputs['need']:,} of {replicas:,}"
    work = {"hot": "switch over", "warm": "and move the cache", "cold": "and prefill again"}
    return [
        _AnswerRow("replicas", replicas, number),
        _AnswerRow("blast radius", answer.blast_radius, percent, f"1 replica in {replicas:,}"),
        _AnswerRow("requests lost", answer.requests_lost, number, "to each failure"),
        _AnswerRow("a failure every", answer.pod_mtbf_h, _hours, "somewhere in the pod"),
        _AnswerRow(up, answer.availability, _nines, "if failures are independent", "availability"),
        *(
            _AnswerRow(f"{standby} failover", time, format_duration, f"at least: {work[standby]}")
            for standby, time in answer.failover_s.items()
        ),
    ]


_TABS: dict[str, tuple[str, Any]] = {
    "mtbf": ("How often the job fails", _mtbf),
    "interval": ("How often to checkpoint", _interval),
    "size": ("What a checkpoint costs", _size),
    "serve": ("What a failure costs in serving", _serve),
}


def _claim(claim: ClaimCheck) -> Section:
    verdicts = {True: Text("matches", "good"), False: Text("does not match", "bad")}
    rows: list[list[Cell]] = [
        [name, percent(match.goodput), f"{points(match.gap)} points", verdicts[match.matches]]
        for name, match in (
            ("Daly's formula", claim.daly),
            ("first-order formula", claim.young),
            ("simulation", claim.simulation),
        )
    ]
    table = Table(("against", "goodput", "claim is off by", ""), rows, right=[1, 2])
    rounding = f"read as ± {100 * claim.rounding:.3g} points"
    return Section(f"The claimed {100 * claim.goodput:.6g}%", [table], rounding)


def _footnotes(answer: Answer, simulation: Simulation | None) -> Iterator[str]:
    if isinstance(answer, SizeAnswer):
        for mode, link in answer.interval_links.items():
            yield f"Best interval for the {mode} stall:  simcluster calc '{link}' --M HOURS"
    elif simulation:
        runs = counted(simulation.replications, "replication")
        yield f"Simulated: {runs} of {format_duration(simulation.horizon_s)}"
    if answer.inputs.defaults:
        yield f"Defaults: {_settings(answer.inputs.defaults)}"
    yield f"Link: {answer.inputs.link}"


def _settings(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} {with_unit(name, value)}" for name, value in values.items())


def _estimate(estimate: Estimate | None, show: Callable[[Any], str]) -> str:
    if estimate is None:
        return MISSING
    low = max(0.0, estimate.low or 0.0)
    high = estimate.mean if estimate.high is None else estimate.high
    if show in (percent, _chance, _nines):
        high = min(1.0, high)
    mean = show(estimate.mean)
    return mean if estimate.low == estimate.high else f"{mean} ({show(low)} to {show(high)})"


def _hours(hours: float) -> str:
    return format_duration(hours * HOUR)


def _chance(chance: float) -> str:
    return percent(chance, 3 if chance < 0.01 else 1)


def _nines(availability: float) -> str:
    """Return an availability as a percentage, with enough decimals for two digits of downtime."""
    lost = 1 - availability
    return percent(availability, min(12, max(2, -math.floor(math.log10(lost)) - 1)) if lost else 2)
