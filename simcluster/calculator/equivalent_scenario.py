"""The calculator's inputs as a scenario file that makes the same assumptions."""

import math
from typing import Any

from simcluster.calculator.answers import (
    Answer,
    IntervalAnswer,
    MtbfAnswer,
    ServeAnswer,
    SizeAnswer,
)
from simcluster.calculator.parameters import format_value, with_unit
from simcluster.scenario.model.tree import KeyPath
from simcluster.scenario.parsing.yaml_text import write_yaml
from simcluster.units import HOUR, YEAR

SIZE_CHECKPOINTS = 10
"""How many checkpoints the scenario of the `size` tab takes."""

_LONGEST_H = 100 * YEAR / HOUR
_FAULTS_A_REPLICATION = 2000
_FAULTS_IN_ALL = 2e6
_MANY_REPLICAS = 10**6
"""With more replicas than this, a replication is slow, so fewer are run."""


_COMMENTS: dict[str, dict[KeyPath, str]] = {
    "mtbf": {
        ("failures", "gpu"): "independent and exponential",
        ("checkpoint", "interval"): "this tab only counts failures; give a stall and try `daly`",
    },
    "interval": {
        ("cluster", "nodes"): "the calculator knows the job's MTBF, and nothing of its size",
        ("failures", "system"): "for bursty faults, add shape: 0.6 and age: steady",
        ("recovery", "restart"): "a fault during a restart begins it again",
        ("run", "horizon"): "long, as the formulas assume",
    },
    "size": {("run", "horizon"): "there are no failures yet, and the job ends with its work"},
    "serve": {
        ("failures", "gpu"): "for correlated failures, add a source of rack scope",
        ("run", "horizon"): "long, as the formulas assume",
    },
}

Settings = dict[str, Any]


def scenario_text(answer: Answer) -> str:
    """Return a scenario file for the calculator's inputs, with hints on what it leaves out."""
    tab = answer.inputs.tab
    settings = {"name": f"calc-{tab}", **_SETTINGS[tab](answer)}
    # One line, however long, so that the command can be copied.
    return f"# From: simcluster calc '{answer.inputs.link}'\n{write_yaml(settings, _COMMENTS[tab])}"


def _mtbf(answer: MtbfAnswer) -> Settings:
    wanted = _FAULTS_IN_ALL / (answer.failures_per_day * answer.inputs["job"])
    replications = int(_rounded(min(max(wanted, 100), 50_000)))
    return {
        "cluster": _cluster(answer.gpus),
        "failures": {"gpu": {"scope": "gpu", "mtbf": f"{format_value(answer.gpu_mtbf_h)} h"}},
        "checkpoint": {"interval": "never"},
        "recovery": {"restart": "0 s"},
        "run": {"horizon": _typed(answer)["job"], "replications": replications},
    }


def _interval(answer: IntervalAnswer) -> Settings:
    typed = _typed(answer)
    settings: Settings = {
        "cluster": {"nodes": 1},
        "failures": {"system": {"scope": "cluster", "mtbf": typed["M"]}},
        "checkpoint": {"interval": "optimal", "stall": typed["delta"]},
        "recovery": {"restart": typed["R"]},
        "run": _long_run(answer.inputs["M"]),
    }
    if "tau" in typed:
        intervals = {"optimal": "optimal", "tau": typed["tau"]}
        settings["policies"] = {name: {"checkpoint.interval": i} for name, i in intervals.items()}
    return settings


def _size(answer: SizeAnswer) -> Settings:
    typed, work = _typed(answer), (SIZE_CHECKPOINTS + 0.5) * answer.inputs["every"]
    return {
        "cluster": _cluster(answer.inputs["ngpu"]),
        "job": {"work": f"{work:.12g} min"},
        "checkpoint": {
            "interval": typed["every"],
            "parameters": f"{format_value(answer.inputs['p'])}B",
            "bytes_per_parameter": typed["bpp"],
            "copy_bandwidth": typed["d2h"],
        },
        "storage": {"bandwidth": typed["bw"]},
        "run": {"horizon": "100 y"},
        "policies": {mode: {"checkpoint.mode": mode} for mode in ("sync", "async")},
    }


def _serve(answer: ServeAnswer) -> Settings:
    typed = _typed(answer)
    return {
        "cluster": _cluster(answer.inputs["pod"]),
        "failures": {"gpu": {"scope": "gpu", "mtbf": typed["mtbf"]}},
        "serving": {
            "gpus_per_replica": typed["rep"],
            "need": typed["need"],
            "requests_per_replica": typed["conc"],
            "repair": typed["mttr"],
            "context": typed["ctx"],
            "cache_per_token": typed["kvt"],
            "fabric_bandwidth": typed["fab"],
            "prefill_rate": format_value(answer.inputs["pfr"]),
            "failover_lag": typed["lag"],
        },
        "run": _long_run(answer.pod_mtbf_h, 1000 if answer.replicas <= _MANY_REPLICAS else 30),
    }


_SETTINGS: Settings = {"mtbf": _mtbf, "interval": _interval, "size": _size, "serve": _serve}


def _typed(answer: Answer) -> dict[str, str]:
    """Return each input as text with its unit, such as `60 s`."""
    return {name: with_unit(name, value) for name, value in answer.inputs.values.items()}


def _cluster(gpus: int) -> Settings:
    return {"gpus": gpus, "gpus_per_node": math.gcd(gpus, 8)}


def _long_run(mtbf_h: float, replications: int = 1000) -> Settings:
    horizon = min(_LONGEST_H, _rounded(_FAULTS_A_REPLICATION * mtbf_h))
    return {"horizon": f"{format_value(horizon)} h", "replications": replications}


def _rounded(value: float) -> float:
    """Return a value rounded to two significant digits."""
    return float(f"{value:.2g}")
