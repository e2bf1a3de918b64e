"""Chooses the model of faults that goes into the fitted scenario.

Blocks of neighbours that fail whole, as racks do, become sources of their own. For the other
faults, only models of node scope will do, since their rate follows the cluster's size. In order:

1. bursts, if the gaps between faults favour them over both others;
2. Weibull nodes, if the nodes' own lifetimes favour that over exponential;
3. exponential.

To favour is to have a BIC lower by `CLEAR`, so the simpler model stands until the log rejects it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from simcluster.fit import gaps, neighbours, weibull
from simcluster.fit.burst_sizes import BurstFit
from simcluster.fit.bursts import FOLLOWERS, Bursts, delay_range
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.neighbours import NodeBlock, WholeBlocks
from simcluster.fit.uncertainty import bound_warnings
from simcluster.scenario.model import Burst, Cluster, Failure, Renewal
from simcluster.stats.estimates import Estimate
from simcluster.units import DAY, format_duration

FEWEST_FAULTS = 30
CLEAR = 2.0
SLOW_BURSTS = 3 * DAY
"""Bursts with a longer delay are a drift of the rate, which a forecast gives as a range."""
_LARGEST_RACK = 32
_UNLIKELY_TIES = 0.01
_BURST_NAMES = {
    1: ["bursts"],
    2: ["fast_bursts", "slow_bursts"],
    3: ["fast_bursts", "medium_bursts", "slow_bursts"],
}

ModelKind = Literal["exponential", "weibull", "bursts"]


@dataclass(frozen=True)
class ModelComparison:
    """Every candidate model, fitted to the same histogram of gaps between faults."""

    histogram: gaps.GapHistogram
    bursts: Bursts
    """The complete model of bursts: the blocks in `whole`, then the sources of `burst_fit`."""
    whole: list[WholeBlocks]
    burst_fit: BurstFit | None
    """The fit to the faults that are not in `whole`, or None if those show no bursts."""
    gap_shape: Estimate
    """The Weibull shape of the gaps, with ties taken as gaps below the log's resolution."""
    lifetimes: weibull.Lifetimes | None
    models: dict[str, gaps.GapModel]
    bic: dict[str, float]
    """Each model's BIC on the gaps, minus that of the exponential model."""


@dataclass(frozen=True)
class ModelChoice:
    """The chosen model, why it was chosen, and the sources that make it."""

    kind: ModelKind
    reason: str
    failures: tuple[Failure, ...]
    comparison: ModelComparison | None
    """The models that were compared, or None if the log has too few faults."""
    blocks: tuple[NodeBlock, ...] = ()
    """The blocks of neighbours that the sources name as scopes."""
    warnings: tuple[tuple[str, bool], ...] = ()
    """Each warning of a parameter that the log cannot pin down, and if it is a slow burst's."""

    @property
    def sources(self) -> tuple[Renewal, ...]:
        """The arrival process of each failure source."""
        return tuple(map(renewal_of, self.failures))

    def on(self, given: Cluster | None, nodes: int) -> tuple[Cluster, tuple[Failure, ...]]:
        """Return the given cluster, or one of `nodes` nodes, and the sources in its scopes.

        A block that the cluster has no scope for becomes a domain.
        """
        sizes = sorted({block.nodes for block in self.blocks})
        cluster = given or Cluster(nodes)
        if not given and sizes and sizes[0] <= _LARGEST_RACK:
            cluster = replace(cluster, nodes_per_rack=sizes[0])
        scopes = [*dict(cluster.domains), "switch", "rack"]
        known = {_scope(cluster.nodes_per_part(scope)): scope for scope in [*scopes, "node"]}
        added = [(_scope(size), size) for size in sizes if _scope(size) not in known]

        def named(failure: Failure, source: Renewal) -> Failure:
            if burst := source.burst:
                within = known.get(burst.within, burst.within)
                source = replace(source, burst=replace(burst, within=within))
            scope = known.get(failure.scope, failure.scope)
            name = failure.name.replace(failure.scope, scope)
            return replace(failure, name=name, scope=scope, arrivals=source)

        failures = tuple(map(named, self.failures, self.sources))
        return replace(cluster, domains=tuple(sorted([*cluster.domains, *added]))), failures


