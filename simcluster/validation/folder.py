"""The folder of a validation: chosen and written without overwriting anything else, and read."""

import csv
import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from simcluster.errors import InputError, Problem, argument
from simcluster.files import write_whole
from simcluster.store.folder import NamedFolder, folder_name, numbered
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
    """`out` or, under it, the first of NAME, NAME-2 and so on in which nothing would be lost."""
    if out is None:
        return None
    if isinstance(out, NamedFolder):
        folders = numbered(out.parent / folder_name(name))
        out = next(folder for folder in folders if not _objection(folder, provenance))
    out = Path(out).expanduser()
    if objection := _objection(out, provenance):
        raise InputError(Problem(objection, f"{_hint()}, or move this one away", file=str(out)))
    nearest = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(Problem("results cannot be written here", _hint(), file=str(out)))
    return out


def write_folder(folder: Path, findings: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Write validation.json and then the other files, which its provenance lets a rerun replace."""
    if objection := _objection(folder, findings["provenance"]):
        raise InputError(Problem(objection, _hint(), file=str(folder)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"results cannot be written here ({error.strerror})"
        raise InputError(Problem(cause, _hint(), file=str(folder))) from None
    write_whole(folder / FINDINGS, strict_json(findings) + "\n")
    for name, content in files.items():
        write_whole(folder / name, content)


def checks_csv(checks: list[Check]) -> bytes:
    """The contents of checks.csv."""
    table = io.StringIO()
    writer = csv.DictWriter(table, list(Check.model_fields))
    writer.writeheader()
    writer.writerows(check.model_dump() for check in checks)
    return table.getvalue().encode("utf-8-sig")


def read_findings(folder: Path) -> Evidence | Waterfalls:
    """A folder's validation.json. Raises `InputError` if it cannot be used."""
    try:
        data = json.loads((folder / FINDINGS).read_bytes())
        return (Evidence if "checks" in data else Waterfalls).model_validate(data)
    except OSError as error:
        cause = f"its {FINDINGS} cannot be read ({error.strerror})"
    except (ValueError, TypeError, RecursionError):
        cause = f"its {FINDINGS} is damaged, or is not simcluster's"
    raise InputError(Problem(cause, "validate again, into another folder", file=str(folder)))


def holds_results(folder: Path) -> bool:
    """Whether a run, finished or not, has written to the folder."""
    return any(os.path.lexists(folder / name) for name in ("summary.json", UNFINISHED))


def written_folders(folder: Path) -> list[Path]:
    """The finished runs and validations directly in a folder. Itself, if it is one or has none."""
    if holds_results(folder) or os.path.lexists(folder / FINDINGS):
        return [folder]
    with suppress(OSError):  # Reading it says what is wrong.
        files = [*folder.glob("*/summary.json"), *folder.glob(f"*/{FINDINGS}")]
        return sorted({file.parent for file in files}) or [folder]
    return [folder]


def _hint() -> str:
    return f"choose another folder with {argument('out')}"


def _objection(folder: Path, provenance: Mapping[str, Any]) -> str | None:
    """Why findings of this provenance may not be written here, or None if they may."""
    if os.path.lexists(folder) and not folder.is_dir():
        return "this is a file, and results need a folder"
    present = [name for name in _OURS if os.path.lexists(folder / name)]
    present += [plot.name for plot in folder.glob("waterfall*.png")]
    if not present:
        return None
    try:
        earlier = json.loads((folder / FINDINGS).read_bytes())["provenance"]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return f"its {present[0]} would be overwritten, and is not a part of readable findings"
    if earlier != provenance:
        return "it holds findings for another scenario, seed, size or version of simcluster"
    return None
