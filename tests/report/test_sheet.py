"""The first sheet states the decision and the date, and every answer heeds the deadline."""

import itertools
import random
import re

import numpy as np
import pytest

import simcluster
from simcluster.report.advice import advice
from simcluster.report.answer import sentences
from simcluster.report.blocks import Section
from simcluster.report.index_page import best_policy
from simcluster.report.input_names import input_name
from simcluster.report.odds import chance
from simcluster.report.outline import of_findings
from simcluster.report.sheet import first_sheet
from simcluster.report.terminal import print_summary
from simcluster.report.validation_page import verdict
from simcluster.report.view import ResultView
from simcluster.validation.folder import read_findings
from tests.decide.helpers import KERNEL
from tests.study.helpers import ROOT, cli

OFFERS = """
cluster: {nodes: 1, gpus_per_node: 1}
job: {work: 10 h, deadline: 13 h}
failures: {node: {scope: node, events: [5 h]}}
checkpoint: {interval: 1 h}
run: {begins: 2027-01-15}
policies:
  dear: {cluster.gpu_hour_cost: 4, recovery.restart: 1 h}
  fair: {cluster.gpu_hour_cost: 3, recovery.restart: 2 h}
  cheap: {cluster.gpu_hour_cost: 1, recovery.restart: 4 h}
"""
"""They finish in 11 h, 12 h and 14 h, for 44, 36 and 14."""


def offers(settings=None, **objective):
    return ResultView(simcluster.compare(simcluster.loads(OFFERS, settings), **objective, **KERNEL))


def section(sheet, title):
    return next(b for b in sheet.blocks if isinstance(b, Section) and b.title == title).blocks


@pytest.mark.parametrize(
    "objective", [{}, {"by": "cost"}, {"by": "cost", "require": "deadline_met>=90%"}]
)
def test_the_cheapest_offer_that_is_on_time_is_recommended(objective):
    sheet = first_sheet(offers(**objective))
    assert sheet.headline == "Choose “fair”, and promise to finish by 15 January at 12:00"
    assert [each.value for each in sheet.figures] == ["15 January at 12:00", "yes", "36", "83.33%"]
    assert (
        "The runner-up, “dear”, costs 8 more, finishes 1 h sooner and meets the deadline."
        in sheet.sentences
    )
    assumed = " ".join(section(sheet, "What this rests on"))
    # 13 h / 12 h, and 3 × 44 / 36.
    assert "starts on 15 January 2027" in assumed
    assert "About 8.3% more work" in assumed and "Above 3.67, the runner-up" in assumed


def test_the_sentence_after_a_late_leader_names_the_best_that_is_on_time():
    first, second, *_ = sentences(offers(by="cost"))
    assert first == "“cheap” is the cheapest, with a cost of 14 a run: 22 less than “fair”."
    assert second == (
        "Of the policies that meet the deadline of 15 January at 13:00, “fair” is the cheapest; "
        "“cheap” costs 22 less, but misses it. So choose “fair”."
    )


def test_if_every_offer_is_late_the_quickest_is_named():
    view = offers({"job.deadline": "10 h"}, by="cost")
    assert sentences(view)[1].endswith("at 10:00: “dear” comes nearest. So choose “dear”.")
    assert first_sheet(view).headline.startswith("The deadline will be missed: choose “dear”")


def test_a_leader_that_is_on_time_needs_no_warning():
    view = offers(by="finish")
    assert "Of the policies" not in " ".join(sentences(view))
    assert first_sheet(view).headline.startswith("Choose “dear”")


def test_an_offer_that_is_not_eligible_is_never_recommended():
    view = offers(by="finish", require="cost<=20")
    assert "No eligible policy meets the deadline" in sentences(view)[1]
    assert "choose “cheap”" in first_sheet(view).headline
    assert first_sheet(offers(require="cost<=1")).headline == "No policy meets a cost of at most 1"


def test_a_goodput_that_just_misses_a_requirement_is_given_in_full():
    # 600 min of work in 603 min.
    view = offers({"policies.dear.recovery.restart": "3 min"}, require="goodput>=99.9%")
    assert sentences(view)[0].endswith("The nearest is “dear”, with goodput 99.50%.")


