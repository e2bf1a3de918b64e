"""Turns blocks into HTML that needs no network."""

from functools import cache
from typing import Any

import jinja2

from simcluster.files import without_folders
from simcluster.ledger import BUCKETS
from simcluster.report import answer, metrics, sweep, tables
from simcluster.report.blocks import Block
from simcluster.report.text import clean
from simcluster.report.view import ResultView
from simcluster.store.result import StoredResult
from simcluster.version import VERSION


def render(template: str, **values: Any) -> str:
    """Fill in one of the files in `templates/`, with all text escaped."""
    return _environment().get_template(template).render(**values)


def notebook(result: StoredResult) -> str:
    """The answer and the tables that say most about a result."""
    view = ResultView(result, wide=True)
    blocks: list[Block]
    if view.axes:
        blocks = [*sweep.findings(view, most=6), *sweep.few_rows(view, most=12)]
    elif len(view.rows) > 1:
        blocks = tables.results(view, *view.thinned(view.rows, 30))
    elif view.training:
        blocks = [tables.ledger(view, view.training)]
    else:
        blocks = [metrics.table(view, view.serving, metrics.of_serving)]
    return render("notebook.html", view=view, opening=answer.sentences(view), blocks=blocks)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals["buckets"] = BUCKETS
    environment.globals["version"] = VERSION
    environment.filters["clean"] = lambda text: without_folders(clean(text))
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
