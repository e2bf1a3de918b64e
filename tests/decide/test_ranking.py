import numpy as np
import pytest
from scipy import stats

import simcluster
from simcluster.decide.contests import stored_outcomes
from simcluster.decide.ranking import rank
from simcluster.decide.trials import simulated
from simcluster.stats.outcomes import Outcomes, Task
from simcluster.stats.significance import RISK, holm, p_values
from simcluster.study.execution import Execution
from tests.decide.helpers import KERNEL, case


def sample(values, random=True):
    useful = np.array(values, float)[:, None]
    return Outcomes({"productive_s": useful, "wall_s": np.ones_like(useful)}, [Task()], random)


def test_holm_by_hand():
    # In rising order: 4 × 0.005, 3 × 0.01, 2 × 0.03, and 0.04 raised to the one before it.
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_one_pair_is_a_paired_t_test():
    first, second = [0.80, 0.85, 0.90, 0.70], [0.82, 0.86, 0.905, 0.73]
    ranking = rank([sample(first), sample(second)])
    assert ranking.order == [1, 0]
    assert ranking.p[0, 1] == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_the_test_and_the_interval_of_a_ratio_have_one_standard_error():
    work = [case("llama3-sync", job__work="2 d", checkpoint__interval=t) for t in ("19m", "25m")]
    one, other = simulated(work, range(40), Execution(workers=1))
    gap = one.minus(other)
    expected = 2 * stats.t.sf(abs(gap.mean) / gap.standard_error, 39)
    assert rank([one, other]).p[1, 0] == pytest.approx(expected)


def test_one_replication_separates_only_what_is_not_random():
    assert not rank([sample([0.1]), sample([0.9])]).separates(0, 1)
    assert rank([sample([0.1], False), sample([0.9], False)]).separates(0, 1)
    assert not rank([sample([0.9], False), sample([0.9], False)]).separates(0, 1)


@pytest.mark.parametrize(("runs", "separated"), [(3, False), (20, True)])
def test_a_few_runs_that_all_go_one_way_do_not_separate_two_chances(runs, separated):
    # The sign test gives 2 / 2³ = 0.25 for three runs, and 2 / 2²⁰ for twenty.
    always, never = (sample([0.9] * runs).chance_of(np.full(runs, met)) for met in (True, False))
    assert (p_values([always, never])[0, 1] < RISK) == separated


def test_stored_times_are_whole_across_the_batches_of_a_file():
    """The file is read 32,768 rows at a time, and each policy straddles that."""
    policies = {name: {"checkpoint.interval": name} for name in ("10 min", "20 min", "30 min")}
    scenario = case("llama3-sync", run__horizon="3 h", policies=policies)
    result = simcluster.run(scenario, replications=40_000, **KERNEL)
    expected = [row["goodput"]["mean"] for row in result.data["results"]]
    assert [each.mean for each in stored_outcomes(result)] == pytest.approx(expected, rel=1e-12)


@pytest.mark.slow
def test_holm_holds_its_error_rate_on_equal_policies():
    """Five seeds of one scenario are equal in truth, and differ in every replication."""
    studies, size = 2000, 20
    equal = [case("llama3-sync", run__seed=seed, run__horizon="3 d") for seed in range(5)]
    samples = simulated(equal, range(studies * size), Execution(workers=1))
    wrong = uncorrected = 0
    for start in range(0, studies * size, size):
        rows = slice(start, start + size)
        study = [sample(np.divide(*s.totals())[rows]) for s in samples]
        wrong += rank(study).p.min() < RISK
        uncorrected += any(one.minus(other).low > 0 for one in study for other in study)
    assert 0.02 < wrong / studies <= 0.05 + 2 * (0.05 * 0.95 / studies) ** 0.5
    assert uncorrected / studies > 0.2