def test_a_sweep_recommends_for_the_scenarios_own_values_and_lists_the_others():
    view = offers({"sweep": {"job.deadline": ["11.5 h", "13 h", "15 h"]}}, by="cost")
    sheet = first_sheet(view)
    assert sheet.headline.startswith("With the deadline at 13 h, choose “fair”, and promise")
    (table,) = section(sheet, "In other cases")
    others = [(cells[0], cells[1].text) for cells in table.rows]
    assert others == [("the deadline at 11.5 h", "dear"), ("the deadline at 15 h", "cheap")]
    assert sentences(view)[1].startswith("At 2 of the 3 sweep points, the leader meets the")
    assert "“dear” at 1 point and “fair” at 1 point" in sentences(view)[1]


@pytest.mark.parametrize(("seed", "by"), list(itertools.product(range(4), ("cost", "goodput"))))
def test_the_recommendation_is_that_of_the_replications(seed, by):
    pick = random.Random(seed)
    policies = {
        name: {
            "cluster.gpu_hour_cost": pick.uniform(1, 4) if by == "cost" else 2,
            "failures.node.mtbf": f"{pick.uniform(2, 20)} h",
            "checkpoint.interval": f"{pick.choice([10, 60, 200])} min",
        }
        for name in "abcd"
    }
    scenario = {
        "cluster": {"nodes": 1},
        "job": {"work": "20 h", "deadline": f"{pick.uniform(22, 30)} h"},
        "failures": {"node": {"scope": "node", "mtbf": "5 h"}},
        "checkpoint": {"interval": "1 h", "stall": "2 min"},
        "recovery": {"restart": "30 min"},
        "run": {"replications": 200, "seed": seed},
        "policies": policies,
    }
    result = simcluster.run(scenario, **KERNEL)
    runs = result.replications.groupby("policy", observed=True)
    chance, bill = runs.on_time.mean(), runs.cost.mean()
    expected = bill[chance >= 0.9].idxmin() if chance.max() >= 0.9 else chance.idxmax()
    sheet = first_sheet(ResultView(result))
    assert f"hoose “{expected}”" in sheet.headline
    promised = np.sort(runs.get_group(expected).wall_s)[179] / 3600
    assert float(sheet.figures[0].value.removesuffix(" h")) == pytest.approx(promised, abs=0.051)


def test_more_work_than_the_stated_margin_puts_the_deadline_at_risk():
    faults = {"failures.node": {"scope": "node", "mtbf": "5 h"}, "recovery.restart": "30 min"}
    text = OFFERS.split("policies")[0].replace(", events: [5 h]", "")
    settings = faults | {"job.deadline": "170 h", "job.work": "100 h", "other_stops": "none"}
    result = simcluster.run(simcluster.loads(text, settings), **KERNEL)
    said = section(first_sheet(ResultView(result)), "What this rests on")[0]
    margin = float(re.search(r"About ([\d.]+)% more", said)[1])
    less, more = (
        simcluster.run(
            simcluster.loads(text, settings | {"job.work": f"{100 + extra} h"}), **KERNEL
        )
        for extra in (0.85 * margin, 1.15 * margin)
    )
    assert less.record.results[0].deadline_met > 0.9 > more.record.results[0].deadline_met


def test_of_several_jobs_the_late_one_is_named():
    scenario = simcluster.loads("""
        cluster: {nodes: 2}
        jobs: {a: {nodes: 1, work: 2 h, deadline: 1 h}, b: {nodes: 1, work: 3 h, deadline: 4 h}}
    """)
    view = ResultView(simcluster.run(scenario, **KERNEL))
    said = "Job “a” misses the deadline of 1 h."
    assert said in first_sheet(view).sentences and said in sentences(view)[1]


def test_a_few_random_runs_promise_no_date():
    settings = {"failures.node": {"scope": "node", "mtbf": "5 h"}, "run.replications": 5}
    scenario = simcluster.loads(
        OFFERS.split("policies")[0].replace(", events: [5 h]", ""), settings
    )
    assert "promise no date" in first_sheet(ResultView(simcluster.run(scenario))).headline.lower()


