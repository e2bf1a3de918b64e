"""The results of one scenario, in memory or in a folder."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simcluster.errors import InputError, Problem, argument
from simcluster.store import outputs
from simcluster.store.old_folders import upgrade_summary, upgrade_table
from simcluster.store.parquet import slices
from simcluster.store.schemas import TABLES
from simcluster.store.summary import FORMAT, Summary, strict_json
from simcluster.store.summary_csv import flat_rows, summary_csv

UNFINISHED = ".unfinished"
"""The folder, inside a results folder, that a run works in."""


@dataclass(eq=False, repr=False)
class StoredResult:
    """The summary and the tables of one study. Each table is loaded when it is first used."""

    data: dict[str, Any]
    """The contents of summary.json."""
    scenario_text: str
    """The contents of scenario.yaml."""
    sources: Mapping[str, Path | pa.Buffer]
    """The Parquet file or buffer of each table."""
    folder: Path | None = None
    reused: int = 0
    """How many replications the run found in its folder, and so did not compute."""

    @cached_property
    def record(self) -> Summary:
        """The contents of summary.json as typed records, without the findings of commands."""
        return Summary.model_validate(self.data)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A DataFrame with a row for each sweep point, policy and job, like summary.csv."""
        table = pd.DataFrame(flat_rows(self.data))
        # NaN, and not None, even if no row has one: as a setting, None would remove the key.
        return table.astype({name: float for name in table if name.endswith("interval_s")})

    @cached_property
    def replications(self) -> pd.DataFrame:
        """A DataFrame with a row for each replication and job: its time by bucket, and counts."""
        return self.table("replications").to_pandas(split_blocks=True, self_destruct=True)

    @cached_property
    def trace(self) -> pd.DataFrame:
        """A DataFrame with a row for each span of time in a traced replication."""
        return self.table("trace").to_pandas()

    @cached_property
    def events(self) -> pd.DataFrame:
        """A DataFrame with a row for each event in a traced replication."""
        return self.table("events").to_pandas()

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Return `replications`, `trace` or `events` as an Arrow table, or some columns of it."""
        with self._reading(name) as source, pq.ParquetFile(source) as file:
            return upgrade_table(file.read(columns), name, self.data["kind"], columns)

    def pieces(self, name: str, columns: list[str], sizes: Iterable[int]) -> Iterator[pa.Table]:
        """Yield some columns of a table in consecutive parts, with `sizes` rows each."""
        with self._reading(name) as source:
            yield from slices(source, sizes, columns)

    def add_findings(self, name: str, findings: Any) -> None:
        """Store JSON data under a top-level name of summary.json, in the folder too."""
        self.amend({name: findings})

    def amend(self, fields: Mapping[str, Any]) -> None:
        """Add or replace several top-level fields of summary.json at once."""
        self.data.update(fields)
        vars(self).pop("record", None)
        if self.folder is not None:
            files: dict[Path, str | bytes] = {}
            files[self.folder / "summary.json"] = strict_json(self.data) + "\n"
            if "results" in fields:
                outputs.require_replaceable([self.folder / "summary.csv"], "run")
                files[self.folder / "summary.csv"] = summary_csv(self.data)
            with outputs.forcing():  # `data` holds all that summary.json did.
                outputs.write_files(files, "run")

    def __repr__(self) -> str:
        rows = len(self.data["results"])
        place = f", in {self.folder}" if self.folder else ""
        return f"<Result of {self.data['name']!r}: {rows} row{'s' * (rows != 1)}{place}>"

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path | pa.Buffer]:
        source = self.sources[name]
        try:
            yield source
        except (OSError, pa.ArrowException) as error:
            hint = f"run the scenario again, with {argument('force', python='True')}"
            raise InputError(Problem(f"cannot be read ({error})", hint, file=str(source))) from None


def read(folder: str | Path, damaged: bool = False) -> StoredResult:
    """Open a results folder. With `damaged`, treat an unreadable scenario.yaml as empty."""
    folder = Path(folder).expanduser()
    data = read_summary(folder)
    try:
        scenario_text = (folder / "scenario.yaml").read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        if not damaged:
            why = f"its scenario.yaml cannot be read ({error.strerror})"
            raise _not_results(folder, why) from None
        scenario_text = ""
    tables = {name: folder.absolute() / f"{name}.parquet" for name in TABLES}
    return StoredResult(data, scenario_text, tables, folder)


def read_summary(folder: Path) -> dict[str, Any]:
    """Return a folder's summary.json in today's format. Raise `InputError` if it is unusable."""
    try:
        data = json.loads((folder / "summary.json").read_bytes())
        if (version := data["provenance"]["format"]) > FORMAT:
            cause = f"it has format {version}, and this simcluster reads up to {FORMAT}"
            raise InputError(Problem(cause, "upgrade simcluster", file=str(folder)))
        upgrade_summary(data)
        Summary.model_validate(data)
    except FileNotFoundError:
        why = "it has no summary.json" if folder.is_dir() else "there is no such folder"
        raise _not_results(folder, why) from None
    except NotADirectoryError:
        raise _not_results(folder, "it is a file") from None
    except OSError as error:
        cause = f"its summary.json cannot be read ({error.strerror})"
        raise InputError(Problem(cause, file=str(folder))) from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise _not_results(folder, "its summary.json is damaged, or is not simcluster's") from None
    return data


def _not_results(folder: Path, why: str) -> InputError:
    hint = "give a folder that `simcluster run` wrote, such as results/NAME"
    if (folder / UNFINISHED).is_dir():
        hint = "its run has not finished: the same command resumes it"
    elif inner := next(folder.glob("*/summary.json"), None):
        hint = f"give one of the folders in it, such as {inner.parent}"
    return InputError(Problem(why, hint, "not a results folder", str(folder)))
