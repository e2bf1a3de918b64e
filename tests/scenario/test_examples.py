"""The folders of examples. In an invalid one, `#!` begins the message expected for its line."""

import math
import pickle

import pytest

from simcluster.analytic.features import is_random
from simcluster.errors import InputError
from simcluster.scenario.model import (
    Burst,
    Delay,
    Elastic,
    Eviction,
    Lemons,
    LocalTier,
    Notice,
    Reentry,
    Renewal,
    Rung,
    Schedule,
    Script,
    Serving,
    Window,
)
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import load, loads, variants
from tests.scenario.helpers import DAY, HERE, HOUR, MINUTE, VALID, YEAR, example, refusal


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_a_dump_loads_to_the_same_variants_from_another_folder(path, tmp_path):
    scenario = load(path)
    again = loads(dump(scenario), folder=tmp_path)
    assert again == scenario
    assert variants(again) == variants(scenario) == variants(pickle.loads(pickle.dumps(scenario)))
    assert dump(again) == dump(scenario)


@pytest.mark.parametrize("path", sorted(HERE.glob("invalid/*.yaml")), ids=lambda path: path.stem)
def test_every_problem_is_reported_at_once_with_its_line(path):
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    expected = [f"{path}:{n}: {line.partition('#! ')[2]}" for n, line in lines if "#! " in line]
    with pytest.raises(InputError) as caught:
        load(path)
    found = [str(problem) for problem in caught.value.problems]
    assert len(found) == len(expected), "\n".join(found)
    assert [text[: len(start)] for text, start in zip(found, expected, strict=True)] == expected
    assert all(problem.hint for problem in caught.value.problems)


def test_core_keys():
    scenario = example("core")
    drill, fabric, gpu, power = scenario.failures
    [job] = scenario.jobs
    assert (scenario.name, job.name, job.nodes, job.work) == ("core", "job", 2048, 600_000)
    assert gpu.arrivals == Renewal(65_000 * HOUR, 0.7, YEAR)
    assert fabric.arrivals.mtbf == pytest.approx(10 * YEAR)
    assert fabric.arrivals.burst == Burst(2, 20 * MINUTE, "switch")
    assert (fabric.recovery.detection, fabric.recovery.restart) == (Delay(600), None)
    assert (power.arrivals.mtbf, power.outage) == (12_500 * DAY, Delay(HOUR))
    assert drill.arrivals == Script(((3000, 0), (7200, 3)))
    assert (power.kind, drill.kind) == ("hardware", "network")
    assert scenario.stragglers[0].lasts == Delay(2 * HOUR, "uniform", half_width=HOUR)
    assert job.checkpoint.size == job.checkpoint.restore_size == 6.48e12
    assert job.recovery.restart == Delay(300, "lognormal", sigma=0.5)
    assert (scenario.run.horizon, scenario.run.replications) == (60_000_000, 1000)


def test_keys_of_operations():
    scenario = example("operations")
    cluster, [job] = scenario.cluster, scenario.jobs
    source = {failure.name: failure for failure in scenario.failures}
    assert (cluster.spare_nodes, cluster.reentry) == (7, Reentry(2 * HOUR, 0.8))
    assert dict(cluster.domains) == {"row": 48, "feed": 2}
    assert (source["cooling"].kind, source["feed"].kind) == ("network", "hardware")
    assert source["node"].arrivals == Renewal(YEAR, burn_in=3 * DAY, lemons=Lemons(0.02, 10))
    assert source["node"].repair == Delay(DAY, "weibull", shape=0.8)
    assert source["node"].notice == Notice(Delay(7 * DAY), 0.6)
    assert source["driver"].active == Window(10 * DAY, 11.5 * DAY)
    assert source["silent"].latent == Delay(6 * HOUR)
    assert job.checkpoint.local == (LocalTier(100, 1, 5, "rack"),)
    assert (job.checkpoint.keep, job.checkpoint.corrupt) == (5, 0.01)
    first = Rung("in-process", restart=Delay(10), handles=("software", "application"), success=0.9)
    assert job.recovery.ladder == (first, Rung("requeue", None, Delay(300), Delay(300)))
    assert (job.eviction, job.jitter, job.deadline) == (Eviction(0.95, 600), 0.01, 35 * DAY)
    assert dict(job.overheads) == {"evaluation": 0.01, "data_stalls": 0.005}
    assert (job.mfu, job.tokens_per_step, job.notice_margin) == (0.4, 16e6, HOUR)
    assert (scenario.run.precision, scenario.run.budget) == (0.0001, 8 * HOUR)