def test_the_advice_by_deadline_is_the_loss_that_makes_runs_late():
    # Overheads take 0.53 h of every run. An outage of 2 h strikes one run in 7, 0.3 h on average,
    # and only those runs are late, by about 1.5 h.
    scenario = simcluster.loads("""
        cluster: {nodes: 1}
        job: {work: 10 h, deadline: 11 h, overheads: {evaluation: 5%}}
        failures: {power: {scope: cluster, mtbf: 70 h, outage: 2 h}}
        checkpoint: {interval: 1 min}
        recovery: {restart: 0 s}
        run: {replications: 300}
    """)
    options = {"vary": {"cluster.gpu_hour_cost": [1, 2]}, **KERNEL}
    said = {
        by: advice(ResultView(simcluster.compare(scenario, by=by, **options)))
        for by in ("finish", "deadline")
    }
    assert said["finish"].startswith("Look at overheads first")
    assert said["deadline"].startswith("Look at outages first")


def test_the_advice_leaves_out_points_where_no_policy_is_eligible():
    # Only without the hour of detection does "cheap" cost 14, with 4 h of 14 h in restarts.
    view = offers({"sweep": {"recovery.detection": ["0 s", "1 h"]}}, require="cost<=14")
    assert advice(view).endswith("28.6% of wall time goes there with cheap, detection 0 s.")
    assert advice(offers(require="cost<=1")) == ""


def test_a_search_says_that_its_answer_misses_the_deadline():
    settings = {"recovery.restart": "4 h", "checkpoint.stall": "1 min"}
    scenario = simcluster.loads(OFFERS.split("policies")[0], settings)
    view = ResultView(simcluster.optimize(scenario, **KERNEL))
    assert sentences(view)[1].startswith("But that misses the deadline of 15 January at 13:00")


def test_a_ranking_by_cost_shows_no_signed_savings(capsys):
    print_summary(offers(by="cost").result, verbose=True)
    assert "money" not in capsys.readouterr().out


def test_validate_has_a_verdict_and_a_place_in_the_index(tmp_path):
    # Overheads halve the pace, which Daly's formula knows nothing of.
    (file := tmp_path / "slow.yaml").write_text(
        "{cluster: {nodes: 1}, job: {overheads: {evaluation: 50%}}, run: {horizon: 1 d}}"
    )
    assert cli("validate", file, "--out", tmp_path / "all/check").exit_code == 0
    headline = "The Young/Daly calculator overstates goodput by 50.0 points"
    assert verdict(read_findings(tmp_path / "all/check")).headline == headline
    assert f"<h1>{headline}</h1>" in (tmp_path / "all/check/report.html").read_text("utf-8")
    assert cli("run", file, "--out", tmp_path / "all/run").exit_code == 0
    assert cli("report", tmp_path / "all").exit_code == 0
    index = (tmp_path / "all/index.html").read_text("utf-8")
    assert headline in index and 'href="check/report.html"' in index


def test_each_command_of_each_release_has_its_own_title_and_figures():
    titles = {}
    for file in sorted((ROOT / "tests/store/formats").glob("*/*/summary.json")):
        result = simcluster.read(file.parent)
        sheet = first_sheet(ResultView(result))
        assert sheet.figures and sheet.headline and section(sheet, "What this rests on")
        titles.setdefault(sheet.title, set()).add(result.record.provenance.command.split()[0])
    assert all(len(commands) == 1 for commands in titles.values()) and len(titles) == 5


def test_a_goodput_that_is_asked_for_is_not_traded_for_cost():
    view = offers(by="goodput")
    assert first_sheet(view).headline.startswith("Choose “dear”")
    assert view.result.data["compare"]["rankings"][0]["recommended"] == "dear"


@pytest.mark.parametrize(
    ("deadline", "objective", "leader", "chosen"),
    [
        ("13 h", {"by": "cost"}, "cheap", "fair"),
        ("13 h", {}, "dear", "fair"),
        ("15 h", {}, "dear", "cheap"),
    ],
)
def test_every_view_that_names_another_leader_says_what_to_choose(
    deadline, objective, leader, chosen
):
    view = offers({"job.deadline": deadline}, **objective)
    (ranking,) = view.result.data["compare"]["rankings"]
    assert (ranking["best"], ranking["recommended"]) == (leader, chosen)
    assert view.contests[0].recommended == chosen
    assert re.search(f"choose [^“]*“{chosen}”.$", sentences(view)[1])
    assert re.fullmatch(f"{leader} .*; choose {chosen}", best_policy(view))
    marks = {row.policy: mark for row in view.rows if (mark := view.grid.mark(row))}
    assert marks == {leader: "leads", chosen: "recommended"}


