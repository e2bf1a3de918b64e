"""`check` for any folder that simcluster writes: of results, of `validate`, or of such folders."""

import csv
import math
import os
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from simcluster.errors import InputError
from simcluster.store.check import ResultsCheck, check_results, shortened
from simcluster.store.file_checks import csv_rows
from simcluster.store.result import read
from simcluster.validation.evidence import Evidence
from simcluster.validation.folder import (
    FINDINGS,
    checks_csv,
    holds_results,
    read_findings,
    written_folders,
)
from simcluster.validation.waterfall import Waterfalls


def check_folder(folder: Path) -> ResultsCheck:
    """Check a results folder, a validation folder, or each one inside a folder.

    Raise `InputError` if it is none of those.
    """
    inner = written_folders(folder)
    if inner != [folder]:
        return _together(folder, {each.name: _check_or_error(each) for each in inner})
    if not os.path.lexists(folder / FINDINGS):
        return check_results(read(folder, damaged=True))
    findings = read_findings(folder)
    found = _verdict(getattr(findings, "name", "validate"), [])
    if holds_results(folder):
        found = check_results(read(folder, damaged=True))
    problems = [*found.problems, *shortened(_findings_problems(findings, folder))]
    return found.model_copy(
        update={"agrees": not problems, "problems": problems, "validation": True}
    )


def _check_or_error(folder: Path) -> ResultsCheck:
    try:
        return check_folder(folder)
    except InputError as error:
        return _verdict(folder.name, [problem.cause for problem in error.problems])


def _together(folder: Path, checks: dict[str, ResultsCheck]) -> ResultsCheck:
    problems = [f"{name}: {each}" for name, check in checks.items() for each in check.problems]
    traces = sum(check.traces for check in checks.values())
    found = _verdict(folder.resolve().name, problems)
    return found.model_copy(update={"traces": traces, "folders": checks})


def _verdict(name: str, problems: list[str]) -> ResultsCheck:
    return ResultsCheck(name=name, agrees=not problems, problems=problems, results=[], traces=0)


def _findings_problems(found: Evidence | Waterfalls, folder: Path) -> Iterator[str]:
    """Yield a sentence for each inconsistency in validation.json and checks.csv."""
    if isinstance(found, Evidence):
        yield from _evidence_problems(found, folder)
        verdicts: list[bool | None] = [check.agrees for check in found.checks]
    else:
        yield from _waterfall_problems(found)
        verdicts = [job.agrees for job in found.results]
    if found.agrees != (False not in verdicts):
        yield f"{FINDINGS} has a verdict that does not follow from those of its parts"


def _evidence_problems(found: Evidence, folder: Path) -> Iterator[str]:
    for check in found.checks:
        if not (check.agrees and abs(check.simulated - check.expected) <= check.tolerance):
            yield (
                f"{check.name}: {FINDINGS} has {check.simulated:.6g} where {check.expected:.6g}"
                f" ± {check.tolerance:.2g} is expected, and says that it"
                f" {'agrees' if check.agrees else 'disagrees'}"
            )
    try:
        if csv_rows((folder / "checks.csv").read_bytes()) != csv_rows(checks_csv(found.checks)):
            yield f"checks.csv does not hold the checks of {FINDINGS}"
    except (OSError, csv.Error):
        yield "checks.csv is missing, or cannot be read"


def _waterfall_problems(found: Waterfalls) -> Iterator[str]:
    for job in found.results:
        place = ", ".join(filter(None, [job.job, job.policy]))
        sums = list(accumulate((step.change for step in job.waterfall), initial=job.calculator))
        stated = [job.calculator, *(step.goodput for step in job.waterfall)]
        pairs = [*zip(sums, stated, strict=True), (sums[-1], job.simulated.mean)]
        pairs.append((job.error, job.calculator - job.simulated.mean))
        if not all(math.isclose(*pair, abs_tol=1e-9) for pair in pairs):
            yield f"{place}: the waterfall in {FINDINGS} does not add up"
        if job.agrees is False:
            yield f"{place}: the simulator disagreed with the exact formula"
