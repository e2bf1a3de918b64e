"""Adapts to a compute node, whose terminal may lack Unicode and whose home may be read-only."""

import io
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from simcluster.errors import Remark


def tolerate_narrow_encoding() -> None:
    """Make standard output print `?` for a character that it cannot encode."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def remarks_as_notes() -> Iterator[None]:
    """Print each `Remark` once, as a note and not as a Python warning."""
    usual, seen = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if category is not Remark:
            usual(message, category, *rest, **named)
        elif str(message) not in seen:
            from simcluster.report.console import note

            seen.add(str(message))
            note(message)

    with warnings.catch_warnings(action="always", category=Remark):
        warnings.showwarning = show
        yield


def relocate_font_cache() -> None:
    """Give Matplotlib a lasting temporary folder if home is read-only.

    Without one it complains, and lists the fonts anew in every run.
    """
    if os.environ.get("MPLCONFIGDIR") or sys.platform == "win32":
        return
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path.home() raises without a home
    usual = (
        os.environ.get("XDG_CONFIG_HOME") or home / ".config",
        os.environ.get("XDG_CACHE_HOME") or home / ".cache",
    )
    if all(_can_write(Path(folder, "matplotlib")) for folder in usual):
        return
    with suppress(OSError):
        ours = Path(tempfile.gettempdir(), f"simcluster-{os.getuid()}")
        ours.mkdir(mode=0o700, exist_ok=True)
        if ours.stat().st_uid == os.getuid():
            os.environ["MPLCONFIGDIR"] = str(ours / "matplotlib")


def _can_write(folder: Path) -> bool:
    """Return whether a folder is writable, or could be created."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK)