def subtitle(plot):
    return " ".join(plot.subfigs[0].get_suptitle().split())


def test_a_sweeps_details_follow_the_recommended_policy_and_not_the_late_leader():
    # Half an hour of detection costs "fair" 0.5 × 3, and "cheap" only 0.5 × 1.
    swept = {"recovery.detection": ["0 s", "30 min"], "job.deadline": ["13 h", "13.5 h"]}
    view = offers({"sweep": swept}, by="cost")
    assert "moves cost of a run most: by 1.5 for policy “fair”." in " ".join(sentences(view))
    assert "policy “fair”" in subtitle(view.result.plot("heatmap"))
    assert "not always the one to choose" in subtitle(view.result.plot(metric="best_policy"))


def test_the_recommended_policy_is_shown_however_low_it_ranks():
    late = {"cluster.gpu_hour_cost": 1, "recovery.restart": "4 h"}
    settings = {f"policies.late{n}": late for n in range(16)} | {"run.traces": 0}
    view = offers(settings, by="cost")
    assert "fair" in [row.policy for row in view.featured(view.rows, 4)[0]]
    assert "fair" in [text.get_text() for text in view.result.plot("cost").legends[0].texts]


def test_a_late_leader_is_not_the_one_in_bold():
    view = offers(by="cost")
    table = of_findings(view)[1].blocks[0]
    assert [name.text for _, name, *_ in table.rows if name.tone] == ["fair"]


def test_the_timeline_is_of_the_recommended_policy():
    result = simcluster.compare(simcluster.loads(OFFERS), by="cost")
    assert subtitle(result.plot("timeline")).startswith("Replication 0, fair:")


def test_nothing_is_recommended_if_nothing_is_eligible_or_one_random_run_decides():
    assert offers(require="cost<=1").contests[0].recommended is None
    once = {"failures.more": {"scope": "node", "mtbf": "5 h"}, "run.replications": 1}
    assert offers(once).contests[0].recommended is None


def test_a_policy_that_costs_the_same_but_ends_later_does_not_share_the_promise():
    # 11 h at 14 and 14 h at 11.
    prices = {"dear": 14, "fair": 20, "cheap": 11}
    settings = {f"policies.{name}.cluster.gpu_hour_cost": each for name, each in prices.items()}
    view = offers(settings | {"job.deadline": "15 h"}, by="cost")
    assert view.contests[0].leaders == ["dear", "cheap"]
    assert first_sheet(view).headline.startswith("Choose “dear”, and promise")


def test_the_date_and_the_odds_of_several_jobs_are_those_of_all_together():
    scenario = simcluster.loads("""
        cluster: {nodes: 5}
        jobs: {a: &job {nodes: 1, work: 10 h, deadline: 14 h}, b: *job, c: *job, d: *job,
               endless: {nodes: 1}}
        failures: {node: {scope: node, mtbf: 8 h}}
        checkpoint: {interval: 1 h}
        recovery: {restart: 1 h}
        run: {replications: 200, horizon: 2 d}
    """)
    result = simcluster.run(scenario, **KERNEL)
    ends = result.replications.query("job != 'endless'").groupby("replication").wall_s.max() / 3600
    date, on_time, *_ = first_sheet(ResultView(result)).figures
    assert float(date.value.removesuffix(" h")) == pytest.approx(np.sort(ends)[179], abs=0.051)
    assert float(on_time.value[:-1]) == pytest.approx(100 * (ends <= 14).mean(), abs=0.51)


def words_of(sheet):
    blocks = [block for part in sheet.blocks for block in getattr(part, "blocks", ())]
    cells = [cell for block in blocks for cells in getattr(block, "rows", ()) for cell in cells]
    texts = [sheet.headline, *sheet.sentences, *blocks, *cells]
    return " ".join(each for each in texts if isinstance(each, str))


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        (
            "run",
            {"sweep": {"failures.node.mtbf": ["5 h", "50 h"]}},
            "between faults of each node at 50 h",
        ),
        ("run", {"uncertain": {"failures.node.mtbf": "1 h to 50 h"}}, "is the mean time between"),
        ("sensitivity", {}, "time to restart"),
    ],
)
def test_the_sheet_names_inputs_in_words(command, settings, words):
    text = OFFERS.split("policies")[0].replace("events: [5 h]", "mtbf: 5 h")
    more = {"recovery.restart": "1 h", "run.replications": 100, "other_stops": "none"}
    more["checkpoint.stall"] = "0 s"  # Or a note would name it as a key to give.
    result = getattr(simcluster, command)(simcluster.loads(text, settings | more), **KERNEL)
    said = words_of(first_sheet(ResultView(result)))
    assert words in said and not re.search(r"mtbf|[a-z]\.[a-z]", said)


