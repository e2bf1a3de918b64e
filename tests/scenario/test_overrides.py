from dataclasses import replace

import pytest

from simcluster.errors import InputError
from simcluster.scenario.model import Cluster, Delay, Job, Renewal, Run, Scenario, Schedule, Script
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import loads, override, parse_setting, variants
from tests.scenario.helpers import DAY, HERE, HOUR, YEAR, example, refusal


def changed(name, *settings):
    return override(example(name), dict(map(parse_setting, settings)))


def test_an_override_replaces_the_alternatives_of_its_key():
    assert changed("core", "cluster.nodes=4096").cluster.gpus == 32768
    checkpoint = changed("jobs", "checkpoint.size=1 TB").jobs[1].checkpoint
    assert (checkpoint.size, checkpoint.restore_size) == (1e12, 1e12)
    checkpoint = changed("core", "checkpoint.write_time=1 min").jobs[0].checkpoint
    assert (checkpoint.size, checkpoint.write_time) == (0, 60)


def test_a_new_kind_of_source_drops_only_the_keys_that_lose_their_meaning():
    assert changed("core", "failures.gpu.events=[1 h]").failures[2].arrivals == Script(((HOUR, 0),))
    arrivals = changed("core", "failures.gpu.rate=1 / 4 s").failures[2].arrivals
    assert arrivals == Renewal(4, 0.7, YEAR)
    scenario = changed("replay", "failures.recorded.mtbf=1 y", "failures.recorded.scope=node")
    assert scenario.failures[0].arrivals == Renewal(YEAR)


@pytest.mark.parametrize(
    ("setting", "restart"),
    [
        ("recovery.restart=1 min", Delay(60)),
        ("recovery.restart.mean=1 min", Delay(60, "lognormal", sigma=0.5)),
        ("recovery.restart.distribution=exponential", Delay(300, "exponential")),
        ("Recovery.Restart={distribution: UNIFORM, min: 0, max: 4s}", Delay(2, "uniform", 0, 1, 2)),
        ("recovery.restart=null", Delay()),
    ],
)
def test_durations_and_distributions(setting, restart):
    assert changed("core", setting).jobs[0].recovery.restart == restart


def test_null_removes_a_source_and_a_misspelt_one_is_noticed():
    assert len(changed("core", "failures.gpu=null").failures) == 3
    assert "did you mean gpu?" in refusal(changed, "core", "failures.gpus=null")
    assert "meant to be gpu" in refusal(changed, "core", "failures.GPU.mtbf=1 y")


def test_both_spellings_reach_an_only_job():
    assert changed("core", "jobs.job.work=1 d") == changed("core", "job.work=1 d")
    alone = changed("jobs", "jobs.a=null", "jobs.b=null", "job.work=5 h")
    assert [(job.name, job.work) for job in alone.jobs] == [("llama-3.1", 5 * HOUR)]
    assert changed("jobs", "jobs.llama-3.1.work=3 h").jobs[0].work == 3 * HOUR
    assert "there are several jobs" in refusal(changed, "jobs", "job.work=1 h")
    replaced = changed("core", "jobs={a: {nodes: 1, work: 1 h}, b: {nodes: 2, work: 1 h}}")
    assert [job.name for job in replaced.jobs] == ["a", "b"]


def test_a_rung_is_reached_by_its_name():
    [job] = changed("operations", "recovery.ladder.requeue.restart=1 s").jobs
    assert [rung.restart for rung in job.recovery.ladder] == [Delay(10), Delay(1)]
    assert "no rung named" in refusal(changed, "operations", "recovery.ladder.queue.restart=1 s")


def test_an_override_that_every_job_hides_is_refused():
    message = refusal(changed, "core", "job.checkpoint.stall=1 s", "checkpoint.stall=9 s")
    assert message.startswith("`settings`: checkpoint.stall: this would change nothing")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("checkpoint.stall", "`settings`: 'checkpoint.stall' is not a setting"),
        ("checkpoint.stall=", "`settings`: checkpoint.stall: it has no value"),
        ("checkpoint.stal=1 s", "`settings`: checkpoint.stal: unknown key; did you mean stall?"),
        ("checkpoint.keep.x=1 s", "`settings`: checkpoint.keep: it has no key 'x'"),
        ("checkpoint={stall: 1 s", "`settings`: checkpoint: this is not YAML"),
        ("\x1b[2J=1", "`settings`: \\x1b[2J: unknown key"),
    ],
)
def test_bad_settings(setting, message):
    assert refusal(changed, "core", setting).startswith(message)


def test_a_path_in_a_setting_is_looked_for_in_the_current_folder(tmp_path, monkeypatch):
    rows = (HERE / "valid/faults.csv").read_text().splitlines()
    (tmp_path / "mine.csv").write_text("\n".join(rows[:3]))
    monkeypatch.chdir(tmp_path)
    assert (
        len(changed("replay", "failures.recorded.log=mine.csv").failures[0].arrivals.log.times) == 2
    )
    assert changed("replay", "failures.recorded.log=faults.csv") == example("replay")


