"""`Result`: stored results that can also rank and draw themselves."""

from functools import cached_property
from typing import Any

from simcluster.decide.contests import Contest, plain_contests
from simcluster.report.page import notebook_html
from simcluster.report.plots.kinds import plot
from simcluster.store.result import StoredResult


class Result(StoredResult):
    """What `run` returns and `read` reads. Each table is loaded when it is first used."""

    @classmethod
    def of(cls, stored: StoredResult) -> "Result":
        return cls(stored.data, stored.scenario_text, stored.sources, stored.folder, stored.reused)

    @cached_property
    def contests(self) -> list[Contest]:
        """The ranking of the policies at each point, for all jobs together and for each."""
        return plain_contests(self)

    def plot(self, *args: Any, **options: Any) -> Any:
        """A Matplotlib figure of these results: see `simcluster.report.plot`."""
        return plot(self, *args, **options)

    def _repr_html_(self) -> str:
        return notebook_html(self)