@pytest.mark.parametrize(
    ("bound", "opening"),
    [
        ("cost<=1", "No number of nodes from 1 to "),
        ("cost<=1000", "Setting the number of nodes to "),
    ],
)
def test_a_searchs_sheet_has_its_key_and_its_requirement_in_words(bound, opening):
    scenario = simcluster.loads(OFFERS.split("policies")[0], {"cluster.gpu_hour_cost": 1})
    result = simcluster.optimize(scenario, key="cluster.nodes", require=bound, by="cost", **KERNEL)
    headline = first_sheet(ResultView(result)).headline
    assert headline.startswith(opening) and " a cost of at most 1" in headline


def test_keys_that_move_together_are_each_named_with_their_value():
    cases = [{"recovery.detection": f"{n} min", "job.deadline": f"{13 + n} h"} for n in range(1, 3)]
    (table,) = section(first_sheet(offers({"sweep": {"together": cases}})), "In other cases")
    assert table.rows[0][0] == "the time to detect a fault at 2 min and the deadline at 15 h"


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("jobs.big.recovery.restart.mean", "time to restart of job big"),
        ("jobs.big.work", "amount of work of job big"),
        ("failures.bad_link.recovery.detection", "time to detect a fault for bad link faults"),
        ("stragglers.hot.speed", "speed for hot slowdowns"),
        ("storage.read_bandwidth", "storage read bandwidth"),
    ],
)
def test_any_key_has_a_name_in_words(key, words):
    assert input_name(key) == words


def test_what_ifs_are_not_offered_as_a_choice():
    scenario = simcluster.loads("""
        cluster: {nodes: 1}
        run: {horizon: 1 d}
        policies: {calm: {}, busy: {job.overheads.evaluation: 10%}}
    """)
    ran, compared = (
        first_sheet(ResultView(each(scenario, **KERNEL)))
        for each in (simcluster.run, simcluster.compare)
    )
    assert (ran.headline, compared.headline) == ("“calm” does best", "Choose “calm”")
    assert "cost of setting one up is left out" in words_of(compared)


def test_a_price_that_both_pay_is_not_said_to_decide():
    said = words_of(first_sheet(offers({"policies.fair.cluster.gpu_hour_cost": 4}, by="cost")))
    assert "A GPU-hour costs 4.00." in said and "would be cheaper" not in said


def test_a_sweeps_sheet_states_the_requirement_and_where_nothing_meets_it():
    # With 40 h of detection even "cheap" costs 54.
    view = offers({"sweep": {"recovery.detection": ["0 s", "40 h"]}}, by="cost", require="cost<=50")
    said = words_of(first_sheet(view))
    assert "Eligible ones meet a cost of at most 50." in said
    assert "The first choice is “fair” in 1 case. No policy is eligible in 1 case." in said


def test_the_dates_with_other_stops_are_set_against_the_one_in_the_headline():
    view = offers(by="cost")
    odds = map(chance, view.result.data["other_stops"]["deadline_met"].values())
    caution = first_sheet(view).sentences[1]
    assert caution.startswith("The date to promise and the odds above allow only for the faults")
    dated = r"to \d+ January[ at\d:]* \({} on time\)"
    pattern = f"from 15 January at 12:00 {dated} if restarts are automatic, or {dated} if they wait"
    assert re.search(pattern.format(*odds), caution)


def test_dates_with_other_stops_for_another_case_name_it_and_start_from_its_own_date():
    # Every offer misses 10.5 h. Only "dear", at 11 h, meets 11.5 h.
    swept = {"job.deadline": "10.5 h", "sweep": {"job.deadline": ["10.5 h", "11.5 h"]}}
    caution = first_sheet(offers(swept, by="cost")).sentences[1]
    assert "in another case: “dear” with the deadline at 11.5 h. " in caution
    assert "its date to promise moves from 15 January at 11:00 to " in caution


