"""Writes the fitted scenario as commented YAML that a person can read, edit and scale."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Any

from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.checks import Replayed
from simcluster.fit.forecast import FaultForecast
from simcluster.fit.repairs import measured_spread
from simcluster.fit.sources import FittedSource
from simcluster.logs.fault_log import LogOptions
from simcluster.scenario.model import UNCERTAIN, Delay, Scenario
from simcluster.scenario.model.tree import KeyPath, Keys, Place, from_python
from simcluster.scenario.parsing.defaults import PUBLISHED
from simcluster.scenario.parsing.dumping import document_of
from simcluster.scenario.parsing.merging import apply
from simcluster.scenario.parsing.other_stops import OTHER_STOPS, word_in
from simcluster.scenario.parsing.yaml_text import write_yaml
from simcluster.units import DAY, format_duration
from simcluster.units.text import counted, printable

_DIGITS = 4
_ASSUMED_COSTS = {
    "checkpoint": {"interval": "daly", "stall": "1 min"},
    "recovery": {"detection": "10 min", "reschedule": "2 min", "restart": "5 min"},
}

Settings = dict[str, Any]
Comments = dict[KeyPath, str]
Outlook = FaultForecast | Replayed | None
"""What a scenario's failures are: a forecast, a replay, or else the model of the whole log."""


def lacks_size(base: Scenario) -> bool:
    """Return whether a scenario's size is unknown, or is the one node that once stood for that."""
    scopes = {each.scope for each in base.failures}
    return not base.cluster.sized or (base.cluster.nodes == 1 and scopes == {"cluster"})


def scenario_text(analysis: LogAnalysis, log: Path, base: Scenario | None, outlook: Outlook) -> str:
    """Return a scenario with the log's failures, and all else from `base` or assumed."""
    comments: Comments = {}
    rest = _from_base(base, analysis, comments) if base else _assumed(analysis, comments)
    ranges = {k: v for k, v in (rest.get(UNCERTAIN) or {}).items() if not k.startswith("failures.")}
    if isinstance(outlook, Replayed):
        failures = {"recorded": _replay(analysis, log, outlook.from_s)}
    else:
        pairs = zip((outlook or analysis).sources, analysis.sources, strict=True)
        failures = {each.name: _source(each, fitted, analysis, comments) for each, fitted in pairs}
    for name, keys in failures.items():
        # Only single nodes get a repair time by default, and a block's nodes take no less.
        if "kind" in keys and "repair" not in keys and not rest["cluster"].get("replace_time"):
            keys["repair"] = PUBLISHED["failures.NAME.repair"].setting
            comments["failures", name, "repair"] = "assumed: the default for a node"
    if isinstance(outlook, FaultForecast):
        low, high = (float(f"{end:.3g}") for end in outlook.mtbf_times)
        ranges = {"failures.*.mtbf": {"times": f"{low:g} to {high:g}"}} | ranges
        comments[UNCERTAIN, "failures.*.mtbf", "times"] = "a 90% range for the next month or so"
    settings = {"failures": failures, **({UNCERTAIN: ranges} if ranges else {})}
    settings |= {key: value for key, value in rest.items() if key != UNCERTAIN}
    comments[()] = "\n".join(_heading(analysis, log.name, base, outlook))
    return write_yaml(settings, comments)


def _heading(
    analysis: LogAnalysis, log_name: str, base: Scenario | None, outlook: Outlook
) -> list[str]:
    """Return the sentences that open the file."""
    choice, of_jobs = analysis.choice, analysis.log.usage
    lines = [
        f"Fitted to {printable(log_name)}: {analysis.extent}. A node failed every"
        f" {format_duration(analysis.fleet.node_mtbf)}{' of running time' if of_jobs else ''}."
    ]
    if isinstance(outlook, Replayed):
        lines.append(f"{outlook.reason} Each run starts at a random point of the log.")
    else:
        lines += [
            _purpose(outlook),
            f"The model is {choice.kind}: {choice.reason}.",
            "`mtbf` counts faults, not interruptions: several faults may stop a job only once.",
            "Sources are patterns in time, not causes. Neighbours are told by the nodes' names.",
            *(f"Beware: {warning}." for warning in analysis.doubts(whole_log=not outlook)),
        ]
    lines.append("Failures grow with the cluster: for another cluster, change only its size.")
    if not base:
        return [*lines, "A log holds no checkpoint or recovery costs. Replace each assumed value."]
    replaced = ", ".join(failure.name for failure in base.failures)
    without = f", without its own failure sources: {replaced}" if replaced else ""
    return [*lines, f"The rest is from the base scenario {base.name}{without}."]


def _purpose(forecast: FaultForecast | None) -> str:
    if not forecast:
        return "This scenario is for the log's own window, and takes its rate as exact."
    text, by_age = "This scenario is for the time after the log: ", forecast.basis == "age"
    text += "nodes keep the age they reached." if by_age else "recent faults weigh more."
    if forecast.after_step_s:
        ago = format_duration(forecast.after_step_s, 2)
        text += f" The rate changed abruptly {ago} before the end, and is taken from then on."
    return text


