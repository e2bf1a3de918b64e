"""Pick the sentences and sections for a result of `compare`, `optimize` or `sensitivity`."""

from collections.abc import Iterator

from simcluster.decide import search_findings as findings
from simcluster.decide.findings import Comparison
from simcluster.report import compare, optimize, sensitivity
from simcluster.report.blocks import Section
from simcluster.report.view import ResultView


def search_answer(view: ResultView) -> Iterator[str]:
    """Yield the sentences that open the summary of `optimize` or `sensitivity`."""
    match found := view.findings:
        case findings.BestInterval():
            yield from optimize.interval_answer(found)
        case findings.BestValue():
            yield from optimize.value_answer(found)
        case findings.BestSpares():
            yield from optimize.spares_answer(found)
        case findings.TargetValue():
            yield from optimize.target_answer(view, found)
        case findings.Sensitivity():
            yield from sensitivity.answer(found)


def sections(view: ResultView) -> list[Section]:
    """Return the tables and the plot of a result's findings. A plain run has none."""
    match found := view.findings:
        case None:
            return []
        case Comparison():
            return compare.sections(view, found)
        case findings.Sensitivity():
            return sensitivity.sections(view, found)
        case _:
            return optimize.sections(view, found)
