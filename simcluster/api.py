"""Every public function. `import simcluster` gives them all.

Wherever a scenario is wanted, a built-in name, a path, a dict or a `Scenario` serves. `compare`,
`optimize` and `sensitivity` take `replications`, `seed`, `out`, `engine`, `workers`, `executor` and
`progress` as `run` does, and put their findings in `Result.data`, under their own names.

The simulator is imported inside the functions that need it, so that the others start quickly.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simcluster import report
from simcluster.calculator.answers import calculate
from simcluster.calculator.inputs import option_problems
from simcluster.calculator.parameters import PARAMETERS, Value
from simcluster.decide.contests import Contest as Contest
from simcluster.errors import InputError, Problem, argument
from simcluster.logs import LogOptions
from simcluster.results import Fit, Measurement, Result
from simcluster.scenario.derived.plugins import Seen as Seen
from simcluster.scenario.derived.plugins import schedule as schedule
from simcluster.scenario.model import Scenario as Scenario
from simcluster.scenario.parsing.loading import ScenarioLike, as_scenario, with_run
from simcluster.scenario.parsing.loading import Settings as Settings
from simcluster.scenario.parsing.loading import load as load
from simcluster.scenario.parsing.loading import loads as loads
from simcluster.scenario.parsing.loading import override as override
from simcluster.store import result as store
from simcluster.store.folder import NamedFolder
from simcluster.study.execution import Engine, Execution, Progress

if TYPE_CHECKING:
    from simcluster.validation.evidence import Evidence
    from simcluster.validation.waterfall import Waterfalls


def run(
    scenario: ScenarioLike,
    *,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    engine: Engine = Execution.engine,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> Result:
    """Simulate every policy of a scenario at every point of its sweep.

    Args:
        scenario: A built-in name, a path, a dict, or a `Scenario` from `load`.
        replications: Overrides `run.replications`. With `run.precision`, it is the most to run.
        seed: Overrides `run.seed`.
        out: A results folder to write, or to carry on in. Without one, nothing is written.
        engine: `auto` is the kernel, checked against SimPy on the traced replications.
            `kernel` makes no traces, and `simpy` uses SimPy throughout.
        workers: How many threads; one a core by default. With an executor, how many tasks
            it can run at once.
        executor: A `concurrent.futures.Executor` or a Dask client to run on. It is left open.
        progress: Called now and then with a label, the replications done and their total.

    Raises:
        InputError: The scenario is past a limit, or `out` is in use or holds other results.
        RunError: A worker or the disk failed. With `out`, the same call carries on.
    """
    from simcluster.study import runner

    execution, scenario = Execution(engine, workers, executor, progress), as_scenario(scenario)
    return _reported(
        runner.run(scenario, replications=replications, seed=seed, out=out, execution=execution)
    )


def compare(
    scenario: ScenarioLike,
    *,
    vary: Mapping[str, Sequence[object]] | None = None,
    by: str | None = None,
    require: str | Iterable[str] | None = None,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    engine: Engine = Execution.engine,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> Result:
    """Rank policies on the same faults: those of `vary`, else the scenario's, else a stock set.

    Args:
        vary: Keys with the values to try, as in `{"checkpoint.interval": ["20 min", "1 h"]}`.
            Several keys cross. The first combination is the baseline.
        by: What to rank by: `goodput`, `cost`, `finish` or `deadline`.
        require: What a policy must meet to be chosen, as in `"deadline_met>=90%"`, or a list.
    """
    from simcluster.decide.candidates import Request
    from simcluster.decide.compare import compare
    from simcluster.decide.goal import Goal

    request = Request(replications, out, Execution(engine, workers, executor, progress))
    goal = Goal.read(by, require, "goodput")
    return _reported(compare(with_run(scenario, replications, seed), vary, goal, request))


def optimize(
    scenario: ScenarioLike,
    *,
    key: str | None = None,
    target: float | str | None = None,
    by: str | None = None,
    require: str | Iterable[str] | None = None,
    policy: str | None = None,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    engine: Engine = Execution.engine,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> Result:
    """Find the best checkpoint interval, or the value of a key that just reaches a target.

    The final figures come from replications that the search did not see.

    Args:
        key: A key that holds a number. With nothing else, only `cluster.spare_nodes` or
            `cluster.spare_racks`: it gets the count with the best goodput over all GPUs paid for.
        target: The goodput or availability to reach, such as 0.95 or "95%".
        by, require: As for `compare`. The key gets the best value that meets the requirements,
            or with requirements alone, the cheapest.
        policy: Which of the scenario's policies to start from, if not the first.
    """
    from simcluster.decide.candidates import Request
    from simcluster.decide.goal import Goal
    from simcluster.decide.optimize import optimize

    request = Request(replications, out, Execution(engine, workers, executor, progress))
    goal = Goal.read(by, require, "cost" if key else "goodput")
    scenario = with_run(scenario, replications, seed)
    return _reported(optimize(scenario, key, target, goal, policy, request))


def sensitivity(
    scenario: ScenarioLike,
    *,
    policy: str | None = None,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    engine: Engine = Execution.engine,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> Result:
    """Improve each lever of the scenario twofold in turn, re-tune, and rank the gains.

    Args:
        policy: Which of the scenario's policies to start from, if not the first.
    """
    from simcluster.decide.candidates import Request
    from simcluster.decide.sensitivity import sensitivity

    request = Request(replications, out, Execution(engine, workers, executor, progress))
    return _reported(sensitivity(with_run(scenario, replications, seed), policy, request))


def _reported(result: store.StoredResult) -> Result:
    if result.folder is not None:
        report.write_report(result, result.folder)
    return Result.of(result)


def read(folder: str | Path) -> Result:
    """Open a results folder."""
    return Result.of(store.read(folder))


def check(results: str | Path | Result) -> dict[str, Any]:
    """Recompute a folder's or a result's figures, and return what `simcluster check --json` prints.

    `agrees` says whether all is well, and `problems` lists what is not.
    """
    from simcluster.validation.folder_check import check_folder
    from simcluster.validation.results_check import check_results

    if isinstance(results, store.StoredResult):
        return check_results(results).model_dump(exclude_unset=True)
    return check_folder(Path(results).expanduser()).model_dump(exclude_unset=True)


def fit_log(
    path: str | os.PathLike[str],
    nodes: int | str,
    *,
    base: ScenarioLike | None = None,
    goodput: bool = True,
    whole_log: bool = False,
    since: object = None,
    until: object = None,
    merge: float | str = LogOptions.merge,
    time: str | None = None,
    node: str | None = None,
    end: str | None = None,
    downtime: str | None = None,
    cause: str | None = None,
    rows: str | None = None,
    where: Mapping[str, object] | None = None,
    states: str | Iterable[str] = LogOptions.states,
    timezone: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
) -> Fit:
    """Fit a model of faults to a log, and make a scenario for the time that comes next.

    The arguments that are not listed here are the flags of `simcluster fit` with the same names.

    Args:
        path: The log, in any format that `simcluster fit` reads.
        nodes: The size of the fleet, nodes that never failed included.
        base: A name, a path, a dict or a `Scenario` that supplies what a log does not hold, such
            as the cost of a checkpoint.
        goodput: Whether to simulate the log and the model, and compare their goodputs.
        whole_log: Make the scenario the model of the log's own window, and not a forecast.
        since: When the log begins, as `--from`.
        until: When it ends, as `--to`.
        merge: Count faults this close, on any nodes, as one: seconds, or a duration.
    """
    from simcluster.fit.pipeline import fit_file, merge_window

    options = LogOptions(
        time=time,
        node=node,
        end=end,
        downtime=downtime,
        cause=cause,
        rows=rows,
        where=_conditions(where),
        states=tuple(part for each in _texts(states) for part in each.split(",") if part.strip()),
        timezone=timezone,
        date_order=date_order,
        time_unit=time_unit,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
        merge=merge_window(merge),
    )
    return Fit(*fit_file(Path(path), nodes, options, base, goodput=goodput, whole_log=whole_log))


def measure(
    *logs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    total_steps: int | str | None = None,
    backtest: bool | None = None,
    since: object = None,
    until: object = None,
    pattern: str | None = None,
    step: str | None = None,
    time: str | None = None,
    where: Mapping[str, object] | None = None,
    save_every: int | str | None = None,
    min_stop: float | str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
) -> Measurement:
    """Measure a real run's goodput from its own log, make a scenario of it, and forecast the rest.

    The arguments that are not listed here are the flags of `simcluster measure` with those names.

    Args:
        logs: The files or folders of one run, or lists of them, in any order.
        total_steps: The run's last step. The scenario is then the rest of the run, and
            `data["forecast"]` says when it ends.
        backtest: Whether to predict the log's second half from its first. By default, that is
            done with `total_steps`.
        since: When the run began, as `--from`.
        until: When to stop measuring, as `--to`.
        min_stop: The shortest unexplained gap that is a stop: seconds, or a duration.
    """
    from simcluster.measuring import arguments
    from simcluster.measuring.pipeline import measure_logs
    from simcluster.measuring.training_log import MeasureOptions

    reading = LogOptions(
        time=time,
        where=_conditions(where),
        timezone=timezone,
        date_order=date_order,
        time_unit=time_unit,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
    )
    every, shortest = arguments.steps(save_every, "save_every"), arguments.min_stop(min_stop)
    options = MeasureOptions(reading, step, pattern, every, shortest)
    total = arguments.steps(total_steps, "total_steps")
    tested = total is not None if backtest is None else backtest
    return Measurement(*measure_logs(arguments.paths(logs), options, total, tested))


def _conditions(where: Mapping[str, object] | None) -> tuple[tuple[str, str], ...]:
    return tuple((name, v) for name, values in (where or {}).items() for v in _texts(values))


def _texts(values: object) -> list[str]:
    """One value or several, as a list of strings."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return [str(value) for value in values]
    return [str(values)]


