"""The fitted scenario as a file that a person can read, edit and scale."""

import math
import textwrap

from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.forecast import Forecast
from simcluster.fit.repairs import spread_of
from simcluster.fit.uncertainty import Measurement, inverse
from simcluster.scenario.model import UNCERTAIN, Cluster, Delay, Failure, Renewal, Scenario
from simcluster.scenario.model.tree import Place, Section, from_python
from simcluster.scenario.parsing.dumping import document_of
from simcluster.scenario.parsing.merging import apply
from simcluster.scenario.parsing.yaml_text import write_yaml
from simcluster.units import DAY, format_duration
from simcluster.units.text import counted, printable

_DIGITS = 4


def scenario_text(
    analysis: LogAnalysis,
    log_name: str,
    base: Scenario | None,
    doubts: list[str],
    forecast: Forecast | None,
) -> str:
    """Commented YAML with the sources of the forecast, or without one, of the whole window.

    The rest is from `base`, or else assumed.
    """
    of_jobs = analysis.log.details and analysis.log.details.usage
    running = ", counting the time that it runs jobs" if of_jobs else ""
    lines = (
        f"Fitted to {log_name}: {analysis.extent}.",
        f"Over the log, a node failed every {_with_interval(inverse(analysis.rate))}{running}.",
        _purpose(forecast),
        "Every source grows with the cluster: for another one, change only its size.",
    )
    heading = "".join(map(_comment, [*lines, *(f"Beware: {doubt}." for doubt in doubts)]))
    rest = _from_base(base, analysis) if base else _assumed(analysis)
    return "\n".join([heading, _failures(analysis, forecast), *_uncertain(forecast, base), rest])


def _purpose(forecast: Forecast | None) -> str:
    if not forecast:
        return "This scenario is for the log's own window, and takes its rate as exact."
    text = "This scenario is for the time after the log: "
    text += "nodes keep the age they reached." if forecast.ages else "recent faults weigh more."
    if forecast.after_step:
        ago = format_duration(forecast.after_step, 2)
        text += f" The rate stepped {ago} before the end, and is taken from then on."
    return text


def _uncertain(forecast: Forecast | None, base: Scenario | None) -> list[str]:
    """The section, if there is one: the base's entries but those of its sources, and the rate."""
    own = document_of(base).tree.get(UNCERTAIN) if base else None
    kept = isinstance(own, Section) and own.without(*(n for n in own if n.startswith("failures.")))
    text = textwrap.indent(write_yaml(kept, {}), "  ") if kept else ""
    if forecast:
        low, high = (float(f"{end:.3g}") for end in forecast.mtbf_times)
        remark = "a 90% range for the next month or so"
        text = f"  failures.*.mtbf: {{times: {low:g} to {high:g}}}  # {remark}\n{text}"
    return [f"{UNCERTAIN}:\n{text}"] if text else []


def _comment(text: str) -> str:
    return textwrap.fill(printable(text), 100, initial_indent="# ", subsequent_indent="# ") + "\n"


def _duration(seconds: float) -> str:
    if seconds >= 2 * DAY:
        return f"{seconds / DAY:.{max(0, _DIGITS - 1 - math.floor(math.log10(seconds / DAY)))}f} d"
    return format_duration(seconds, _DIGITS)


def _with_interval(seconds: Measurement) -> str:
    ends = [format_duration(end) for end in (seconds.low, seconds.high) if end is not None]
    interval = f" (95%: {' to '.join(ends)})" if len(ends) == 2 else ""
    return format_duration(seconds.value) + interval


def _failures(analysis: LogAnalysis, forecast: Forecast | None) -> str:
    choice = analysis.choice
    text = _comment(f"The model is {choice.kind}: {choice.reason}.")
    text += _comment("`mtbf` counts faults, not interruptions: several may stop a job only once.")
    if len(choice.sources) > 1:
        text += _comment("The sources are patterns, not causes. Their rates add up.")
    if seen := analysis.repairs:
        text += _comment(
            f"`repair` is fitted to {counted(seen.ended, 'repair')}, and matters only with"
            " cluster.spare_nodes."
        )
    if choice.blocks:
        text += _comment("Nodes are taken for neighbours by the numbers in their names.")
    text += "failures:\n"
    for fitted, failure in zip(analysis.failures, (forecast or analysis).failures, strict=True):
        lines = _source_lines(failure, fitted, analysis)
        text += f"  {failure.name}:\n" + "".join(f"    {line}\n" for line in lines)
    return text


