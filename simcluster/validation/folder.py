"""Chooses, writes and reads the folder that `simcluster validate` leaves its findings in."""

import csv
import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simcluster.errors import InputError, Problem, argument
from simcluster.store import outputs
from simcluster.store.folder import NamedFolder, choose
from simcluster.store.result import UNFINISHED
from simcluster.store.summary import strict_json
from simcluster.validation.checks import Check
from simcluster.validation.evidence import Evidence
from simcluster.validation.waterfall import Waterfalls

FINDINGS = "validation.json"
_OURS = (FINDINGS, "checks.csv", "agreement.png", "departures.png", "first_order.png")


@dataclass(frozen=True)
class _Validation:
    """The findings that `validate` is about to write, as a `store.folder.Writer`."""

    provenance: Mapping[str, Any]

    def loss(self, folder: Path) -> str | None:
        with suppress(InputError):
            if read_findings(folder).provenance != self.provenance:
                return "it holds findings for another scenario, seed, size or version of simcluster"
        return None

    @staticmethod
    def files(folder: Path) -> dict[str, str]:
        waterfalls = sorted(plot.name for plot in folder.glob("waterfall*.png"))
        return dict.fromkeys([*_OURS, *waterfalls], "validate")


def choose_folder(
    out: str | Path | NamedFolder | None, name: str, provenance: Mapping[str, Any]
) -> Path | None:
    """Return `out` or, under it, the first of NAME, NAME-2 and so on that would lose nothing."""
    if out is None:
        return None
    out = choose(out, name, _Validation(provenance))
    nearest = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        hint = f"choose another folder with {argument('out')}"
        raise InputError(Problem("results cannot be written here", hint, file=str(out)))
    return out


def write_folder(folder: Path, found: Evidence | Waterfalls, plots: Mapping[str, bytes]) -> None:
    """Write validation.json, the plots and checks.csv, and delete those of earlier findings."""
    choose_folder(folder, "", found.provenance)  # Another command may have got there first.
    files = {FINDINGS: (strict_json(found.model_dump()) + "\n").encode(), **plots}
    if isinstance(found, Evidence):
        files["checks.csv"] = checks_csv(found.checks)
    outputs.write_files({folder / name: file for name, file in files.items()}, "validate")
    stale = _Validation.files(folder).keys() - files
    outputs.remove_own((folder / name for name in stale), "validate")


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
