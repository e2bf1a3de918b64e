"""Turn blocks into HTML that needs no network."""

from functools import cache
from typing import Any

import jinja2

from simcluster.files import without_folders
from simcluster.ledger import BUCKETS
from simcluster.report.text import clean
from simcluster.version import VERSION


def render(template: str, **values: Any) -> str:
    """Fill in one of the files in `templates/`, with all text escaped."""
    return _environment().get_template(template).render(**values)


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
