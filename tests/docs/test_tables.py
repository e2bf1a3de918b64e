"""The guides' tables whose figures no example prints as they stand, cell by cell."""

import re

import pytest

import simcluster
from simcluster.units import format_duration
from tests.docs.pages import ROOT, blocks, table

pytestmark = pytest.mark.slow
GUIDES = ROOT / "docs/guides"
QUICK = {"engine": "kernel", "workers": 1}
UNITS = {"s": 1, "min": 60, "h": 3600}


def scenario_of(page, folder, settings=None):
    """The first that the page gives."""
    path = folder / "scenario.yaml"
    path.write_text(next(b.text for b in blocks(page) if b.language == "yaml"), encoding="utf-8")
    return simcluster.load(path, settings)


def rounds_to(value, cell):
    """Whether a cell gives this value, to the digits that it shows. Times are in seconds."""
    figure, unit = re.fullmatch(r"([+−]?[\d,.]+)%? ?(\w*)", cell).groups()
    shown = float(figure.replace("−", "-").replace(",", ""))
    return round(value / UNITS.get(unit, 1), len(figure.partition(".")[2])) == shown


def wrong(values, cells):
    return [(v, cell) for v, cell in zip(values, cells, strict=True) if not rounds_to(v, cell)]


def column(page, heading, index):
    return [row[index] for row in table(page, heading)]


@pytest.mark.parametrize("faults", ["Poisson", "bursts", "real trace"])
def test_the_comparison_of_checkpoint_policies(faults, request, tmp_path):
    page, settings = GUIDES / "choosing-a-checkpoint-policy.md", {}
    index = 1 + ["Poisson", "bursts", "real trace"].index(faults)
    if faults == "bursts":
        settings["failures.node.burst"] = {"followers": 2, "delay": "20 min", "within": "rack"}
    elif faults == "real trace":
        log = str(request.getfixturevalue("real_trace"))
        settings["failures.node"] = {"log": log, "log_nodes": 400, "start": "random"}

    def tuned(more):
        scenario = scenario_of(page, tmp_path, settings | more)
        return simcluster.optimize(scenario, **QUICK).data["optimize"]

    compared = simcluster.compare(scenario_of(page, tmp_path, settings), **QUICK)
    stock = {row["policy"]: row for row in compared.data["compare"]["rankings"][0]["policies"]}
    fixed, lazy = tuned({}), tuned({"checkpoint.schedule": {"kind": "lazy", "shape": 0.8}})
    node, rack = (
        tuned({"checkpoint.local": {"stall": "2 s", "restore": "30 s", "replica": replica}})
        for replica in ("node", "rack")
    )
    rows = [stock["hourly"], stock["young"], fixed, stock["lazy"], lazy, stock["adaptive"]]
    rows += [stock["async"], stock["two-tier"], node, rack]
    daly = stock["as written"]
    others = [*(row["goodput"] for row in rows), daly["ceiling"]]
    base = 100 * daly["goodput"]["mean"]
    points = [base, *(100 * each["mean"] - base for each in others)]
    assert wrong(points, column(page, "policy", index)) == []

    def interval(best):
        return format_duration(best["interval_s"], 3) if best["interval_s"] else "never"

    chosen = interval(fixed), f"{interval(lazy)}, {lazy['shape']:g}", interval(node), interval(rack)
    assert column(page, "what `optimize` chose", index) == list(chosen)


def test_the_downtime_with_replicas_in_reserve(tmp_path):
    page = GUIDES / "serving.md"
    rows = simcluster.run(scenario_of(page, tmp_path), **QUICK).data["results"]
    cells = [cell for row in table(page, "`need`") for cell in row[2:]]
    assert wrong([row["downtime_s_per_year"] for row in rows], cells) == []


@pytest.mark.parametrize(
    ("guide", "heading", "index", "name", "field"),
    [
        ("describing-a-cluster", "429 faults a run", 1, "bursts", "interruptions"),
        ("describing-a-cluster", "`age`", 1, "new-fleet", "faults"),
        ("operations", "recovery", 3, "recovery-ladder", "time_to_first_step_s"),
    ],
)
def test_counts_and_times_of_a_built_in(guide, heading, index, name, field):
    rows = simcluster.run(name, **QUICK).data["results"]
    assert wrong([row[field] for row in rows], column(GUIDES / f"{guide}.md", heading, index)) == []


def test_the_standing_evidence_on_young_and_daly():
    page = GUIDES / "when-to-trust-young-daly.md"
    found = simcluster.validate(workers=1)
    assert sum(map(int, column(page, "checks", 0))) == len(found["checks"])

    shown = {
        "infant_mortality": (0.9, 0.7),
        "wear_out": (2, 4),
        "lumpy": (0.6, 0.4),
        "bursts": (2, 8),
        "outages": (1, 4),
        "stragglers": (90, 70),
        "async_lag": (2, 4),
        "contention": (4, 12),
        "detection": (10, 60),
    }
    levels = [
        level
        for family in found["departures"]
        for level in family["levels"]
        if level["value"] in shown[family["name"]]
    ]
    errors = [100 * level["error"] for level in levels]
    regrets = [max(100 * level["regret"]["loss"]["mean"], 0) for level in levels]
    assert wrong(errors, column(page, "assumption broken", 2)) == []
    assert wrong(regrets, column(page, "assumption broken", 3)) == []

    ((_, *limits),) = table(page, "δ/M")
    assert wrong([x["recovery_over_mtbf"] for x in found["first_order_limits"][:-1]], limits) == []
