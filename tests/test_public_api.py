"""What the manual of the last release shows must keep working. Add to these lists at a release."""

import inspect
from operator import attrgetter

import pytest
from click.testing import CliRunner

import simcluster
import simcluster.analytic
import simcluster.report
import simcluster.timeline
from simcluster.cli.main import main

RUNNING = "replications seed out engine workers executor progress"
READING = "since until time where timezone date_order time_unit"
FUNCTIONS = {
    "calc": "tab * example simulate claimed plot mode gpus mtbf fails days on job M delta R tau p"
    " bpp bw ngpu d2h every pod rep conc need mttr ctx kvt fab pfr lag",
    "check": "results *",
    "compare": f"scenario * vary by require {RUNNING}",
    "fit_log": f"path nodes * base goodput whole_log merge node end downtime cause rows states"
    f" {READING}",
    "load": "source settings *",
    "loads": "text settings * name folder",
    "measure": f"logs * total_steps backtest pattern step save_every min_stop {READING}",
    "optimize": f"scenario * key target by require policy {RUNNING}",
    "override": "scenario settings *",
    "read": "folder *",
    "run": f"scenario * {RUNNING}",
    "schedule": "function *",
    "sensitivity": f"scenario * policy {RUNNING}",
    "validate": f"scenario * policy {RUNNING}",
    "report.plot": "result kind * policy job variant replication window metric x y at target",
    "report.write_report": "result folder * metric x y at target",
    "report.write_index": "results folder *",
    "report.perfetto_trace": "result *",
}
"""The parameters of each: by position, then after the star by name."""
MEMBERS = {
    "": "Contest FitSummary InputError Problem RunError Scenario Seen",
    "Fit": "data plots write",
    "LogAnalysis": "doubts dates extent",
    "Measurement": "data scenario plot write",
    "Result": "record summary replications trace events table pieces add_findings amend contests"
    " plot",
    "analytic": "fixed_work_wall lost_work_share renewal_goodput weibull_renewals weibull_survival"
    " burst_dispersion",
    "timeline": "Sampler",
}
SHARED = "out set plugin replications seed engine workers dask json"
LOGS = "from to time where timezone date-order time-unit scenario force json"
FLAGS = {
    "run": f"{SHARED} verbose dry-run",
    "compare": f"{SHARED} vary by require verbose",
    "optimize": f"{SHARED} key target by require policy",
    "sensitivity": f"{SHARED} policy",
    "check": "json",
    "calc": "example plot simulate scenario claimed json",
    "validate": f"{SHARED} policy",
    "fit": f"{LOGS} nodes merge whole-log base plots goodput no-goodput node end downtime cause"
    " rows states",
    "measure": f"{LOGS} total-steps out backtest no-backtest pattern step save-every min-stop",
    "report": "out metric x y at target verbose",
    "export": "perfetto replication policy variant out",
    "init": "",
    "schema": "",
}
SCENARIOS = """
100k-async 100k-sync burn-in bursts checkpointless cloud-offers daly-2006 domains elastic eviction
kokolis-ettr llama3-405b llama3-plan lumpy-policies new-fleet notices nvl72-serving nvl72-training
real-trace recovery-ladder scaling shared-storage spares stragglers torchft two-tier
"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_its_released_arguments(name):
    positional, keywords = map(str.split, FUNCTIONS[name].split("*"))
    signature = inspect.signature(attrgetter(name)(simcluster))
    assert list(signature.parameters)[: len(positional)] == positional
    assert set(keywords) <= signature.parameters.keys()
    signature.bind(*positional)


@pytest.mark.parametrize("owner", MEMBERS)
def test_the_released_members_are_there(owner):
    found = getattr(simcluster, owner) if owner else simcluster
    assert [name for name in MEMBERS[owner].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_takes_its_released_flags(name):
    taken = {flag for p in main.commands[name].params for flag in (*p.opts, *p.secondary_opts)}
    assert {f"--{flag}" for flag in FLAGS[name].split()} <= taken


def test_the_released_scenarios_are_built_in():
    listed = CliRunner().invoke(main, ["init"]).stdout.split()
    assert set(SCENARIOS.split()) <= set(listed)


def test_every_public_name_can_be_imported():
    assert all(hasattr(simcluster, name) for name in simcluster.__all__)
