"""Pick the sentences and sections for a result of `compare`, `optimize` or `sensitivity`."""

from collections.abc import Iterator

from simcluster.decide.findings import Comparison
from simcluster.decide.search_findings import Optimum, Sensitivity
from simcluster.report import compare, optimize, sensitivity
from simcluster.report.blocks import Section
from simcluster.report.view import ResultView


def search_answer(view: ResultView) -> Iterator[str]:
    """Yield the sentences that open the summary of `optimize` or `sensitivity`."""
    if isinstance(found := view.findings, Sensitivity):
        yield from sensitivity.answer(found)
    elif isinstance(found, Optimum):
        yield from optimize.answer(view, found)


def sections(view: ResultView) -> list[Section]:
    """Return the tables and the plot of a result's findings. A plain run has none."""
    match found := view.findings:
        case None:
            return []
        case Comparison():
            return compare.sections(view, found)
        case Sensitivity():
            return sensitivity.sections(view, found)
        case _:
            return optimize.sections(view, found)