def _source_lines(failure: Failure, fitted: Failure, analysis: LogAnalysis) -> list[str]:
    """The keys of `failure`. `fitted` is the same source over the log's own window."""
    source, nodes = failure.arrivals, analysis.cluster.nodes_per_part(failure.scope)
    assert isinstance(source, Renewal)
    assert isinstance(fitted.arrivals, Renewal)
    lines = [f"scope: {failure.scope}", f"mtbf: {_duration(source.mtbf)}"]
    if len(analysis.failures) > 1:
        lines[-1] += f"  # {analysis.fleet.node_mtbf / fitted.arrivals.mtbf:.0%} of the faults"
    if nodes > 1:
        lines[0] += f"  # a node and its {counted(nodes - 1, 'follower')}, all at once"
        lines.append("kind: hardware")
    if source.shape != 1:
        ages = {
            0.0: f"0  # new, as the log began; when it ended, {_duration(analysis.log.length)}",
            math.inf: "steady",
        }
        age = ages.get(source.age) or f"{_duration(source.age)}  # as the log ended"
        lines += [f"shape: {source.shape:.{_DIGITS}g}", f"age: {age}"]
    if burst := source.burst:
        delay = _duration(burst.delay)
        keys = f"followers: {burst.followers:.{_DIGITS}g}, delay: {delay}, within: {burst.within}"
        lines.append(f"burst: {{{keys}}}")
    elif fitted.arrivals.burst:
        lines.append("# No `burst`: these are so slow that the rate's range stands for them.")
    if analysis.repair:
        lines.append(f"repair: {_delay(analysis.repair)}")
    return lines


def _delay(delay: Delay) -> str:
    if delay.distribution == "fixed":
        return _duration(delay.mean)
    spread = "".join(f", {key}: {value:.3g}" for key, value in spread_of(delay).items())
    return f"{{distribution: {delay.distribution}, mean: {_duration(delay.mean)}{spread}}}"


def _from_base(base: Scenario, analysis: LogAnalysis) -> str:
    note = f"The rest is from the base scenario, {base.name}."
    if base.failures:
        note += f" The sources above replace its own: {', '.join(f.name for f in base.failures)}."
    if analysis.requeues and analysis.requeues.median:
        median = _duration(analysis.requeues.median.value)
        note += f" In the log, half the requeued jobs ran again within {median}."
    settings = document_of(base).tree.without("failures", UNCERTAIN, "name", "description")
    if added := _domains(analysis.cluster, base.cluster):
        change = from_python({"cluster": {"domains": added}}, Place())
        assert isinstance(change, Section)
        settings = apply(settings, change)
    return _comment(note) + write_yaml(settings, {})


def _domains(cluster: Cluster, before: Cluster) -> dict[str, dict[str, int]]:
    """The keys of the domains that the fit has added."""
    return {name: {"nodes": n} for name, n in cluster.domains if (name, n) not in before.domains}


def _assumed(analysis: LogAnalysis) -> str:
    reschedule = "2 min  # assumed"
    if (requeues := analysis.requeues) and requeues.median:
        median = _duration(requeues.median.value)
        reschedule = f"{median}  # measured: the median of {counted(requeues.ended, 'requeue')}"
    cluster, blocks = analysis.cluster, ""
    if any(block.nodes == cluster.nodes_per_rack for block in analysis.choice.blocks):
        blocks = (
            f"  nodes_per_rack: {cluster.nodes_per_rack}  # the neighbours that fail together\n"
        )
    if domains := ", ".join(f"{name}: {{nodes: {nodes}}}" for name, nodes in cluster.domains):
        blocks += f"  domains: {{{domains}}}\n"
    return f"""\
cluster:
  nodes: {analysis.nodes}
  gpus_per_node: 8  # assumed
{blocks}
# A log holds no checkpoint or recovery costs. Replace each assumed value with your own.
checkpoint:
  interval: daly
  stall: 1 min  # assumed
recovery:
  detection: 10 min  # assumed
  reschedule: {reschedule}
  restart: 5 min  # assumed

run:
  horizon: {_duration(analysis.log.length)}  # as long as the log
"""