def _replay(analysis: LogAnalysis, log: Path, start: float) -> Settings:
    """Return a source that reads the log as the fit did, from `start` seconds into its window."""
    options = analysis.options
    keys: Settings = {"log": log.absolute(), "log_nodes": analysis.nodes, "start": "random"}
    for option in fields(LogOptions):
        if (value := getattr(options, option.name)) != option.default:
            keys[{"since": "from", "until": "to"}.get(option.name, option.name)] = value
    if options.where:
        keys["where"] = {c: [v for own, v in options.where if own == c] for c, _ in options.where}
    if options.merge:
        keys["merge"] = f"{options.merge} s"
    if start:
        date = analysis.log.date(round(start))
        keys["from"] = date.isoformat() if date else f"{analysis.log.start + start:.0f} s"
    return keys


def _source(
    source: FittedSource, fitted: FittedSource, analysis: LogAnalysis, comments: Comments
) -> Settings:
    """Return the keys of `source`, and add their comments. `fitted` is it over the whole log."""
    path = "failures", source.name
    keys: Settings = {"scope": source.scope, "mtbf": _duration(source.mtbf_s)}
    if len(analysis.sources) > 1:
        comments[*path, "mtbf"] = f"{analysis.fleet.node_mtbf / fitted.mtbf_s:.0%} of the faults"
    if source.nodes > 1:
        comments[*path, "scope"] = f"{source.nodes} nodes that fail all at once"
        keys["kind"] = "hardware"
    if source.shape != 1:
        keys |= {"shape": f"{source.shape:.{_DIGITS}g}", "age": "steady"}
        if source.age_s is not None:
            keys["age"] = _duration(source.age_s)
            comments[*path, "age"] = "as the log ended" if source.age_s else "new, as the log began"
    if burst := source.burst:
        followers, delay = f"{burst.followers:.{_DIGITS}g}", _duration(burst.delay_s)
        keys["burst"] = {"followers": followers, "delay": delay, "within": burst.within}
    elif fitted.burst:
        comments[*path, "scope"] = "no `burst`: the uncertain rate stands for bursts this slow"
    if analysis.repair and analysis.repairs:
        keys["repair"] = _delay(analysis.repair)
        comments[*path, "repair"] = f"fitted to {counted(analysis.repairs.ended, 'repair')}"
    return keys


def _from_base(base: Scenario, analysis: LogAnalysis, comments: Comments) -> Settings:
    """Return the base's settings but its failures, with the size and domains that the fit adds."""
    settings = document_of(base).tree.without("failures", "name", "description")
    if base.failures and word_in(settings) == "none":  # That spoke of the sources that now go.
        settings = settings.without(OTHER_STOPS)
    added = [domain for domain in analysis.cluster.domains if domain not in base.cluster.domains]
    if added:
        domains = {name: {"nodes": nodes} for name, nodes in added}
        settings = apply(settings, _keys({"cluster": {"domains": domains}}))
    if lacks_size(base):
        settings["cluster"] = settings["cluster"].without("gpus")
        settings = apply(settings, _keys({"cluster": {"nodes": analysis.nodes}}))
        comments["cluster", "nodes"] = "the log's fleet; if the job uses fewer nodes, write those"
        if isinstance(job := settings.get("job"), Keys):
            # The measured steps are those of the real job, whatever its size.
            return {**settings, "job": job.without("work_gpus")}
    return settings


def _assumed(analysis: LogAnalysis, comments: Comments) -> Settings:
    """Return a cluster of the fleet's size with assumed costs, and add a comment to each."""
    cluster: Settings = {"nodes": analysis.nodes, "gpus_per_node": 8}
    if any(block.nodes == analysis.cluster.nodes_per_rack for block in analysis.choice.blocks):
        cluster["nodes_per_rack"] = analysis.cluster.nodes_per_rack
    if domains := analysis.cluster.domains:
        cluster["domains"] = {name: {"nodes": nodes} for name, nodes in domains}
    costs = {section: dict(keys) for section, keys in _ASSUMED_COSTS.items()}
    comments |= {(section, key): "assumed" for section, keys in costs.items() for key in keys}
    comments["cluster", "gpus_per_node"] = "assumed"
    comments["cluster", "nodes_per_rack"] = "the neighbours that fail together"
    comments["run", "horizon"] = "as long as the log"
    if (requeues := analysis.requeues) and requeues.median:
        costs["recovery"]["reschedule"] = _duration(requeues.median.mean)
        comments["recovery", "reschedule"] = f"the median of {counted(requeues.ended, 'requeue')}"
    return {"cluster": cluster, **costs, "run": {"horizon": _duration(analysis.log.length)}}


def _keys(settings: Settings) -> Keys:
    tree = from_python(settings, Place())
    assert isinstance(tree, Keys)
    return tree


def _duration(seconds: float) -> str:
    if seconds >= 2 * DAY:
        return f"{seconds / DAY:.{max(0, _DIGITS - 1 - math.floor(math.log10(seconds / DAY)))}f} d"
    return format_duration(seconds, _DIGITS)


def _delay(delay: Delay) -> Settings | str:
    if delay.distribution == "fixed":
        return _duration(delay.mean)
    spread = {key: f"{found.mean:.3g}" for key, found in measured_spread(delay).items()}
    return {"distribution": delay.distribution, "mean": _duration(delay.mean), **spread}