def test_defaults_in_a_dump_go_on_following_other_keys():
    settings = {"cluster.gpus": 32768, "job.work": "1 d", "checkpoint.size": "1 TB"}
    scenario = loads(dump(example("core")), settings)
    [job] = scenario.jobs
    assert (job.nodes, scenario.run.horizon, job.checkpoint.restore_size) == (4096, 100 * DAY, 1e12)


@pytest.mark.parametrize("name", ["core", "operations", "jobs", "serving", "elastic", "replay"])
def test_an_override_gives_the_same_on_a_dump_as_on_the_original(name):
    original = example(name)
    dumped, of_sources = loads(dump(original)), ("scope=switch", "rate=9%/y", "events=[1 h]")
    settings = [
        *("cluster.gpus=65536", "cluster.gpus_per_node=4", "cluster.spare_nodes=16"),
        *("job.work=1 d", "run.horizon=2 d", "recovery.restart=1 min", "run.seed=9"),
        *("checkpoint.size=1 TB", "checkpoint.parameters=70B", "checkpoint.write_time=9 s"),
        *(f"failures.{source.name}.{each}" for source in original.failures for each in of_sources),
    ]
    compared = 0
    for setting in map(parse_setting, settings):
        try:
            expected = override(original, dict([setting]))
        except InputError:
            continue
        assert variants(override(dumped, dict([setting]))) == variants(expected), setting
        compared += 1
    assert compared >= 4


@pytest.mark.parametrize("name", ["core", "operations", "jobs", "serving", "elastic", "replay"])
def test_a_change_made_in_code_is_in_the_dump(name):
    scenario = example(name)
    for edited in (
        replace(scenario, run=replace(scenario.run, seed=9)),
        replace(scenario, cluster=replace(scenario.cluster, gpu_hour_cost=1.25)),
    ):
        assert loads(dump(edited)) == edited
        assert variants(edited)[0].scenario.run.seed == edited.run.seed


def test_a_scenario_built_in_code_can_be_overridden():
    built = Scenario("built", Cluster(4), Run(DAY), (Job("job", 0, 4),))
    [job] = override(built, {"checkpoint.interval": "1 h", "cluster.nodes": 8}).jobs
    assert (job.checkpoint.interval, job.nodes) == (HOUR, 8)
    seer = replace(job, nodes=4, checkpoint=replace(job.checkpoint, schedule=Schedule("foresight")))
    assert "foresight" in refusal(override, replace(built, jobs=(seer,)), {})


@pytest.mark.parametrize(
    ("name", "key", "kind", "value"),
    [
        ("core", "Cluster.Nodes", "count", 2048),
        ("core", "checkpoint.size", "size", 6.48e12),
        ("core", "checkpoint.parameters", "number", 405e9),
        ("core", "checkpoint.copy_bandwidth", "bandwidth", 25e9),
        ("core", "checkpoint.interval", "duration", None),
        ("core", "job.work", "duration", 600_000),
        ("core", "failures.power.mtbf", "duration", 12_500 * DAY),
        ("core", "failures.gpu.rate", "rate", 1 / (65_000 * HOUR)),
        ("core", "stragglers.thermal.lasts", "duration", 2 * HOUR),
        ("core", "checkpoint.mode", "other", None),
        ("jobs", "recovery.restart", "duration", 300),
        ("jobs", "jobs.a.recovery.restart", "duration", 60),
        ("operations", "cluster.spare_nodes", "count", 7),
        ("operations", "recovery.ladder.in-process.success", "share", 0.9),
    ],
)
def test_describe_key(name, key, kind, value):
    scenario = example(name)
    info = describe_key(scenario, key)
    assert (info.kind, info.value) == (kind, value and pytest.approx(value, rel=1e-9, abs=0))
    if value:
        less = value * (1.25 if kind == "count" else 0.5)
        moved = describe_key(override(scenario, {key: info.write(less)}), key)
        assert moved.value == pytest.approx(info.round(less), rel=1e-9, abs=0)


def test_writing_a_key_keeps_its_distribution_and_rounds_its_count():
    scenario = example("core")
    settings = {
        key: describe_key(scenario, key).write(HOUR) for key in ["stragglers.thermal.lasts"]
    }
    assert override(scenario, settings).stragglers[0].lasts == Delay(HOUR, "uniform", 0, 1, 1800)
    assert [describe_key(scenario, "cluster.gpus").write(n) for n in (0, 1003, 1005)] == [
        8,
        1000,
        1008,
    ]
    assert "did you mean gpus?" in refusal(describe_key, scenario, "cluster.gpu")


def test_an_empty_job_beside_serving_is_not_filled_in():
    assert loads(dump(changed("serving", "job={}"))) == example("serving")
