"""Everything that is printed or drawn, made from stored results alone.

Tables and sentences are built as `blocks`, which `console` prints and `html` puts on a page.
"""

from importlib import import_module

_PUBLIC = {
    "perfetto_trace": "perfetto",
    "plot": "plots.kinds",
    "write_index": "index_page",
    "write_report": "page",
}
"""The functions that the manual shows here, each with its module."""


def __getattr__(name: str) -> object:
    """Import a public function on first use, so that printing does not wait for Matplotlib."""
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