def validate(
    scenario: ScenarioLike | None = None,
    *,
    policy: str | None = None,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    engine: Engine = Execution.engine,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Compare the calculator with the simulator, and return what `--json` prints.

    `engine`, `workers`, `executor` and `progress` are as for `run`.

    Args:
        scenario: A name, a path, a dict or a `Scenario`, whose gap from the calculator is to be
            explained. Without one, the simulator is checked against every closed form.
        policy: One of its policies; by default all. A sweep is taken at its first point.
        replications: Overrides the scenario's or, without one, 200.
        seed: Overrides the scenario's, or 0.
        out: A folder for the findings and their plots. Without one, nothing is written.
    """
    execution = Execution(engine, workers, executor, progress)
    return run_validation(scenario, policy, replications, seed, out, execution)[0].model_dump()


def run_validation(
    scenario: ScenarioLike | None,
    policy: str | None,
    replications: int | None,
    seed: int | None,
    out: str | Path | NamedFolder | None,
    execution: Execution,
) -> tuple["Evidence | Waterfalls", Path | None]:
    """`validate` for the command line: the typed findings, and the folder that they went to."""
    from simcluster.report.evidence import write_evidence
    from simcluster.report.waterfall import with_advice, write_waterfalls
    from simcluster.validation import evidence, waterfall
    from simcluster.validation.folder import choose_folder

    if scenario is None:
        if policy is not None:
            cause = "it picks one of a scenario's policies, and no scenario is given"
            raise InputError(Problem(cause, "give one, or leave this out", argument("policy")))
        size = evidence.REPLICATIONS if replications is None else replications, seed or 0
        folder = choose_folder(out, "validate", evidence.evidence_provenance(*size))
        gathered = evidence.gather_evidence(*size, execution)
        if folder:
            write_evidence(gathered, folder)
        return gathered, folder
    scenario = with_run(scenario, replications, seed)
    chosen = waterfall.first_point(scenario, policy)
    folder = choose_folder(out, f"validate-{scenario.name}", waterfall.waterfall_provenance(chosen))
    found = with_advice(waterfall.explain(chosen, execution))
    if folder:
        write_waterfalls(found, folder)
    return found, folder


def calc(
    tab: str | None = None,
    *,
    example: str | None = None,
    simulate: bool = False,
    claimed: str | float | None = None,
    plot: str | Path | None = None,
    mode: str | None = None,
    gpus: Value | None = None,
    mtbf: Value | None = None,
    fails: Value | None = None,
    days: Value | None = None,
    on: Value | None = None,
    job: Value | None = None,
    M: Value | None = None,
    delta: Value | None = None,
    R: Value | None = None,
    tau: Value | None = None,
    p: Value | None = None,
    bpp: Value | None = None,
    bw: Value | None = None,
    ngpu: Value | None = None,
    d2h: Value | None = None,
    every: Value | None = None,
    pod: Value | None = None,
    rep: Value | None = None,
    conc: Value | None = None,
    need: Value | None = None,
    mttr: Value | None = None,
    ctx: Value | None = None,
    kvt: Value | None = None,
    fab: Value | None = None,
    pfr: Value | None = None,
    lag: Value | None = None,
    **other_case: Value,
) -> dict[str, Any]:
    """Answer from the closed forms, and return what `simcluster calc --json` prints.

    A parameter that is left out takes its default, and the answer lists it. A bare number is in
    the unit below, and text may carry its own: `delta="2 min"`.

    - `mtbf`: `gpus` and `mtbf` (h), or `fails`, `days` and `on`; `job` (days); `mode`.
    - `interval`: `M` (h), `delta` (s), `R` (s), `tau` (min).
    - `size`: `p` (billions), `bpp`, `bw` and `d2h` (GB/s), `ngpu`, `every` (min).
    - `serve`: `pod`, `rep`, `conc`, `need`, `mtbf` (h), `mttr` (min), `ctx`, `kvt` (MB), `fab`
      (GB/s), `pfr` (tokens/s), `lag` (ms).

    Args:
        tab: `mtbf`, `interval`, `size` or `serve`, or a link to the web calculator.
        example: A preset to start from.
        simulate: Also simulate these inputs, and add the figures as `simulated`.
        claimed: Another tool's goodput, such as "90%", to check. It adds `simulated` and `claimed`.
        plot: A PNG, SVG or PDF file for the chart of the `mtbf` or `interval` tab.
        other_case: A parameter in another case, such as `m` for `M`. Any other name is an error.

    Raises:
        InputError: A parameter is unknown, out of range or of another tab.
    """
    given = {name: v for name, v in locals().items() if name in PARAMETERS and v is not None}
    answer, chart = calculate(tab, example, given | other_case), Path(plot) if plot else None
    if problems := option_problems(answer.inputs.tab, chart, claimed):
        raise InputError(*problems)
    simulation = claim = None
    if simulate or claimed is not None:
        from simcluster.calculator import simulation as simulator

        simulation = simulator.simulate(answer)
        claim = None if claimed is None else simulator.check_claim(answer, claimed, simulation)
    if chart:
        from simcluster.report.plots.calculator import save_chart

        save_chart(answer, chart)
    return answer.as_dict(simulated=simulation, claimed=claim)
