"""Chooses the model of faults that goes into the fitted scenario.

Blocks of neighbours that fail whole, as racks do, become sources of their own. For the other
faults, only models of node scope will do, since their rate follows the cluster's size. In order:

1. bursts, if the gaps between faults favour them over both others;
2. Weibull nodes, if the nodes' own lifetimes favour that over exponential;
3. exponential.

To favour is to have a BIC lower by `CLEAR`, so the simpler model stands until the log rejects it.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from simcluster.fit import gaps, neighbours, weibull
from simcluster.fit.burst_sizes import BurstFit
from simcluster.fit.bursts import FOLLOWERS, Bursts, delay_range
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.neighbours import NodeBlock, WholeBlocks
from simcluster.fit.sources import FittedBurst, FittedSource
from simcluster.fit.uncertainty import bound_warnings
from simcluster.scenario.model import Cluster
from simcluster.stats.estimates import Estimate
from simcluster.units import format_duration

FEWEST_FAULTS = 30
CLEAR = 2.0
_LARGEST_RACK = 32
_UNLIKELY_TIES = 0.01
_BURST_NAMES = {
    1: ["bursts"],
    2: ["fast_bursts", "slow_bursts"],
    3: ["fast_bursts", "medium_bursts", "slow_bursts"],
}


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

    kind: Literal["exponential", "weibull", "bursts"]
    reason: str
    sources: list[FittedSource]
    comparison: ModelComparison | None = None
    """The models that were compared, or None if the log has too few faults."""
    blocks: tuple[NodeBlock, ...] = ()
    """The blocks of neighbours that the sources name as scopes."""

    def on(self, given: Cluster | None, nodes: int) -> tuple[Cluster, list[FittedSource]]:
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

        def named(source: FittedSource) -> FittedSource:
            if burst := source.burst:
                burst = burst.model_copy(update={"within": known.get(burst.within, burst.within)})
            scope = known.get(source.scope, source.scope)
            name = source.name.replace(source.scope, scope)
            return source.model_copy(update={"name": name, "scope": scope, "burst": burst})

        cluster = replace(cluster, domains=tuple(sorted([*cluster.domains, *added])))
        return cluster, list(map(named, self.sources))


def choose(fleet: LoggedFleet) -> ModelChoice:
    """Return the model of a fleet's faults: the simplest that its log does not reject."""
    whole, rest = neighbours.whole_blocks(fleet)
    if not whole or fleet.distinct_times < FEWEST_FAULTS:
        return _by_node(fleet)
    others = _by_node(rest, "lone_faults") if rest.faults else ModelChoice("exponential", "", [])
    fit = others.comparison.burst_fit if others.comparison and others.kind == "bursts" else None
    sources = []
    for each in whole:
        nodes, mtbf = each.block.nodes, fleet.node_seconds / each.faults
        scope = _scope(nodes)
        sources.append(FittedSource(name=f"whole_{scope}", scope=scope, nodes=nodes, mtbf_s=mtbf))
    sizes = " or ".join(str(each.block.nodes) for each in whole)
    return ModelChoice(
        "bursts",
        f"blocks of {sizes} neighbouring nodes fail all at once",
        sources + others.sources,
        _compare(fleet, gaps.GapHistogram.of(fleet), whole, fit),
        (*(each.block for each in whole), *others.blocks),
    )


def _by_node(fleet: LoggedFleet, name: str = "faults") -> ModelChoice:
    """Return the best model whose sources have node scope. One without bursts is called `name`."""
    plain = FittedSource(name=name, mtbf_s=fleet.node_mtbf)
    if fleet.distinct_times < FEWEST_FAULTS:
        return _from_few_faults(fleet, plain)
    histogram = gaps.GapHistogram.of(fleet)
    fit = BurstFit.of(fleet.log.times, histogram)
    comparison = _compare(fleet, histogram, [], fit)
    bic, lifetimes = comparison.bic, comparison.lifetimes
    if bic["bursts"] < min(0.0, bic.get("weibull", 0.0)) - CLEAR:
        return _bursts(fleet, fit, comparison)
    if lifetimes and lifetimes.lifetimes_bic < -CLEAR:
        return _weibull(plain, lifetimes, comparison)
    return ModelChoice("exponential", "no other model fits clearly better", [plain], comparison)


