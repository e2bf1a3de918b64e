"""`Result`: stored results that can also rank and draw themselves."""

from functools import cached_property
from typing import Any

from simcluster.decide.contests import contests
from simcluster.decide.findings import Contest
from simcluster.report.page import notebook_html
from simcluster.report.plots.kinds import plot
from simcluster.store.result import StoredResult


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
