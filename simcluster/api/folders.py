"""`simcluster.read` and `simcluster.check`, which need no simulator."""

from pathlib import Path
from typing import Any

from simcluster.results import Result
from simcluster.store import result as store
from simcluster.store.check import check_results
from simcluster.validation.folder_check import check_folder


def read(folder: str | Path) -> Result:
    """Open a results folder."""
    return Result.of(store.read(folder))


def check(results: str | Path | Result) -> dict[str, Any]:
    """Recompute a folder's or a result's figures, and return what `simcluster check --json` prints.

    `agrees` says whether all is well, and `problems` lists what is not.
    """
    if isinstance(results, store.StoredResult):
        return check_results(results).model_dump(exclude_unset=True)
    return check_folder(Path(results).expanduser()).model_dump(exclude_unset=True)
