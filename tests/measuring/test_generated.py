"""A few generated runs, of the kind that are counted by `benchmarks/measured_runs.py`."""

import pytest

from tests.measuring.trials import followed, trial
from tests.measuring.writer import DIALECTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(3 * len(DIALECTS)))
def test_goodput_and_stops_are_right_or_said_to_be_unknown(tmp_path, seed):
    found = trial(seed, tmp_path)
    assert found.is_right or found.says_what_is_unknown


def test_advice_gains_on_the_job_that_made_the_log(tmp_path):
    trials = [trial(seed, tmp_path, forecast=True) for seed in range(len(DIALECTS))]
    gains = [gain for each in trials for _, gain in followed(each)]
    assert len(gains) > len(trials)
    assert min(gains) > 0
