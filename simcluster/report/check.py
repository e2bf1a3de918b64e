"""What `simcluster check` prints: the recomputed rows, and whether the folder agrees with them."""

from collections.abc import Iterator

from simcluster.report.blocks import Block, Cell, Listing, Table, Text, quiet
from simcluster.report.text import counted, percent
from simcluster.store.check import CheckedRow, ResultsCheck

_MOST_ROWS = 40
_VERDICTS = {True: "agrees", False: "DISAGREES", None: "none"}


def check_blocks(found: ResultsCheck) -> Iterator[Block]:
    """Yield the tables and sentences that `simcluster check` prints, ending with its verdict."""
    if found.results:
        yield from _rows(found.results)
    if found.folders:
        verdicts = [[name, _VERDICTS[each.agrees]] for name, each in found.folders.items()]
        yield from (Table(["folder", "verdict"], verdicts), "")
    if not found.agrees:
        yield Text("The check fails:", "bad")
        yield Listing("\n".join(f"  {problem}" for problem in found.problems))
        return
    yield Text("The check passes.", "good")
    checks = [found, *found.folders.values()]
    if any(each.results for each in checks):
        yield "The files are as the run wrote them, and give the figures of summary.json."
    if any(each.validation for each in checks):
        yield "The figures of validation.json add up, and agree with the formulas."
    notes = dict.fromkeys(note for each in checks for note in each.notes)
    yield from (quiet(f"Note: {note}.") for note in notes)
    if found.traces:
        yield (
            f"Checked {counted(found.traces, 'trace')}: the spans have no gaps or overlaps, "
            "and add up to the same times as the results."
        )


def _rows(rows: list[CheckedRow]) -> Iterator[Block]:
    shown, several_jobs = rows[:_MOST_ROWS], len({row.job for row in rows}) > 1
    training = rows[0].closed_form is not None
    figures = ["goodput", "young", "daly", "exact", "verdict"] if training else ["availability"]
    cells = [_cells(row, several_jobs) for row in shown]
    yield Table(["", "replications", *figures], cells, right=range(1, 6))
    if len(rows) > len(shown):
        yield f"… and {len(rows) - len(shown):,} more rows, all checked."
    reasons = dict.fromkeys(row.closed_form.reason for row in shown if row.closed_form)
    yield from (
        quiet(f"Not compared with the exact formula: {reason}.") for reason in reasons if reason
    )
    yield ""


def _cells(row: CheckedRow, several_jobs: bool) -> list[Cell]:
    labels = [*row.point.values(), row.policy, row.job if several_jobs else None]
    label = ", ".join(str(label) for label in labels if label is not None)
    cells: list[Cell] = [label or row.job, f"{row.replications:,}"]
    estimate = row.goodput or row.availability
    mean = estimate.mean if estimate else None
    if (closed := row.closed_form) is None:
        return [*cells, percent(mean, 5)]
    shares = (mean, closed.young, closed.daly, closed.exact)
    return [*cells, *(percent(share, 3) for share in shares), _VERDICTS[closed.agrees]]