def renewal_of(failure: Failure) -> Renewal:
    """Return the arrivals of a fitted source, which are never a script or a replay."""
    assert isinstance(failure.arrivals, Renewal)
    return failure.arrivals


def choose(fleet: LoggedFleet) -> ModelChoice:
    """Return the model of a fleet's faults: the simplest that its log does not reject."""
    whole, rest = neighbours.whole_blocks(fleet)
    if not whole or fleet.distinct_times < FEWEST_FAULTS:
        return _by_node(fleet)
    others = _by_node(rest) if rest.faults else ModelChoice("exponential", "", (), None)
    fit = others.comparison.burst_fit if others.comparison and others.kind == "bursts" else None
    failures = [
        Failure(f"whole_{scope}", scope, Renewal(fleet.node_seconds / each.faults))
        for each in whole
        for scope in [_scope(each.block.nodes)]
    ]
    failures += (
        replace(f, name="lone_faults") if f.name == "faults" else f for f in others.failures
    )
    sizes = " or ".join(str(each.block.nodes) for each in whole)
    return ModelChoice(
        "bursts",
        f"blocks of {sizes} neighbouring nodes fail all at once",
        tuple(failures),
        _compare(fleet, gaps.GapHistogram.of(fleet), whole, fit),
        (*(each.block for each in whole), *others.blocks),
        others.warnings,
    )


def _by_node(fleet: LoggedFleet) -> ModelChoice:
    """Return the best of the models in which every source has node scope."""
    if fleet.distinct_times < FEWEST_FAULTS:
        return _from_few_faults(fleet)
    histogram = gaps.GapHistogram.of(fleet)
    fit = BurstFit.of(fleet.log.times, histogram)
    comparison = _compare(fleet, histogram, [], fit)
    bic, lifetimes = comparison.bic, comparison.lifetimes
    if bic["bursts"] < min(0.0, bic.get("weibull", 0.0)) - CLEAR:
        return _bursts(fleet, fit, comparison)
    if lifetimes and lifetimes.evidence > CLEAR:
        return _weibull(fleet, lifetimes, comparison)
    plain = Failure("faults", "node", Renewal(fleet.node_mtbf))
    return ModelChoice("exponential", "no other model fits clearly better", (plain,), comparison)


def _from_few_faults(fleet: LoggedFleet) -> ModelChoice:
    """Return independent faults, or simultaneous bursts if too many faults share their times."""
    distinct = fleet.distinct_times
    reason = (
        f"too few faults to compare models ({distinct} at distinct times; {FEWEST_FAULTS} are"
        " needed), so those times are taken as independent"
    )
    ties, by_chance = fleet.faults - distinct, fleet.faults**2 * fleet.resolution / fleet.log.length
    if not ties or special.pdtrc(ties - 1, by_chance / 2) > _UNLIKELY_TIES:
        plain = Failure("faults", "node", Renewal(fleet.node_mtbf))
        return ModelChoice("exponential", reason, (plain,), None)
    # Faults at one instant stop a job once, however many they are.
    burst = Burst(min(ties / distinct, FOLLOWERS[1]), 0.0, "cluster")
    tied = Failure("bursts", "node", Renewal(fleet.node_mtbf, burst=burst))
    return ModelChoice("bursts", reason, (tied,), None)


