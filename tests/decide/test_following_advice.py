"""Advice is followed as it is printed, and judged on replications that its study never saw.

The judge here is independent of the ranking: it takes each run's cost, finish and lateness from the
table of replications, and pairs them by hand.
"""

import re
import shlex

import numpy as np
import pytest

import simcluster
from simcluster.report.terminal import print_summary
from simcluster.scenario.parsing.loading import parse_setting
from tests.decide.helpers import KERNEL

OBJECTIVES = ("goodput", "cost", "finish", "deadline")
TOLERANCE = {"goodput": 0.001, "cost": 0.001, "finish": 0.001, "deadline": 0.01}
"""What the manual counts as being as good as the best."""
FRESH_SEED, FRESH_RUNS, HOUR = 10**6, 2000, 3600


def generated(seed):
    """A job that meets 0.3 to 10 faults, with a deadline that it may well miss.

    Half meet few faults, and have less slack than the pauses of Daly's interval would take.
    """
    rng = np.random.default_rng(seed)

    def spread(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def seconds(low, high):
        return f"{spread(low, high):.0f} s"

    gpus, work = int(rng.choice([256, 1024, 4096])), round(spread(8, 120)) * HOUR
    faults, slack = ((0.3, 1.5), (0.1, 0.4)) if rng.integers(2) else ((0.3, 10), (0.3, 2))
    mtbf = work / spread(*faults)
    write = min(spread(20, 400), mtbf / 100)
    waste = np.sqrt(2 * write / mtbf) + 600 / mtbf
    interval = rng.choice(["daly", seconds(2 * write, mtbf / 20), seconds(mtbf / 20, mtbf)])
    file = {
        "cluster": {"gpus": gpus, "gpu_hour_cost": 2},
        "job": {"work": f"{work} s", "deadline": f"{work * (1 + waste * spread(*slack)):.0f} s"},
        "failures": {"gpu": {"scope": "gpu", "mtbf": f"{mtbf * gpus / HOUR:.0f} h"}},
        "checkpoint": {"interval": str(interval), "write_time": f"{write:.0f} s"},
        "recovery": {"detection": seconds(30, 300), "restart": seconds(120, 900)},
    }
    counted = {"faults": 100, "over": f"{100 * mtbf:.0f} s", "parts": gpus}
    features = [
        {"job.step_time": seconds(2, 30)},
        {"checkpoint.mode": "async", "checkpoint.stall": f"{write / 5:.0f} s"},
        {"checkpoint.local": {"interval": "10 min", "stall": "2 s", "restore": "20 s"}},
        {
            "checkpoint.schedule": {"kind": "lazy", "shape": 0.7},
            "failures.gpu": {"shape": 0.6, "age": "steady"},
        },
        {"cluster.spare_nodes": 3, "failures.gpu.repair": seconds(mtbf / 10, mtbf)},
        {"recovery": None},
        {"failures.gpu": {"scope": "gpu", "observed": counted}},
        {"job.allocation": {"limit": f"{work / 2.5:.0f} s", "queue": "5 min", "save": True}},
        {"cluster.billing": "held", "cluster.replace_time": seconds(60, 900)},
        {"policies": {"own": {"checkpoint.interval": seconds(mtbf / 20, mtbf)}}},
    ]
    scenario = simcluster.load(file)
    for chosen in sorted(rng.choice(len(features), rng.integers(3), replace=False)):
        scenario = simcluster.override(scenario, features[chosen])
    return scenario


def printed(result, capsys):
    capsys.readouterr()
    print_summary(result)
    return capsys.readouterr().out


def set_flags(text):
    flags = [shlex.split(line) for line in text.splitlines() if line.strip().startswith("--set")]
    return dict(parse_setting(setting) for _, setting in flags)


def fresh_runs(scenario, settings):
    fresh = {"run.seed": FRESH_SEED, "run.replications": FRESH_RUNS}
    return simcluster.run(simcluster.override(scenario, settings | fresh), **KERNEL).replications


def with_keys(scenario, settings):
    """Settings that a policy of the scenario cannot hide."""
    (variant,) = scenario.document.variants or [None]
    prefix = f"policies.{variant.policy}." if variant and variant.policy else ""
    return {prefix + key: value for key, value in settings.items()}


def losses(runs, by):
    """What each run adds to the objective, as a loss. The tolerance applies to its mean."""
    if by == "deadline":
        return 1.0 - runs["on_time"].to_numpy(float)
    if by == "goodput":
        wall, productive = runs["wall_s"].to_numpy(), runs["productive_s"].to_numpy()
        goodput = productive.sum() / wall.sum()
        return -goodput - (productive - goodput * wall) / wall.mean()
    done = (runs["productive_s"] / runs["productive_s"].max()).mean()
    return runs["cost" if by == "cost" else "wall_s"].to_numpy() / done


def assert_no_worse(advised, rival, by, tolerance, what):
    ours, theirs = losses(advised, by), losses(rival, by)
    gap, scale = ours - theirs, theirs.mean() if by in ("cost", "finish") else 1.0
    noise = 4 * gap.std(ddof=1) / np.sqrt(len(gap))
    assert gap.mean() <= noise + tolerance * scale, f"worse than {what}"


def on_time(runs):
    return runs["on_time"].mean()


def binomial_noise(share):
    return 4 * np.sqrt(share * (1 - share) / FRESH_RUNS)


def intervals_of(scenario):
    work = scenario.jobs[0].work
    return [{"checkpoint.interval": f"{work / parts:.0f} s"} for parts in (1, 2, 4, 10, 25, 60)]


def runnable(scenario, grid):
    for settings in grid:
        try:
            yield settings, fresh_runs(scenario, with_keys(scenario, settings))
        except simcluster.InputError:
            continue


def follow_optimize(scenario, by, capsys, key, grid):
    result = simcluster.optimize(scenario, key=key, by=by, **KERNEL)
    advised = fresh_runs(scenario, set_flags(printed(result, capsys)))
    for settings, rival in runnable(scenario, [{}, *grid]):
        assert_no_worse(advised, rival, by, TOLERANCE[by], settings or "the file")


def follow_interval(scenario, by, capsys):
    follow_optimize(scenario, by, capsys, None, intervals_of(scenario))


def follow_spares(scenario, by, capsys):
    repair = {"cluster.billing": "all", "cluster.spare_nodes": 1, "failures.gpu.repair": "2 h"}
    grid = [{"cluster.spare_nodes": count} for count in (0, 2, 4, 8, 16)]
    follow_optimize(simcluster.override(scenario, repair), by, capsys, "cluster.spare_nodes", grid)


def follow_size(scenario, by, capsys):
    """The best size by the objective, of those that meet the deadline 8 times in 10."""
    goal = {"key": "cluster.gpus", "by": by, "require": "deadline_met>=80%"}
    result = simcluster.optimize(scenario, **goal, **KERNEL)
    advised = fresh_runs(scenario, set_flags(printed(result, capsys)))
    grid = [{"cluster.gpus": round(scenario.cluster.gpus * n)} for n in (0.5, 1.25, 1.5, 2, 4)]
    for settings, rival in runnable(scenario, [{}, *grid]):
        if on_time(rival) > 0.8 + binomial_noise(0.8):
            assert on_time(advised) > 0.8 - binomial_noise(0.8)
            assert_no_worse(advised, rival, by, TOLERANCE[by], settings or "the file")


def follow_compare(scenario, by, capsys):
    """The policy that the first sentence names first, of the file's interval and the grid's."""
    plain = simcluster.override(scenario, {"policies": None})
    grid = {
        f"p{n}": settings for n, (settings, _) in enumerate(runnable(plain, intervals_of(plain)))
    }
    grid["file"] = {}
    result = simcluster.compare(simcluster.override(plain, {"policies": grid}), by=by, **KERNEL)
    advised = fresh_runs(plain, grid[re.search(r"“(\w+)”", printed(result, capsys))[1]])
    for settings, rival in runnable(plain, grid.values()):
        assert_no_worse(advised, rival, by, TOLERANCE[by], settings or "the file")


def follow_sensitivity(scenario, by, capsys):
    """The first fix is no worse than the file, nor than any other fix that was tried."""
    result = simcluster.sensitivity(scenario, by=by, **KERNEL)
    advised = fresh_runs(scenario, set_flags(printed(result, capsys)))
    assert_no_worse(advised, fresh_runs(scenario, {}), by, 0, "the file")
    for gain in result.data["sensitivity"]["gains"]:
        rival = fresh_runs(scenario, gain["settings"])
        # Two fixes can be nearer to each other than the study's own noise.
        noise = 4 * result.data["sensitivity"]["gains"][0]["objective_gain"]["standard_error"]
        scale = losses(rival, by).mean() if by in ("cost", "finish") else 1.0
        assert_no_worse(advised, rival, by, noise / scale, gain["key"])


ADVISERS = [follow_interval, follow_spares, follow_size, follow_compare, follow_sensitivity]
CASES = [(ADVISERS[seed % 5], OBJECTIVES[seed % 4], seed) for seed in range(120)]
"""Every 20 seeds pair each adviser with each objective, and the first 5 have each of both."""


@pytest.mark.parametrize(
    ("follow", "by", "seed"),
    [*CASES[:5], *(pytest.param(*case, marks=pytest.mark.slow) for case in CASES[5:])],
)
def test_following_the_advice_is_never_worse_than_the_file_or_a_grid(follow, by, seed, capsys):
    follow(generated(seed), by, capsys)