def test_a_sweeps_point_is_named_in_a_plain_sentence():
    swept = {"recovery.detection": ["0 s", "1 min"], "failures.node.scope": ["node", "gpu"]}
    sheet = first_sheet(offers({"recovery.detection": "0 s", "sweep": swept}, by="cost"))
    assert sheet.sentences[-1] == (
        "This sheet is about one of 4 cases: the plan as it stands, with the time to detect a "
        "fault at 0 s and the scope for node faults set to node. "
        "The first choice is “fair” in every case."
    )


def test_a_choice_that_holds_everywhere_is_kept_apart_from_the_promise_at_one_point():
    sheet = first_sheet(offers({"sweep": {"job.deadline": ["13 h", "13.5 h"]}}, by="cost"))
    assert sheet.headline == (
        "Choose “fair” in every case; with the deadline at 13 h, "
        "promise to finish by 15 January at 12:00"
    )


def test_a_policy_that_ties_at_one_point_is_not_said_to_be_a_choice_in_every_case():
    twin = {"policies.twin": {"cluster.gpu_hour_cost": 3, "recovery.restart": "2 h"}}
    sheet = first_sheet(offers(twin | {"sweep": {"job.deadline": ["13 h", "13.5 h"]}}, by="cost"))
    assert sheet.headline.startswith("With the deadline at 13 h, choose “fair” or “twin”, and")


def test_a_cost_says_what_it_is_counted_in():
    priced = first_sheet(offers())
    assert priced.figures[2].note == "a run, in the currency of the GPU-hour price"
    assert "A GPU-hour costs 3.00. Every cost is in the same currency." in words_of(priced)
    text = OFFERS.split("policies")[0] + "sweep: {recovery.restart: [1 h, 2 h]}"
    free = first_sheet(ResultView(simcluster.run(simcluster.loads(text), **KERNEL)))
    assert free.figures[2].note == "GPU-hours a run"
    assert "Costs are in GPU-hours a run." in section(free, "In other cases")[1].text


@pytest.mark.parametrize(
    ("begins", "title", "cell"),
    [("2027-01-15", "date to promise", "15 January at 12:00"), (None, "time to promise", "12 h")],
)
def test_a_promise_is_called_a_date_only_if_the_run_has_a_calendar(begins, title, cell):
    table, *_ = section(first_sheet(offers({"run.begins": begins})), "The options")
    assert table.rows[0][table.headers.index(title)] == cell


@pytest.mark.parametrize(("more", "note"), [(3, []), (5, ["Only 6 of the 8 options fit here"])])
def test_the_table_has_every_option_or_says_how_many_it_leaves_out(more, note):
    slow = {"cluster.gpu_hour_cost": 3, "recovery.restart": "150 min"}
    sheet = first_sheet(offers({f"policies.slow{n}": slow for n in range(more)}))
    table, *notes = section(sheet, "The options")
    assert len(table.rows) == 6 and "dear" in [cells[0].text for cells in table.rows]
    assert [each.text.split(".")[0] for each in notes[1:]] == note


def test_a_requirement_alone_leaves_the_choice_to_cost():
    # "dear" has the highest goodput, and "cheap" ends after 14 h.
    for bound in ("deadline_met>=90%", "finish_time<=13h"):
        (contest,) = offers(require=bound).contests
        assert (contest.best, contest.recommended) == ("dear", "fair")
    assert offers(by="goodput", require="finish_time<=13h").contests[0].recommended == "dear"


def test_a_tie_for_first_place_goes_to_the_cheaper_policy():
    view = offers(by="deadline")
    assert view.contests[0].leaders == ["dear", "fair"]
    assert first_sheet(view).headline.startswith("Choose “fair”, and")
    assert best_policy(view) == "dear (by deadline, tied with 1); choose fair"


def test_a_sweep_of_intervals_chooses_by_cost_where_prices_differ():
    # At 2 h the fault loses 1 h. "fair" then ends at 13 h and "dear" has the best goodput.
    swept = {"job.deadline": "12.5 h", "sweep": {"checkpoint.interval": ["2 h", "1 h"]}}
    assert first_sheet(offers(swept)).headline.startswith(
        "Choose “fair” with the checkpoint interval at 1 h"
    )


