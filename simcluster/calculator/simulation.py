"""Checking the calculator by simulation, and checking a goodput that another tool claims."""

import re
from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from simcluster.analytic.forms import STANDARD_ERRORS
from simcluster.calculator.answers import Answer, IntervalAnswer
from simcluster.calculator.equivalent_scenario import SIZE_CHECKPOINTS, scenario_text
from simcluster.errors import InputError, Problem, argument
from simcluster.record import Record
from simcluster.scenario.parsing.loading import loads, override
from simcluster.stats.estimates import Estimate, certain, ratio
from simcluster.store.result import StoredResult
from simcluster.store.summary import Caveat, TrainingRow
from simcluster.study.execution import DEFAULT_EXECUTION, Execution
from simcluster.study.runner import run
from simcluster.units import DAY, HOUR, parse_share

_COARSEST_ROUNDING = 0.005
_SAMPLING_WARNINGS = ("few_outages", "no_spread")
"""The codes of the warnings to pass on: those on the sample, and not on the inputs."""


class Simulation(Record):
    """The simulator's answer to the calculator's inputs."""

    figures: dict[str, Estimate | None]
    """Under the answer's names for them. In JSON they stand beside the other fields."""
    replications: int
    horizon_s: float
    warnings: list[Caveat]

    @model_serializer(mode="wrap")
    def _spread_figures(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = dump(self)
        return fields.pop("figures") | fields


class Match(Record):
    """The goodput by one method, and whether it rounds to the goodput that the user claims."""

    goodput: float
    gap: float
    """The claim minus this goodput."""
    matches: bool


class ClaimCheck(Record):
    """A claimed goodput, compared with Daly's formula, Young's formula and the simulation."""

    goodput: float
    rounding: float
    """Half of the claim's last digit."""
    daly: Match
    young: Match
    simulation: Match


def simulate(answer: Answer, execution: Execution = DEFAULT_EXECUTION, seed: int = 0) -> Simulation:
    """Run the scenario that makes the calculator's assumptions, and estimate the same figures."""
    try:
        scenario = override(loads(scenario_text(answer)), {"run.traces": 0, "run.seed": seed})
        result = run(scenario, execution=execution)
    except InputError as error:
        past = "these inputs are past the simulator's limits"
        causes = dict.fromkeys(f"{past} ({each.key}: {each.cause})" for each in error.problems)
        raise InputError(*(Problem(cause, key=argument("simulate")) for cause in causes)) from None
    return Simulation(
        figures=_figures(answer.inputs.tab, result),
        replications=result.record.results[0].replications,
        horizon_s=scenario.run.horizon,
        warnings=[each for each in result.record.warnings if each.code in _SAMPLING_WARNINGS],
    )


def _figures(tab: str, result: StoredResult) -> dict[str, Estimate | None]:
    rows = result.record.results
    if tab == "mtbf":
        faults, wall = result.replications["faults"], result.replications["wall_s"]
        return {
            "system_mtbf_h": ratio(wall / HOUR, faults) if faults.any() else None,
            "failures_per_day": ratio(faults, wall / DAY),
            "clean_run_probability": ratio(faults == 0, wall > 0),
        }
    if tab == "size":
        return {
            f"{row.policy}_stall_s": _stall(row) for row in rows if isinstance(row, TrainingRow)
        }
    names = ("goodput", "goodput_at_tau") if tab == "interval" else ("availability",)
    return {name: row.headline for name, row in zip(names, rows, strict=False)}


def _stall(row: TrainingRow) -> Estimate | None:
    return certain(row.ledger_s["checkpoint_stall"] / SIZE_CHECKPOINTS) if row.finished else None


def end_effect(answer: IntervalAnswer, interval: float, simulation: Simulation) -> float:
    """Return the most that a run's start and end can shift its goodput from the long-run value."""
    return (interval + answer.inputs["delta"] + answer.inputs["R"]) / simulation.horizon_s


def check_claim(answer: Answer, claimed: str | float, simulation: Simulation) -> ClaimCheck:
    """Return which of the two formulas and the simulation match a claimed goodput, as rounded.

    The answer is of the `interval` tab. The claim is for `tau` if there is one, and otherwise for
    the optimal interval.
    """
    assert isinstance(answer, IntervalAnswer)
    claim, rounding = parse_share(claimed), _rounding(claimed)
    at_tau = "tau" in answer.inputs.values
    name = "goodput_at_tau" if at_tau else "goodput"
    interval = answer.inputs.in_base_units("tau") if at_tau else answer.optimal_s
    simulated = simulation.figures[name]
    assert simulated and simulated.standard_error is not None
    noise = end_effect(answer, interval, simulation) + STANDARD_ERRORS * simulated.standard_error

    def match(goodput: float, slack: float) -> Match:
        return Match(goodput=goodput, gap=claim - goodput, matches=abs(claim - goodput) <= slack)

    return ClaimCheck(
        goodput=claim,
        rounding=rounding,
        daly=match(getattr(answer, name), rounding),
        young=match(getattr(answer, f"first_order_{name}"), rounding),
        simulation=match(simulated.mean, rounding + noise),
    )


def _rounding(claimed: str | float) -> float:
    """Return the rounding error of a claimed goodput: half of the last digit that was typed."""
    text = str(claimed).lower()
    fraction = re.search(r"[.,]([0-9]+)", text)
    decimals = (len(fraction[1]) if fraction else 0) + 2 * ("%" in text or "percent" in text)
    return min(_COARSEST_ROUNDING, 0.5 * 10.0**-decimals)
