"""Inputs that come from a real run: empirical delays, and counts of stops with their dead time."""

import math

import pytest

from simcluster.errors import InputError
from simcluster.ledger import NS
from simcluster.scenario.model import Delay
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import loads, override
from tests.engines.helpers import goodput_and_error, ledgers_of, mean_and_error

STOPS = loads("""
    cluster: {nodes: 1}
    failures:
      stops: {scope: cluster, observed: {faults: 80, over: 1 d, parts: 1, dead_time: 10 min}}
    checkpoint: {interval: 10 ms}
    recovery: {reschedule: 10 min}
    run: {horizon: 100 d, replications: 100, traces: 0}
""")
MEASURED = {"distribution": "empirical", "values": ["25 min", "1 min", "4 min"]}


@pytest.mark.parametrize("reschedule", ["10 min", MEASURED])
def test_a_stop_every_18_minutes_of_10_minutes_leaves_8(reschedule):
    scenario = override(STOPS, {"recovery.reschedule": reschedule})
    ledgers = ledgers_of(scenario, 100)
    goodput, error = goodput_and_error(ledgers)
    assert abs(goodput - 8 / 18) <= 4 * error < 0.003
    stops, error = mean_and_error(ledgers["interruptions"][:, 0])
    assert abs(stops - 8000) <= 4 * error


def test_a_dead_time_that_leaves_no_time_is_refused():
    with pytest.raises(InputError, match=r"(?s)observed\.dead_time.*under 18 min"):
        override(STOPS, {"failures.stops.observed.dead_time": "18 min"})


def test_an_empirical_restart_matches_the_exact_formula():
    settings = {"recovery": {"reschedule": "0", "restart": MEASURED}}
    goodput, error = goodput_and_error(ledgers_of(override(STOPS, settings), 100))
    exact = sum(math.exp(-minutes / 8) for minutes in (1, 4, 25)) / 3
    assert abs(goodput - exact) <= 4 * error < 0.004


def test_empirical_repairs_are_open_at_the_start_as_in_the_steady_state():
    scenario = override(
        STOPS,
        {
            "cluster.spare_nodes": 0,
            "failures.stops": {"scope": "node", "mtbf": "20 min", "repair": MEASURED},
            "recovery.reschedule": "0",
            "run.horizon": "1 s",
        },
    )
    down, error = mean_and_error(ledgers_of(scenario, 20_000)["waiting_for_nodes"][:, 0] / NS)
    assert abs(down + math.expm1(-10 / 20)) <= 4 * error < 0.02


def test_an_empirical_delay_is_stored_and_scaled_in_its_own_form():
    scenario = override(STOPS, {"recovery.restart": MEASURED})
    assert scenario.jobs[0].recovery.restart == Delay(600, "empirical", values=(60, 240, 1500))
    assert loads(dump(scenario)) == scenario
    key = describe_key(scenario, "recovery.restart")
    assert key.value == 600
    halved = override(scenario, {"recovery.restart": key.write(300)})
    assert halved.jobs[0].recovery.restart.values == (30, 120, 750)


@pytest.mark.parametrize(
    ("delay", "said"),
    [
        ({"distribution": "empirical"}, "empirical needs values"),
        ({"distribution": "empirical", "values": []}, "it is empty"),
        ({"distribution": "empirical", "values": ["1 s", "5"]}, "unit"),
        ({"values": ["1 s"]}, "write distribution: empirical"),
    ],
)
def test_a_bad_empirical_delay_is_refused(delay, said):
    with pytest.raises(InputError, match=said):
        override(STOPS, {"recovery.restart": delay})