def test_a_sweep_of_intervals_chooses_one_that_is_on_time():
    # Without a save, a fault in the last 5.3 h makes a run late, as over 11% are. One save leaves
    # 3.9 h to spare, so 3.1 h of the run are at risk, which makes about 8% late.
    scenario = simcluster.loads("""
        cluster: {nodes: 1}
        job: {work: 10 h, deadline: 14.7 h}
        failures: {node: {scope: node, mtbf: 40 h}}
        checkpoint: {stall: 50 min}
        recovery: {restart: 1 s}
        run: {replications: 4000}
        sweep: {checkpoint.interval: [10 h, 5 h]}
    """)
    view = ResultView(simcluster.run(scenario, **KERNEL))
    rare, often = view.rows
    assert rare.goodput.mean > often.goodput.mean and rare.deadline_met < 0.9 < often.deadline_met
    assert view.main_row == often


@pytest.mark.parametrize(
    "quicker",
    [
        {"job.phases.long.step_time": "10 s"},
        {"job.phases.long.work": "500 steps"},
        {"job.start": "0 s"},
    ],
)
def test_a_policy_that_ends_sooner_is_recommended_though_its_goodput_is_lower(quicker):
    phases = [{"name": "main", "work": "4000 steps", "step_time": "6 s"}]
    phases.append({"name": "long", "work": "1000 steps", "step_time": "20 s"})
    job = {"gpus": 8, "phases": phases, "start": "2 h"}
    settings = {key.replace("job.", "jobs.b."): value for key, value in quicker.items()}
    scenario = {
        "cluster": {"gpus": 16},
        "jobs": {"a": {"gpus": 8, "work": "1 h"}, "b": job},
        "checkpoint": {"interval": "1 h", "stall": "1 min"},
        "policies": {"slow": {"checkpoint.stall": "30 s"}, "quick": settings},
    }
    contest = simcluster.compare(scenario, **KERNEL).contests[0]
    assert (contest.best, contest.recommended) == ("slow", "quick")


def test_the_sheet_says_when_the_options_train_different_amounts():
    tokens = {"job.tokens_per_gpu_second": 100, "policies.fair.job.work": "5 h"}
    assert "different amounts of training" in words_of(first_sheet(offers(tokens)))
    assert "different amounts of training" not in words_of(first_sheet(offers()))


@pytest.mark.parametrize(
    ("given", "key", "values"),
    [
        ({"job.allocation.limit": "4 h"}, "job.allocation.queue", ["1.46 h", "2 h", "3 h"]),
        ({}, "recovery.reschedule", ["15 min", "1 h", "2 h"]),
        ({}, "job.allocation.limit", ["forever", "4 h", "6 h"]),
        ({}, "cluster.spare_nodes", ["unlimited", 1, 2]),
        ({}, "other_stops", ["none", "manual", "automatic"]),
    ],
)
def test_a_sweeps_sheet_is_about_the_default_of_a_key_that_the_file_leaves_out(given, key, values):
    view = ResultView(swept_plan(given | {"sweep": {key: values[::-1]}}))
    assert view.main_row.point[key] == values[0]
    assert "the plan as it stands" in words_of(first_sheet(view))


def test_a_sweep_of_a_key_with_no_default_does_not_claim_to_be_near_the_plan():
    view = ResultView(swept_plan({"sweep": {"cluster.gpu_hour_cost": [1, 2, 3]}}))
    assert "one of 3 cases: a case picked as an example, with" in words_of(first_sheet(view))


def swept_plan(settings):
    plain = {"policies": None, "run.replications": 20}
    return simcluster.run(simcluster.loads(OFFERS, plain | settings), **KERNEL)


@pytest.mark.parametrize(
    ("given", "key", "values", "own"),
    [
        ({"checkpoint.stall": "30 s"}, "job.checkpoint.stall", ["0 s", "9 s", "30 s"], "30 s"),
        ({"cluster.replace_time": "1 h"}, "cluster.spare_nodes", [0, 8, 64], 0),
        ({"cluster.nodes": 4}, "job.gpus", [1, 2, 4], 4),
        ({}, "job.allocation.limit", ["4 h", "1 d", "7 d"], "7 d"),
        ({}, "cluster.spare_nodes", [4, 16, 64], 64),
    ],
)
def test_a_sweeps_sheet_is_about_the_value_that_a_key_inherits_or_nears(given, key, values, own):
    assert ResultView(swept_plan(given | {"sweep": {key: values}})).main_row.point[key] == own