def test_jobs_take_nodes_in_order_and_override_key_by_key():
    llama, b, a = example("jobs").jobs
    assert [job.node_range for job in (llama, b, a)] == [range(8), range(8, 10), range(10, 12)]
    assert (llama.checkpoint.size, llama.checkpoint.write_time) == (0, 30)
    assert (llama.checkpoint.local, b.checkpoint.local) == ((), (LocalTier(60),))
    assert b.checkpoint.size == 14e9
    assert (a.recovery.detection, a.recovery.restart) == (Delay(5), Delay(60))
    assert example("jobs").run.horizon == 10 * MINUTE + 200 * HOUR


def test_serving_and_elastic():
    scenario = example("serving")
    assert (scenario.jobs, scenario.serving) == (
        (),
        Serving(8, 8, standby="cold", placement="spread"),
    )
    [job] = example("elastic").jobs
    assert (job.elastic, job.checkpoint.schedule) == (
        Elastic(4, 2, 10),
        Schedule("adaptive", 1, 20),
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"job.step_time": None}, "loses one step"),
        ({"job.eviction.below": "90%"}, "cannot have eviction"),
        ({"job.on_notice": "now"}, "cannot act on notices"),
        ({"failures.node.kind": "planned"}, "planned maintenance"),
        ({"checkpoint.schedule": "fixed", "checkpoint.local.interval": "1 min"}, "local"),
    ],
)
def test_what_an_elastic_job_cannot_be_mixed_with(setting, cause):
    message = refusal(example, "elastic", setting)
    assert "elastic.yaml:2: job.elastic: " in message
    assert cause in message


def test_the_default_horizon_stops_at_the_end_of_a_log_and_at_100_years():
    assert example("replay").run.horizon == 10 * DAY
    assert example("replay", {"failures.recorded.start": "3 d"}).run.horizon == 7 * DAY
    assert example("replay", {"failures.recorded.start": "random"}).run.horizon == 100 * DAY
    assert example("core", {"job.work": "2 y"}).run.horizon == 100 * YEAR


def test_log_options_reach_the_reader():
    settings = {"failures.recorded.where.cause": "gpu"}
    log = example("replay", settings).failures[0].arrivals.log
    assert log.times.tolist() == [0, 5.5 * DAY, 8 * DAY]


def test_scripted_slowdowns_last_forever_by_default():
    scenario = example("jobs", {"stragglers.hot": {"scope": "gpu", "events": [0], "speed": 0.5}})
    assert scenario.stragglers[0].lasts == Delay(math.inf)


@pytest.mark.parametrize(
    ("settings", "random"),
    [
        ({}, False),
        ({"failures.recorded.start": "random"}, True),
        ({"recovery.restart": {"distribution": "exponential", "mean": "1 min"}}, True),
        ({"failures.recorded.outage": {"distribution": "exponential", "mean": "1 min"}}, True),
        ({"failures.recorded.notice": {"lead": "1 h", "share": "50%"}}, True),
        ({"failures.recorded.notice": {"lead": "1 h"}}, False),
        ({"checkpoint.corrupt": "1%"}, True),
        ({"recovery.ladder": [{"name": "a", "success": 0.5}, {"name": "b"}]}, True),
        ({"failures.more": {"scope": "gpu", "mtbf": "1 y"}}, True),
        (
            {"failures": None, "recovery.restart": {"distribution": "exponential", "mean": "1 s"}},
            False,
        ),
    ],
)
def test_is_random(settings, random):
    assert is_random(example("replay", settings)) is random
