import json
import math
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import simcluster
from simcluster import calc
from simcluster.analytic.forms import closed_forms
from simcluster.calculator.answers import calculate
from simcluster.calculator.parameters import PRESETS, TABS
from simcluster.cli.main import main
from simcluster.errors import InputError
from simcluster.report.calculator import answer_blocks
from simcluster.report.console import show


def command(*arguments):
    return CliRunner().invoke(main, ["calc", *map(str, arguments)], catch_exceptions=False)


def answer(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


@pytest.mark.parametrize(
    ("preset", "inputs", "key", "published", "within"),
    [
        ("p16-llama3", {}, "system_mtbf_h", 3.1, 0.05),
        ("p16-llama3", {}, "gpu_mtbf_h", 50_700, 50),
        ("p16-llama3-all", {}, "system_mtbf_h", 2.8, 0.05),
        ("p16-few-hours", {}, "system_mtbf_h", 3.125, 0),
        ("p15-1e4-gpus", {}, "system_mtbf_h", 5, 0),
        ("p15-1e5-gpus", {}, "system_mtbf_h", 0.5, 0),
        ("p16-young", {}, "young_s", 19 * 60, 30),
        ("p16-young", {}, "goodput", 0.90, 0.005),
        ("p16-restart", {}, "goodput", 0.850, 0.0005),
        ("p16-async", {}, "young_s", 3.5 * 60, 3),
        ("p16-async", {}, "goodput", 0.98, 0.005),
        ("p16-405b-ckpt", {}, "size_bytes", 6.5e12, 0.05e12),
        ("p16-405b-ckpt", {}, "sync_stall_s", 13, 0.5),
        ("p16-405b-ckpt", {}, "async_stall_s", 0.016, 0.0005),
        ("p20-70b-ckpt", {}, "size_bytes", 980e9, 0),
        ("p20-70b-ckpt", {"bpp": 16}, "size_bytes", 1.12e12, 0),
        ("p20-175b-ckpt", {}, "size_bytes", 2.45e12, 0),
        ("p20-175b-ckpt", {"bpp": 16}, "size_bytes", 2.8e12, 0),
        ("p15-nvl72", {}, "blast_radius", 1 / 9, 0),
        ("p15-nvl72-tp72", {}, "blast_radius", 1, 0),
    ],
)
def test_presets_give_their_published_answers(preset, inputs, key, published, within):
    assert abs(calc(example=preset, **inputs)[key] - published) <= within


def test_failover_and_availability_by_hand():
    served = calc(example="p15-postures-128k")
    assert served["failover_s"] == pytest.approx(
        {"hot": 0.05, "warm": 0.05 + 131_072 * 0.33e6 / 900e9, "cold": 0.05 + 13.1072}
    )
    up = 6250 / 6250.5
    assert served["availability"] == pytest.approx(up**9 + 9 * up**8 * (1 - up), abs=1e-14)
    assert served["defaults"]["need"] == 8
    assert "ctx" not in served["defaults"]


def test_the_other_answers_by_hand():
    fleet = calc("mtbf", gpus=1000, mtbf=48_000, job=2)
    assert (fleet["failures_per_day"], fleet["clean_run_probability"]) == (0.5, math.exp(-1))
    assert calc("mtbf", fails=10, days=5, on=100)["gpu_mtbf_h"] == 1200
    assert [calc("size", bw=1, every=every)["drains"] for every in (107, 108)] == [False, True]
    harsh = calc("interval", M=0.5, delta=60, R=600, tau=10)
    assert harsh["goodput_at_tau"] == pytest.approx(1 / (3 * math.exp(1 / 3) * math.expm1(11 / 30)))
    assert harsh["goodput"] - harsh["first_order_goodput"] > 0.1


def test_a_stall_carries_over_to_the_interval_tab():
    link = calc(example="p16-405b-ckpt")["interval_links"]["sync"]
    assert calc(link, M=2)["young_s"] == pytest.approx(math.sqrt(2 * 12.96 * 7200))


@pytest.mark.parametrize(
    "link",
    [
        "https://host/tool?M=2&delta=90&R=300#interval",
        "https://host/tool#interval?M=2&delta=90&R=300",
        "https://host/tool?M=2#interval&delta=90&R=300",
        "https://host/tool?example=p16-restart&M=2&delta=1.5+min&R=300&tau=&utm_source=x",
        "?m=2&amp;Delta=90&amp;r=5%20min#Interval",
        "M=2&delta=90&R=300",
    ],
)
def test_a_link_gives_the_same_as_its_flags(link):
    assert answer(link) == answer("interval", "--M", 2, "--delta", "1.5min", "--R", 300)


@pytest.mark.parametrize("gpus", ["100000", "1e5", "100,000", "1e+5", "1e%2B5", "100+000", "100k"])
def test_spellings_of_one_number(gpus):
    assert calc(f"https://host/tool?gpus={gpus}#mtbf")["system_mtbf_h"] == 0.5


def test_units_on_flags():
    typed = calc("serve", mttr="2 h", kvt="330 kB", fab="800 Gb/s", lag="1s", pfr="5k tokens/s")
    assert typed == calc("serve", mttr=120, kvt=0.33, fab=100, lag=1000, pfr=5000)
    assert calc("size", p="1.5T") == calc("size", p=1500)
    assert calc("interval", delta="2m") == calc("interval", delta=120)


def test_what_is_not_read_is_reported():
    result = command("https://host/tool?mode=observed&gpus=8&M=3#mtbf")
    assert "does not use gpus, M" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["interval", "--M", "0"], "M: '0' is out of range; M is from 1e-6 to 1e9 h"),
        (["interval", "--delta", "soon"], "delta is from 1e-6 to 1e9 s"),
        (["interval", "--M", "nan"], "M is from"),
        (["interval", "--gpus", "8"], "gpus: the interval tab has no such parameter"),
        (["size", "--bpp", "13"], "bpp is 12, 14 or 16"),
        (["mtbf", "--gpus", "1.5"], "gpus is a whole number from 1 to 1e9"),
        (["mtbf", "--gpus", "8", "--fails", "3"], "both modes"),
        (["serve", "--rep", "73"], "rep is from 1 to pod, 72"),
        (["serve", "--need", "10"], "need is from 1 to pod ÷ rep, 9"),
        (["?detla=5#interval"], "did you mean delta?"),
        (["?M=1&M=2#interval"], "given twice"),
        (["--example", "p16-yung"], "did you mean p16-young?"),
        (["size", "--example", "p16-young"], "is for the interval tab"),
        (["size", "--plot", "a.png"], "no chart"),
        (["interval", "--claimed", "90"], "write 90%"),
        ([], "no tab"),
    ],
)
def test_bad_input_is_named(arguments, message):
    result = command(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@st.composite
def extreme_inputs(draw):
    tab = draw(st.sampled_from(list(TABS)))
    inputs = {}
    for name, parameter in TABS[tab].items():
        ends = [parameter.low, min(parameter.high, 1e5 if name == "pod" else 1e9), 7, 1e-300]
        if draw(st.booleans()):
            inputs[name] = draw(st.sampled_from(parameter.choices or [*ends, *ends[:3], 1e300]))
    return tab, inputs


@given(extreme_inputs())
def test_extreme_inputs_give_a_number_or_a_message(question):
    tab, inputs = question
    try:
        found = calc(tab, **inputs)
    except InputError as error:
        assert all(problem.key in TABS[tab] for problem in error.problems)
        return
    json.dumps(found, allow_nan=False)
    show(*answer_blocks(calculate(tab, None, inputs)))
    again = calc(found["link"])
    assert {**again, "defaults": 0, "ignored": 0} == {**found, "defaults": 0, "ignored": 0}


@given(st.text("Mdelta?#&=%+,.e012 /:\x1b"))
def test_any_link_gives_an_answer_or_a_message(link):
    try:
        assert calc(link)["tab"] in TABS
    except InputError as error:
        assert "\x1b" not in str(error)


@pytest.mark.parametrize("preset", PRESETS)
def test_an_answer_ends_with_its_link(preset):
    assert command("--example", preset).stdout.split()[-1] == calc(example=preset)["link"]


def test_it_answers_without_the_heavy_libraries():
    code = """
import sys
from simcluster.cli.main import main
main(["calc", "--example", "p16-young"], standalone_mode=False)
sys.exit(bool({"numpy", "numba", "simpy", "pydantic"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("tab", "name", "start"), [("mtbf", "a.png", b"\x89PNG"), ("interval", "a.SVG", b"<?xml")]
)
def test_charts(tab, name, start, tmp_path):
    assert command(tab, "--plot", tmp_path / name).exit_code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_the_scenario_is_written_but_never_over_an_edit(tmp_path):
    path = tmp_path / "mine.yaml"
    for _ in range(2):
        assert command("--example", "p16-restart", "--scenario", path).exit_code == 0
    scenario = simcluster.load(path)
    exact = closed_forms(scenario, scenario.jobs[0]).exact
    assert exact == pytest.approx(calc(example="p16-restart")["goodput"])
    path.write_text("# edited")
    assert command("--example", "p16-restart", "--scenario", path).exit_code == 2
    assert path.read_text() == "# edited"


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        (["mtbf", "--gpus", 1001, "--job", 2], "clean_run_probability"),
        (["--example", "p16-llama3"], "system_mtbf_h"),
        (["interval", "--M", 0.5, "--R", 600, "--tau", 30], "goodput_at_tau"),
        (["--example", "p16-405b-ckpt"], "async_stall_s"),
        (["serve", "--mtbf", 100], "availability"),
    ],
)
def test_simulating_gives_the_same_answer(arguments, key):
    found = answer(*arguments, "--simulate")
    simulated = found["simulated"][key]
    tolerance = 4 * simulated["standard_error"] + 1e-3 * found[key]
    assert simulated["mean"] == pytest.approx(found[key], abs=tolerance)
    assert "simulated" in command(*arguments, "--simulate").stdout


@pytest.mark.parametrize(
    ("claimed", "matches", "status"),
    [
        ("55%", (True, False, True), 0),
        ("0.41", (False, True, False), 1),
        ("55.0%", (False, False, False), 1),
    ],
)
def test_a_claim_is_checked_as_it_was_rounded(claimed, matches, status):
    # Daly's formula gives 54.71%, and the first-order one 40.75%.
    result = command("interval", "--M", 0.5, "--R", 600, "--claimed", claimed, "--json")
    found = json.loads(result.stdout)
    claim = found["claimed"]
    assert tuple(claim[name]["matches"] for name in ("daly", "young", "simulation")) == matches
    assert result.exit_code == status
    printed = command("interval", "--M", 0.5, "--R", 600, "--claimed", claimed).stdout
    assert printed.count("does not match") == matches.count(False)


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_parameter_that_changes_nothing_is_warned_of(flags):
    result = command("--example", "p16-llama3", "--gpus", "100k", *flags)
    assert "in mode observed does not use gpus" in result.stderr


@pytest.mark.parametrize(("need", "warned"), [(8, False), (5, True)])
def test_a_simulation_that_saw_too_few_outages_says_so(need, warned):
    result = command("serve", "--need", need, "--simulate")
    assert ("outages came up" in result.stderr) is warned


def test_the_scenarios_hint_can_be_followed(tmp_path):
    path = tmp_path / "mine.yaml"
    command("interval", "--scenario", path)
    path.write_text(re.sub(r" +# .*, add (.*) and (.*)", r"\n    \1\n    \2", path.read_text()))
    assert simcluster.load(path).failures[0].arrivals.shape == 0.6


def test_python_refuses_an_unknown_keyword_and_takes_another_case():
    assert simcluster.calc("interval", m=2) == simcluster.calc("interval", M=2)
    with pytest.raises(InputError, match="did you mean delta"):
        simcluster.calc("interval", detla=2)
