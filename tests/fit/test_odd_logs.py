"""Logs at the edges of what can be fitted give a scenario that loads, and strict JSON."""

import json

import numpy as np
import pytest

from simcluster import fit_log

RANDOM = np.sort(np.random.default_rng(0).uniform(0, 3e7, 60)).round()
ODD = {
    "one fault": ([5], 1, 0),
    "all at once": ([5] * 40, 40, 0),
    "like clockwork": (np.arange(60) * 3600, 7, 60),
    "one node": (RANDOM, 1, 0),
    "within a second": (np.arange(60) / 100, 60, 0.001),
    "one burst in a long window": ([*np.arange(59) + 1e6, 3e7], 60, RANDOM / 1e3),
    "all ties": (np.repeat(RANDOM, 3), 60, 0),
    "whole days": (RANDOM // 86_400 * 86_400, 60, RANDOM % 3 * 86_400),
    "only the second half": (RANDOM / 100 + 3e7, 20, RANDOM % 2),
    "a repair that dwarfs the rest": (RANDOM, 60, [1] * 59 + [1e9]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ODD)
def test_odd_logs(tmp_path, name):
    times, nodes, repairs = ODD[name]
    ends = np.add(times, repairs)
    rows = [f"{time},n{place % nodes},{ends[place]}" for place, time in enumerate(times)]
    (tmp_path / "log").write_text("\n".join(["time_s,node,end", *rows]))
    fit = fit_log(tmp_path / "log", nodes, goodput=False)
    assert json.loads(json.dumps(fit.data, allow_nan=False))["faults"] == len(times)
    assert "faults" in fit.plots()
    fit = fit_log(tmp_path / "log", nodes, goodput=False, whole_log=True, replay=False)
    if fit.data["model"]["sources"][0]["age"] == "steady":
        rate = sum(nodes / failure.arrivals.mtbf for failure in fit.scenario.failures)
        assert rate == pytest.approx(len(times) / fit.data["window"]["length_s"], rel=0.002)
