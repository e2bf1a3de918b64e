"""`Result`, and the functions `read` and `check` that open a results folder."""

from functools import cached_property
from pathlib import Path
from typing import Any

from simcluster.decide.contests import contests
from simcluster.decide.findings import Contest
from simcluster.report.page import notebook_html
from simcluster.report.plots.kinds import plot
from simcluster.store import result as store
from simcluster.store.check import check_results
from simcluster.store.result import StoredResult
from simcluster.validation.folder_check import check_folder


class Result(StoredResult):
    """The results of a study, from `run` or `read`. Each table is loaded on first use."""

    @classmethod
    def of(cls, stored: StoredResult) -> "Result":
        return cls(stored.data, stored.scenario_text, stored.sources, stored.folder, stored.reused)

    @cached_property
    def contests(self) -> list[Contest]:
        """The policies' ranking at each sweep point, for all jobs together and for each job."""
        return contests(self)

    def plot(self, *args: Any, **options: Any) -> Any:
        """Return a Matplotlib figure of these results. See `simcluster.report.plot`."""
        return plot(self, *args, **options)

    def _repr_html_(self) -> str:
        return notebook_html(self)


def read(folder: str | Path) -> Result:
    """Open a results folder."""
    return Result.of(store.read(folder))


def check(results: str | Path | Result) -> dict[str, Any]:
    """Recompute a folder's or a result's figures, and return what `simcluster check --json` prints.

    `agrees` says whether all is well, and `problems` lists what is not.
    """
    if isinstance(results, StoredResult):
        return check_results(results).model_dump(exclude_unset=True)
    return check_folder(Path(results).expanduser()).model_dump(exclude_unset=True)
