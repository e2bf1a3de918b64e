"""`check` for any folder that simcluster writes: of results, of `validate`, or of such folders."""

import os
from pathlib import Path

from simcluster.errors import InputError
from simcluster.store.check import ResultsCheck, check_results, shortened
from simcluster.store.result import read
from simcluster.validation.findings_check import findings_problems
from simcluster.validation.folder import FINDINGS, holds_results, read_findings, written_folders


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
    problems = [*found.problems, *shortened(findings_problems(findings, folder))]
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
