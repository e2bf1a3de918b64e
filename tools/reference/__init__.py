"""The parts of docs/reference/ that are made from the code: `python -m tools.reference`."""

from pathlib import Path

from tools.reference import api, buckets, commands, keys

_FOLDER = Path(__file__).parents[2] / "docs/reference"
_MARK = "<!-- What follows is generated: python -m tools.reference -->"

PAGES = {
    _FOLDER / "metrics.md": buckets.sections,
    _FOLDER / "scenario.md": keys.sections,
    _FOLDER / "commands.md": commands.sections,
    _FOLDER / "python.md": api.sections,
}


def refreshed(page: Path) -> str:
    """Return a reference page's text, with everything after its mark generated afresh."""
    by_hand = page.read_text(encoding="utf-8").partition(_MARK)[0]
    return "\n\n".join([by_hand + _MARK, *PAGES[page]()]) + "\n"