def _from_few_faults(fleet: LoggedFleet, plain: FittedSource) -> ModelChoice:
    """Return the `plain` source, or simultaneous bursts if too many faults share their times."""
    distinct = fleet.distinct_times
    reason = (
        f"too few faults to compare models ({distinct} at distinct times; {FEWEST_FAULTS} are"
        " needed), so those times are taken as independent"
    )
    ties, by_chance = fleet.faults - distinct, fleet.faults**2 * fleet.resolution / fleet.log.length
    if not ties or special.pdtrc(ties - 1, by_chance / 2) > _UNLIKELY_TIES:
        return ModelChoice("exponential", reason, [plain])
    # Faults at one instant stop a job once, however many they are.
    burst = FittedBurst(followers=min(ties / distinct, FOLLOWERS[1]), delay_s=0.0)
    tied = FittedSource(name="bursts", mtbf_s=fleet.node_mtbf, burst=burst)
    return ModelChoice("bursts", reason, [tied])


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


def _weibull(plain: FittedSource, fit: weibull.Lifetimes, compared: ModelComparison) -> ModelChoice:
    """Return the model in which the nodes of the `plain` source have the lifetimes of `fit`."""
    shape, mtbf = fit.shape.mean, fit.mtbf_s.mean
    doubts = bound_warnings("the Weibull shape", fit.shape, f"{shape:.3g}")
    # In the long run the log's own rate is the mean; a new fleet's is still changing.
    if fit.age == "new":
        doubts += bound_warnings("the new fleet's MTBF", fit.mtbf_s, format_duration(mtbf))
        plain = FittedSource(name=plain.name, mtbf_s=mtbf, age="new", age_s=0.0)
    source = plain.model_copy(update={"shape": shape, "doubts": doubts})
    reason = f"a node's risk {'falls' if shape < 1 else 'rises'} with the time since its last fault"
    return ModelChoice("weibull", reason, [source], compared)


def _bursts(fleet: LoggedFleet, fit: BurstFit, comparison: ModelComparison) -> ModelChoice:
    sources, nearby, blocks, scales = [], [], [], fit.scales()
    for name, scale in zip(_BURST_NAMES[len(scales)], scales, strict=True):
        followers, delay, share = scale.followers, scale.delay_s, scale.share
        doubts = bound_warnings(f"the followers of {name}", followers, f"{followers.mean:g}")
        doubts += bound_warnings(f"the delay of {name}", delay, format_duration(delay.mean))
        block, together = neighbours.block_of_followers(fleet, delay.mean)
        mtbf = fleet.node_mtbf / share.mean
        burst = FittedBurst(followers=followers.mean, delay_s=delay.mean)
        local = block and burst.model_copy(update={"within": _scope(block.nodes)})
        if block and block.nodes > 1:
            blocks.append(block)
        if local and together > 0.5:
            burst = local
        elif block and block.nodes > 1:
            own = f"{name}_of_neighbours"
            nearby.append(FittedSource(name=own, mtbf_s=mtbf / together, burst=local))
            mtbf /= 1 - together
        sources.append(FittedSource(name=name, mtbf_s=mtbf, burst=burst, doubts=doubts))
    sources += nearby
    if (lone := fit.bursts.lone_share) * fleet.faults >= 0.5:
        sources.append(FittedSource(name="lone_faults", mtbf_s=fleet.node_mtbf / lone))
    reason = "faults come closer together than they would if nodes failed independently"
    return ModelChoice("bursts", reason, sources, comparison, tuple(blocks))


def _scope(nodes: int) -> str:
    """Return the scope name for a block of this many nodes, for a cluster that has none."""
    return "node" if nodes == 1 else f"block_of_{nodes}"