def _compare(
    fleet: LoggedFleet, histogram: gaps.GapHistogram, whole: list[WholeBlocks], fit: BurstFit | None
) -> ModelComparison:
    """Return the burst model and the others that the log allows, each scored on its gaps."""
    rest = fit.bursts if fit else Bursts(np.empty(0), np.empty(0), np.ones(1))
    shares = [each.faults / fleet.faults for each in whole]
    bursts = Bursts(
        np.append([each.block.nodes - 1 for each in whole], rest.followers),
        np.append([max(each.delay, delay_range(histogram)[0]) for each in whole], rest.delays),
        np.append(shares, rest.shares * max(1 - sum(shares), 0)),
    )
    shape = gaps.fit_weibull_gaps(histogram)
    lifetimes = weibull.lifetimes(fleet) if fleet.tracks_nodes else None
    models: dict[str, tuple[gaps.GapModel, int]] = {"exponential": (gaps.exponential, 0)}
    if lifetimes:
        models["weibull"] = gaps.weibull_nodes(lifetimes, fleet), 1
    models["weibull_gaps"] = gaps.weibull_gaps(shape.mean), 1
    models["bursts"] = bursts, bursts.parameters
    base = histogram.bic(gaps.exponential, 0)
    bic = {name: histogram.bic(*model) - base for name, model in models.items()}
    curves = {name: model for name, (model, _) in models.items()}
    return ModelComparison(histogram, bursts, whole, fit, shape, lifetimes, curves, bic)


def _weibull(
    fleet: LoggedFleet, lifetimes: weibull.Lifetimes, comparison: ModelComparison
) -> ModelChoice:
    shape, mtbf = lifetimes.shape.mean, lifetimes.mtbf.mean
    warnings = bound_warnings("the Weibull shape", lifetimes.shape, f"{shape:.3g}")
    # In the long run the log's own rate is the mean; a new fleet's is still changing.
    source = Renewal(fleet.node_mtbf, shape)
    if lifetimes.new:
        source = Renewal(mtbf, shape, age=0.0)
        warnings += bound_warnings("the new fleet's MTBF", lifetimes.mtbf, format_duration(mtbf))
    reason = f"a node's risk {'falls' if shape < 1 else 'rises'} with the time since its last fault"
    failures = (Failure("faults", "node", source),)
    return ModelChoice(
        "weibull", reason, failures, comparison, (), tuple((w, False) for w in warnings)
    )


def _bursts(fleet: LoggedFleet, fit: BurstFit, comparison: ModelComparison) -> ModelChoice:
    failures, nearby, blocks, warnings, scales = [], [], [], [], fit.scales()
    for name, scale in zip(_BURST_NAMES[len(scales)], scales, strict=True):
        followers, delay, share = scale.followers, scale.delay_s, scale.share
        found = bound_warnings(f"the followers of {name}", followers, f"{followers.mean:g}")
        found += bound_warnings(f"the delay of {name}", delay, format_duration(delay.mean))
        warnings += [(warning, delay.mean >= SLOW_BURSTS) for warning in found]
        block, together = neighbours.block_of_followers(fleet, delay.mean)
        mtbf, anywhere = fleet.node_mtbf / share.mean, Burst(followers.mean, delay.mean, "cluster")
        burst = anywhere
        if block and block.nodes > 1:
            blocks.append(block)
        if block and together > 0.5:
            burst = replace(anywhere, within=_scope(block.nodes))
        elif block and block.nodes > 1:
            local = Renewal(mtbf / together, burst=replace(anywhere, within=_scope(block.nodes)))
            nearby.append(Failure(f"{name}_of_neighbours", "node", local))
            mtbf /= 1 - together
        failures.append(Failure(name, "node", Renewal(mtbf, burst=burst)))
    failures += nearby
    if (lone := fit.bursts.lone_share) * fleet.faults >= 0.5:
        failures.append(Failure("lone_faults", "node", Renewal(fleet.node_mtbf / lone)))
    reason = "faults come closer together than they would if nodes failed independently"
    return ModelChoice(
        "bursts", reason, tuple(failures), comparison, tuple(blocks), tuple(warnings)
    )


def _scope(nodes: int) -> str:
    """Return the scope name for a block of this many nodes, for a cluster that has none."""
    return "node" if nodes == 1 else f"block_of_{nodes}"
