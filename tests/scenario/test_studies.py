import pytest

from simcluster.scenario.parsing import build_sources
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import loads, variants
from tests.scenario.helpers import DAY, HERE, HOUR, example, refusal


def swept(name, key, axis):
    return variants(example(name, {"sweep": {key: axis}}))


def test_a_plain_scenario_is_its_only_variant():
    [variant] = variants(example("core"))
    assert (variant.policy, variant.point, variant.scenario) == (None, {}, example("core"))


def test_axes_cross_with_the_policies_innermost():
    found = variants(example("study"))
    assert [variant.policy for variant in found] == ["hourly", "async", "lazy 0.6"] * 4
    assert [tuple(variant.point.values()) for variant in found[::3]] == [
        ("1 d", 4096, "500 GB/s"),
        ("1 d", 16384, "2 TB/s"),
        ("2 d", 4096, "500 GB/s"),
        ("2 d", 16384, "2 TB/s"),
    ]
    last = found[9]
    assert last.values == {"job.work": 2 * DAY, "cluster.gpus": 16384, "storage.bandwidth": 2e12}
    [job] = last.scenario.jobs
    assert (job.nodes, job.checkpoint.interval, last.scenario.run.horizon) == (
        2048,
        HOUR,
        200 * DAY,
    )
    assert len(variants(last.scenario)) == 1


@pytest.mark.parametrize(
    ("name", "key", "span", "points"),
    [
        (
            "core",
            "storage.bandwidth",
            ("100 GB/s", "10 TB/s", 3, "log"),
            ["100 GB/s", "1 TB/s", "10 TB/s"],
        ),
        ("core", "recovery.restart", (0, "2000 s", 3, "linear"), ["0 s", "1000 s", "2000 s"]),
        (
            "core",
            "checkpoint.interval",
            ("1 step", "100 steps", 3, "log"),
            ["1 steps", "10 steps", "100 steps"],
        ),
        ("core", "checkpoint.keep", (1, 3, 9, "linear"), [1, 2, 3]),
        ("study", "cluster.gpus", (1000, 1024, 3, "linear"), [1000, 1008, 1024]),
        ("elastic", "cluster.gpus", (64, 160, 3, "linear"), [64, 128, 160]),
        ("operations", "cluster.spare_nodes", (0, "4%", 3, "linear"), ["0%", "2%", "4%"]),
    ],
)
def test_ranges(name, key, span, points):
    found = swept(name, key, dict(zip(("from", "to", "points", "scale"), span, strict=True)))
    assert list(dict.fromkeys(variant.point[key] for variant in found)) == points


def test_a_sweep_may_be_nested_and_may_hold_words_and_sections():
    found = swept(
        "core", "checkpoint", {"interval": ["1 h", "daly"], "local": [None, {"stall": "1 s"}]}
    )
    assert [variant.values for variant in found[1:3]] == [
        {"checkpoint.interval": HOUR, "checkpoint.local": "{stall: 1 s}"},
        {"checkpoint.interval": "daly", "checkpoint.local": "null"},
    ]


def test_the_base_may_leave_out_what_every_variant_supplies():
    scenario = loads("run: {horizon: 1 d}\nsweep: {cluster.nodes: [2, 4]}")
    assert [variant.scenario.jobs[0].nodes for variant in variants(scenario)] == [2, 4]
    assert variants(loads(dump(scenario))) == variants(scenario)


def test_a_bad_value_in_the_base_is_reported_though_no_variant_uses_it():
    text = "cluster: {nodes: 1}\nrun: {horizon: 5}\nsweep: {run.horizon: [1 d, 2 d]}"
    assert refusal(loads, text).startswith("scenario:2: run.horizon: '5' has no unit")


def test_setting_a_swept_key_takes_the_place_of_its_axis():
    found = variants(example("study", {"jobs.job.work": "5 d"}))
    assert [variant.scenario.jobs[0].work / DAY for variant in found] == [5] * 3 + [5 / 4] * 3
    assert "sweep.together sets it" in refusal(example, "study", {"cluster.nodes": 8})


def test_policies_can_be_set_one_by_one_or_whole():
    def policies(settings):
        found = variants(example("study", {"sweep": None, **settings}))
        return {variant.policy: variant.scenario.jobs[0].checkpoint.interval for variant in found}

    edits = {"policies.async": None, "policies.lazy 0.6.checkpoint.interval": "2 h"}
    assert policies(edits) == {"hourly": HOUR, "lazy 0.6": 2 * HOUR}
    assert policies({"policies": {"a": None, "b": {}}}) == {"a": "daly", "b": "daly"}
    assert policies({"policies": None}) == {None: "daly"}


def test_a_policy_can_remove_what_the_sweep_varies():
    settings = {"policies": {"with": {}, "without": {"failures.gpu": None}}}
    found = variants(example("study", settings | {"sweep": {"failures.gpu.mtbf": ["1 y", "2 y"]}}))
    assert [len(variant.scenario.failures) for variant in found] == [1, 0, 1, 0]


def test_too_many_variants_are_refused_before_any_is_made():
    axis = {"from": "1 s", "to": "1000 s", "points": 1000}
    sweep = {f"recovery.{phase}": axis for phase in ("detection", "restart", "restore")}
    assert "1,000,000,000 variants" in refusal(example, "core", {"sweep": sweep})


def test_a_log_is_read_once_for_all_variants(monkeypatch):
    reads, read_replay = [], build_sources.read_replay
    monkeypatch.setattr(
        build_sources, "read_replay", lambda *how: reads.append(how) or read_replay(*how)
    )
    assert len(swept("replay", "cluster.nodes", [1, 2, 3, 4])) == 4
    assert len(reads) == 1


def test_swept_logs_are_labelled_by_their_names(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_bytes((HERE / "valid/faults.csv").read_bytes())
    key = "failures.recorded.log"
    text = (HERE / "valid/replay.yaml").read_text() + f"sweep: {{{key}: [a.csv, b.csv]}}"
    scenario = loads(text, folder=tmp_path)
    assert [variant.point[key] for variant in variants(scenario)] == ["a.csv", "b.csv"]
    assert variants(loads(dump(scenario))) == variants(scenario)
