"""All that is needed to read the folders of earlier releases, and to refresh their pages."""

import re
from pathlib import Path
from typing import Any

_PAGE = re.compile(
    rb'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    rb'<meta name="generator" content="simcluster">\n.*?<title>(.*?)</title>.*</html>\s*',
    re.DOTALL,
)
_PLOT = re.compile(
    rb"\x89PNG\r\n\x1a\n....IHDR\0\0\x05\x46....\x08\x03.{11}PLTE.{7,776}pHYs(\0\0\x17\x12){2}"
    rb".{9}IDAT.*IEND....",
    re.DOTALL,
)
"""1,350 pixels wide, in a palette, at 150 dpi, and with no other chunk, such as `Software`."""


def is_old_output(path: Path, author: str) -> bool:
    """Return whether this is a page or plot that the command `author` wrote in release 0.1.

    That release kept no record of its files, so they are known by their form.
    """
    if author not in ("report", "validate", "fit", "measure"):
        return False
    if path.suffix == ".png":
        return bool(_PLOT.fullmatch(path.read_bytes()))
    if path.suffix != ".html" or not (page := _PAGE.fullmatch(path.read_bytes())):
        return False
    if path.name.endswith("index.html"):
        return page[1] == "Results · simcluster".encode()
    beside = ("summary.json", "validation.json", "steps.png")
    return any(path.with_name(name).exists() for name in beside)


def add_objective(data: dict[str, Any]) -> None:
    """Give a summary its `objective`, which release 0.1 kept only inside a command's findings."""
    rankings = data.get("compare", {}).get("rankings") or [data.get("optimize", {})]
    if choice := rankings[0].get("choice"):
        data.setdefault("objective", {"by": choice["by"], "require": choice["require"]})
