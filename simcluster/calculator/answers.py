"""The figures of each tab of the calculator, from closed forms.

An answer's attributes are the keys of its JSON. Answers are plain classes and not `Record`s,
because importing pydantic takes longer than all the rest of `simcluster calc`.
"""

import math
from collections.abc import Mapping
from typing import Any

from simcluster.analytic import formulas, serving
from simcluster.calculator.inputs import Inputs, resolve_inputs
from simcluster.calculator.links import write_link
from simcluster.scenario.derived import interval_rules


class Answer:
    """The base class of the calculator's answers: it holds the inputs and converts to JSON."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    def as_dict(self, **records: Any) -> dict[str, Any]:
        """Return the answer as JSON data, with its inputs and the `records` that are not None."""
        inputs = self.inputs
        return {
            "tab": inputs.tab,
            **{name: figure for name, figure in vars(self).items() if figure is not inputs},
            "inputs": inputs.values,
            "defaults": inputs.defaults,
            "ignored": inputs.ignored,
            "link": inputs.link,
            **{name: record.model_dump() for name, record in records.items() if record},
        }


class MtbfAnswer(Answer):
    """How often a job fails, if its GPUs fail independently."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        if inputs["mode"] == "fleet":
            gpus, gpu_mtbf = inputs["gpus"], inputs["mtbf"]
        else:
            gpus, gpu_mtbf = inputs["on"], 24 * inputs["days"] * inputs["on"] / inputs["fails"]
        self.gpus: int = gpus
        self.system_mtbf_h: float = gpu_mtbf / gpus
        self.gpu_mtbf_h: float = gpu_mtbf
        self.failures_per_day: float = 24 * gpus / gpu_mtbf
        self.clean_run_probability = math.exp(-self.failures_per_day * inputs["job"])


class IntervalAnswer(Answer):
    """Checkpoint intervals, and the goodput at the optimal one and at `tau`, if that is given."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        delta, mtbf, _ = terms = [inputs.in_base_units(name) for name in ("delta", "M", "R")]
        tau = inputs.in_base_units("tau") if "tau" in inputs.values else None
        self.young_s = interval_rules.young_interval(delta, mtbf)
        self.daly_s = interval_rules.daly_interval(delta, mtbf)
        self.optimal_s = interval_rules.optimal_interval(delta, mtbf)
        self.goodput = formulas.daly_goodput(self.optimal_s, *terms)
        self.first_order_goodput = formulas.young_goodput(self.optimal_s, *terms)
        self.goodput_at_tau = tau and formulas.daly_goodput(tau, *terms)
        self.first_order_goodput_at_tau = tau and formulas.young_goodput(tau, *terms)


class SizeAnswer(Answer):
    """A checkpoint's size, its sync and async pauses, and whether its write fits the interval."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.size_bytes: float = inputs.in_base_units("p") * inputs["bpp"]
        self.sync_stall_s = self.size_bytes / inputs.in_base_units("bw")
        self.async_stall_s: float = self.size_bytes / (inputs["ngpu"] * inputs.in_base_units("d2h"))
        self.drains = self.sync_stall_s <= inputs.in_base_units("every")
        self.interval_links = {
            mode: write_link("interval", {"delta": float(f"{stall:.6g}")})
            for mode, stall in (("sync", self.sync_stall_s), ("async", self.async_stall_s))
        }


class ServeAnswer(Answer):
    """The availability of a pod of inference replicas, and the cost of one failure in it."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        mtbf, repair, *failover = map(
            inputs.in_base_units, ("mtbf", "mttr", "ctx", "kvt", "fab", "pfr", "lag")
        )
        uptime = serving.replica_uptime(mtbf, inputs["rep"], repair)
        self.replicas: int = inputs["pod"] // inputs["rep"]
        self.blast_radius = 1 / self.replicas
        self.requests_lost: int = inputs["conc"]
        self.pod_mtbf_h: float = inputs["mtbf"] / inputs["pod"]
        self.availability = serving.k_of_n(inputs["need"], self.replicas, uptime)
        self.failover_s = serving.failover_times(*failover)


_BY_TAB = {"mtbf": MtbfAnswer, "interval": IntervalAnswer, "size": SizeAnswer, "serve": ServeAnswer}


def calculate(tab: str | None, example: str | None, parameters: Mapping[str, object]) -> Answer:
    """Return the calculator's answer for a tab, a link or a preset, and these parameters."""
    inputs = resolve_inputs(tab, example, parameters)
    return _BY_TAB[inputs.tab](inputs)
