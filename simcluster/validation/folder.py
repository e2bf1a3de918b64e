"""Chooses, writes and reads the folder that `simcluster validate` leaves its findings in."""

import csv
import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from simcluster.errors import InputError, Problem, argument
from simcluster.store import outputs
from simcluster.store.folder import (
    NamedFolder,
    first_users_file,
    folder_name,
    folder_taken,
    numbered,
)
from simcluster.store.result import UNFINISHED
from simcluster.store.summary import strict_json
from simcluster.validation.checks import Check
from simcluster.validation.evidence import Evidence
from simcluster.validation.waterfall import Waterfalls

FINDINGS = "validation.json"
_OURS = (FINDINGS, "checks.csv", "agreement.png", "departures.png", "first_order.png")


def choose_folder(
    out: str | Path | NamedFolder | None, name: str, provenance: Mapping[str, Any]
) -> Path | None:
    """Return `out` or, under it, the first of NAME, NAME-2 and so on that would lose nothing."""
    if out is None:
        return None
    if isinstance(out, NamedFolder):
        folders = numbered(out.parent / folder_name(name))
        out = next(f for f in folders if not (_other_findings(f, provenance) or _users_file(f)))
    out, hint = Path(out).expanduser(), f"choose another folder with {argument('out')}"
    other = None if outputs.is_forced() else _other_findings(out, provenance)
    if reason := other or _users_file(out):
        raise folder_taken(out, reason)
    nearest = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(Problem("results cannot be written here", hint, file=str(out)))
    return out


def write_folder(folder: Path, found: Evidence | Waterfalls, plots: Mapping[str, bytes]) -> None:
    """Write validation.json, the plots and checks.csv, and delete those of earlier findings."""
    choose_folder(folder, "", found.provenance)  # Another command may have got there first.
    files = {FINDINGS: (strict_json(found.model_dump()) + "\n").encode(), **plots}
    if isinstance(found, Evidence):
        files["checks.csv"] = checks_csv(found.checks)
    outputs.write_files({folder / name: file for name, file in files.items()}, "validate")
    outputs.remove_own((folder / name for name in _names(folder) if name not in files), "validate")


def checks_csv(checks: list[Check]) -> bytes:
    """Return the bytes of checks.csv, with a row for each check."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(Check.model_fields))
    writer.writeheader()
    writer.writerows(check.model_dump() for check in checks)
    return table.getvalue().encode("utf-8-sig")


def read_findings(folder: Path) -> Evidence | Waterfalls:
    """Return a folder's validation.json. Raise `InputError` if it cannot be used."""
    try:
        data = json.loads((folder / FINDINGS).read_bytes())
        return (Evidence if "checks" in data else Waterfalls).model_validate(data)
    except OSError as error:
        cause = f"its {FINDINGS} cannot be read ({error.strerror})"
    except (ValueError, TypeError, RecursionError):
        cause = f"its {FINDINGS} is damaged, or is not simcluster's"
    raise InputError(Problem(cause, "validate again, into another folder", file=str(folder)))


def holds_results(folder: Path) -> bool:
    """Return whether a run, finished or not, has written to the folder."""
    return any(os.path.lexists(folder / name) for name in ("summary.json", UNFINISHED))


def written_folders(folder: Path) -> list[Path]:
    """Return the results and validation folders directly inside a folder, or else itself."""
    if holds_results(folder) or os.path.lexists(folder / FINDINGS):
        return [folder]
    with suppress(OSError):  # Reading it says what is wrong.
        files = [*folder.glob("*/summary.json"), *folder.glob(f"*/{FINDINGS}")]
        return sorted({file.parent for file in files}) or [folder]
    return [folder]


def _names(folder: Path) -> list[str]:
    """Return the names of the files that a validation in this folder may write."""
    return [*_OURS, *sorted(plot.name for plot in folder.glob("waterfall*.png"))]


def _users_file(folder: Path) -> str | None:
    return first_users_file(folder, dict.fromkeys(_names(folder), "validate"))


def _other_findings(folder: Path, provenance: Mapping[str, Any]) -> str | None:
    """Return a sentence if the folder holds findings that these would not make again."""
    with suppress(InputError):
        if read_findings(folder).provenance != provenance:
            return "it holds findings for another scenario, seed, size or version of simcluster"
    return None
