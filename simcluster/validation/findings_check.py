"""`simcluster check` for a folder that `validate` wrote: do its verdicts fit its figures?"""

import csv
import math
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from simcluster.store.file_checks import csv_rows
from simcluster.validation.evidence import Evidence
from simcluster.validation.folder import FINDINGS, checks_csv
from simcluster.validation.waterfall import Waterfalls


def findings_problems(found: Evidence | Waterfalls, folder: Path) -> Iterator[str]:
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