PACES = {
    "job": {"work": "3600 steps", "step_time": "10 s"},
    "checkpoint": {"interval": "100 steps", "stall": "50 s"},
    "run": {"replications": 64},
}


@pytest.mark.parametrize(
    ("gpus", "fast"),
    [("unknown", {"job.step_time": "5 s"}), (8, {"uncertain.job.step_time": "4 s to 6 s"})],
)
def test_twice_the_pace_is_recommended_without_a_size_or_as_a_range(gpus, fast):
    scenario = PACES | {"cluster": {"gpus": gpus}, "policies": {"slow": {}, "fast": fast}}
    view = ResultView(simcluster.compare(scenario, **KERNEL))
    assert (view.contests[0].best, view.contests[0].recommended) == ("slow", "fast")
    assert first_sheet(view).headline.startswith("Choose “fast”")


def test_no_policy_is_called_the_cheapest_if_only_some_have_a_price():
    view = offers({"policies.cheap": {"recovery.restart": "4 h", "cluster.gpu_hour_cost": None}})
    assert view.choice.cheapest == []
    for said in (words_of(first_sheet(view)), " ".join(sentences(view))):
        assert "Only some policies have a price" in said and "is the cheapest" not in said


def test_of_policies_that_cost_the_same_the_sooner_is_recommended():
    scenario = simcluster.loads(OFFERS, {"policies": None, "job.deadline": None, "failures": None})
    result = simcluster.compare(scenario, vary={"job.start": ["10 d", "0 s", "5 d"]}, **KERNEL)
    assert result.contests[0].recommended == "start 0 s"


def test_a_free_wait_in_the_queue_counts_in_the_recommendation():
    # Two waits of 1 h are not billed. Nine saves of 5 min are.
    policies = {"queue": {"job.allocation": {"limit": "4 h", "queue": "1 h"}}}
    policies["saves"] = {"checkpoint.stall": "5 min"}
    settings = {"policies": policies, "job.deadline": None, "failures": None}
    scenario = simcluster.loads(OFFERS, settings | {"cluster.billing": "held"})
    (contest,) = simcluster.compare(scenario, **KERNEL).contests
    assert (contest.best, contest.recommended) == ("saves", "queue")


def test_intervals_that_are_all_on_time_are_chosen_by_goodput():
    swept = {"job.deadline": "9 d", "sweep": {"checkpoint.interval": ["4 h", "1 h"]}}
    assert offers(swept, by="deadline").main_row.point == {"checkpoint.interval": "1 h"}


def test_sensitivity_retunes_a_poor_interval_though_no_run_is_on_time_either_way():
    # Daly's interval is 14 min. Even without faults the saves would miss the deadline.
    scenario = {
        "cluster": {"nodes": 1},
        "job": {"work": "10 d", "deadline": "10.1 d"},
        "failures": {"node": {"scope": "node", "mtbf": "3 h"}},
        "checkpoint": {"interval": "2 h", "stall": "30 s"},
        "recovery": {"restart": "6 min"},
        "run": {"replications": 50},
    }
    view = ResultView(simcluster.sensitivity(scenario, by="deadline", **KERNEL))
    assert view.findings.retuned.interval_s == pytest.approx(14 * 60, rel=0.3)
    restart = next(each for each in view.findings.gains if each.key == "recovery.restart")
    assert restart.gain.mean == pytest.approx(0.9 * 3 / 180, rel=0.15)  # 3 min in each 3 h
    assert first_sheet(view).headline == "Re-tune the checkpoint interval"


def test_twice_the_pace_is_recommended_beside_a_job_without_work():
    jobs = {"main": PACES["job"] | {"gpus": 8}, "filler": {"gpus": 8, "step_time": "10 s"}}
    scenario = PACES | {"cluster": {"gpus": 16}, "job": None, "jobs": jobs}
    scenario["run"] = {"horizon": "1 d"}
    result = simcluster.compare(scenario, vary={"jobs.main.step_time": ["10 s", "5 s"]}, **KERNEL)
    assert result.contests[0].recommended == "step_time 5 s"
    # 5 h of steps, and 35 saves.
    assert result.contests[0].choice.of("step_time 5 s").finish_s.mean == 5 * 3600 + 35 * 50
