"""`simcluster.validate`: compare the closed forms with the simulator."""

from pathlib import Path
from typing import Any

from simcluster.errors import InputError, Problem, argument
from simcluster.report.validation_page import validation_plots
from simcluster.report.waterfall import with_advice
from simcluster.scenario.parsing.loading import ScenarioLike, with_run
from simcluster.store.folder import NamedFolder
from simcluster.store.outputs import forcing
from simcluster.study.execution import Engine, Execution, Progress
from simcluster.validation import evidence, waterfall
from simcluster.validation.evidence import Evidence
from simcluster.validation.folder import choose_folder, write_folder
from simcluster.validation.waterfall import Waterfalls


def validate(
    scenario: ScenarioLike | None = None,
    *,
    policy: str | None = None,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    engine: Engine = Execution.engine,
    workers: int | None = None,
    executor: Any = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Compare the calculator with the simulator, and return what `--json` prints.

    Args:
        scenario: A name, a path, a dict or a `Scenario`, whose gap from the calculator is to be
            explained. A sweep is taken at its first point. Without one, the simulator is checked
            against every closed form, by default on 200 replications from seed 0.
        policy: One of its policies; by default all.
        out: A folder for the findings and their plots. Without one, nothing is written.
        replications, seed, force, engine, workers, executor, progress: As for `run`.
    """
    execution = Execution(engine, workers, executor, progress)
    with forcing(force):
        return run_validation(scenario, policy, replications, seed, out, execution)[0].model_dump()


def run_validation(
    scenario: ScenarioLike | None,
    policy: str | None,
    replications: int | None,
    seed: int | None,
    out: str | Path | NamedFolder | None,
    execution: Execution,
) -> tuple[Evidence | Waterfalls, Path | None]:
    """Run `validate`, and return its typed findings and the folder that they were written to."""
    found: Evidence | Waterfalls
    if scenario is None:
        if policy is not None:
            cause = "it picks one of a scenario's policies, and no scenario is given"
            raise InputError(Problem(cause, "give one, or leave this out", argument("policy")))
        size = evidence.REPLICATIONS if replications is None else replications, seed or 0
        folder = choose_folder(out, "validate", evidence.evidence_provenance(*size))
        found = evidence.gather_evidence(*size, execution)
    else:
        chosen = waterfall.first_point(with_run(scenario, replications, seed), policy)
        provenance = waterfall.waterfall_provenance(chosen)
        folder = choose_folder(out, f"validate-{provenance['name']}", provenance)
        found = with_advice(waterfall.explain(chosen, execution))
    if folder:
        write_folder(folder, found, validation_plots(found))
    return found, folder
