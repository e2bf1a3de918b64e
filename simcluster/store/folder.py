"""Choosing a results folder, holding it during a run, and putting finished files in it."""

from __future__ import annotations

import itertools
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from filelock import Timeout

from simcluster.errors import InputError, Problem, Remark, argument
from simcluster.store import outputs
from simcluster.store.journal import keys_in
from simcluster.store.lock import lock
from simcluster.store.result import UNFINISHED, read_summary
from simcluster.store.schemas import TABLES
from simcluster.store.summary import Summary, strict_json
from simcluster.store.summary_csv import summary_csv

FILES = (*(f"{table}.parquet" for table in TABLES), "scenario.yaml", "summary.csv", "summary.json")
"""The files of a results folder, in the order of writing: summary.json marks it complete."""

_PLOTS = (
    "time",
    "timeline",
    "availability",
    "differences",
    "interval",
    "sweep",
    "heatmap",
    "finish",
    "spread",
    "optimum",
    "cost",
    "racks",
    "sensitivity",
)
"""The plots that the report may go on to write, each as KIND.png."""

_LONGEST_NAME = 60
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class NamedFolder:
    """A request for a folder in `parent` named after the scenario: NAME, or NAME-2 if taken."""

    parent: Path


class Writer(Protocol):
    """What a command that wants a folder must tell `choose`."""

    def loss(self, folder: Path) -> str | None:
        """Return a sentence on the earlier results that it would destroy here, or None."""

    def files(self, folder: Path) -> Mapping[str, str]:
        """Return the names of the files that it may write here, each with its author."""


@dataclass(frozen=True)
class Claim:
    """The results that a run is about to make. It may replace only results that are among them."""

    replications: Mapping[str, float]
    """The most replications that it will run, by the key of each variant's rows."""
    traces: int
    """How many replications it will trace."""
    command: str
    code: str
    """The digest of the simulating code."""

    def loss(self, folder: Path) -> str | None:
        """Return a sentence on the results that this run would destroy in a folder, or None."""
        try:
            with (folder / UNFINISHED / "journal").open("rb") as journal:
                if {key.partition("/")[0] for key in keys_in(journal)} - self.replications.keys():
                    return "it holds an unfinished run of another scenario, seed or version"
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            return f"it cannot be read ({error.strerror})"
        if not (earlier := earlier_summary(folder)):
            damage = _damage(folder)
            return damage and f"{damage}, so a run might overwrite what it cannot make again"
        if any(row.key not in self.replications for row in earlier.results):
            if earlier.provenance.code == self.code:
                return "it holds results of another scenario, policy or seed"
            return (
                f"its results come from another version of the simulator (simcluster "
                f"{earlier.provenance.simcluster}), so they can be read, checked and reported, "
                "but not extended"
            )
        if any(row.replications > self.replications[row.key] for row in earlier.results):
            return "it holds more replications than this run would make"
        if any(trace.replication >= self.traces for trace in earlier.traces):
            return "it holds traces that this run would not make"
        if (command := earlier.provenance.command) not in ("run", self.command):
            return f"it holds the findings of {command!r}, which this command would lose"
        return None

    @staticmethod
    def files(folder: Path) -> dict[str, str]:
        """Return the names of the files that any run may write in a folder, with their authors."""
        authors = dict.fromkeys(FILES, "run") | {"report.html": "report"}
        if not os.path.lexists(folder / "summary.json"):  # Later, the report skips such plots.
            authors |= {f"{plot}.png": "report" for plot in _PLOTS}
        with suppress(OSError):
            if (folder / ".lock").stat().st_size:  # Locking empties it.
                authors[".lock"] = "run"
        return authors


def folder_name(name: str) -> str:
    """Return a scenario's name as a folder name that is safe on every platform."""
    encoding = sys.getfilesystemencoding()
    name = name.encode(encoding, "replace").decode(encoding)
    safe = re.sub(r"[^\w.+=-]+", "-", name)[:_LONGEST_NAME].strip(".-") or "scenario"
    return f"_{safe}" if _WINDOWS_DEVICES.fullmatch(safe) else safe


def require_usable(out: str | Path | NamedFolder | None) -> None:
    """Raise `InputError` if a file of the user's is in the way of results in this folder.

    A search calls it before it starts, since it learns only at its end what it will store.
    """
    if isinstance(out, str | Path):
        folder = Path(out).expanduser()
        _refuse(folder, _users_file(folder, Claim.files(folder)))


def choose(out: str | Path | NamedFolder, name: str, writer: Writer) -> Path:
    """Return the folder to write in: `out`, or the first numbered one that would lose nothing.

    Raises:
        InputError: `out` is a path, and holds other results or a file of the user's.
    """
    if not isinstance(out, NamedFolder):
        folder = Path(out).expanduser()
        loss = None if outputs.is_forced() else writer.loss(folder)
        _refuse(folder, loss or _users_file(folder, writer.files(folder)))
        return folder
    first = out.parent / folder_name(name)
    # A run that can carry on in NAME-3 should do so even if NAME-2 has since been deleted.
    earlier = sorted(path for path in out.parent.glob(f"{first.name}-*") if _is_copy(path, first))
    numbered = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
    folders = itertools.chain([first] * os.path.lexists(first), earlier, [first], numbered)
    folder = next(f for f in folders if not (writer.loss(f) or _users_file(f, writer.files(f))))
    if folder != first and (damage := _damage(first)):
        warnings.warn(f"{first}: {damage}; using {folder}", Remark, stacklevel=1)
    return folder


@contextmanager
def holding(folder: Path, claim: Claim) -> Iterator[Path]:
    """Lock a results folder against other runs, and yield its subfolder for unfinished work."""
    if _UNDECODED.search(str(folder.absolute())):
        cause = "Parquet cannot be written here, since its path has bytes that are not valid text"
        raise InputError(Problem(cause, _elsewhere(), file=str(folder)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        release = lock(folder)
    except Timeout:
        hint = f"wait for it to end, or {_elsewhere()}"
        raise InputError(Problem("in use by another run", hint, file=str(folder))) from None
    except OSError as error:
        cause = f"results cannot be written here ({error.strerror or error})"
        raise InputError(Problem(cause, _elsewhere(), file=str(folder))) from None
    work = folder / UNFINISHED
    try:
        choose(folder, "", claim)  # Another run may have written here before we had the lock.
        if claim.loss(folder):  # The user forces this run to take their place.
            for path in (folder / "summary.json", work / "journal"):
                path.unlink(missing_ok=True)
        work.mkdir(exist_ok=True)
        yield work
    finally:
        with suppress(OSError):
            for name in FILES:
                (work / name).unlink(missing_ok=True)
            if not (work / "journal").stat().st_size:
                _remove(work)
        release()


def publish(work: Path, data: dict[str, Any], scenario_text: str, keep_journal: bool) -> None:
    """Write the summary and scenario into `work`, then move its files into the results folder."""
    (work / "scenario.yaml").write_text(scenario_text, encoding="utf-8")
    (work / "summary.csv").write_bytes(summary_csv(data))
    (work / "summary.json").write_text(strict_json(data) + "\n", encoding="utf-8")
    for name in FILES:
        # Without this, a power cut could leave empty files and no journal to make them from.
        with (work / name).open("rb+") as file:
            os.fsync(file.fileno())
    folder = work.parent
    outputs.require_replaceable((folder / name for name in FILES), "run")
    outputs.remove_own([folder / "report.html"], "report")
    for name in FILES:
        outputs.record(work / name, folder / name, "run")
        (work / name).replace(folder / name)
    texts = data["provenance"]["schedules"]
    schedules = {folder / "schedules" / f"{name}.py": text for name, text in texts.items()}
    outputs.write_files(schedules, "run", optional=schedules)
    if not keep_journal:
        _remove(work)


def _remove(work: Path) -> None:
    (work / "journal").unlink()
    with suppress(OSError):  # Whatever else is in it is not ours.
        work.rmdir()


def earlier_summary(folder: Path) -> Summary | None:
    """Return the summary of the results in a folder, or None if it has no readable ones."""
    try:
        return Summary.model_validate(read_summary(folder))
    except InputError:
        return None


def _elsewhere() -> str:
    return f"choose another folder with {argument('out')}"


def _is_copy(path: Path, first: Path) -> bool:
    """Return whether `path` is NAME-2, NAME-3 or so on for `first`, and holds results."""
    ours = os.path.lexists(path / UNFINISHED) or os.path.lexists(path / "summary.json")
    return ours and path.name.removeprefix(f"{first.name}-").isdecimal()


def _refuse(folder: Path, reason: str | None) -> None:
    """Raise `InputError` if there is a reason why this folder must not be written to."""
    if reason:
        forceable = os.path.isdir(folder) and not outputs.is_forced()  # noqa: PTH112 - never raises
        hint = f"{_elsewhere()}, or {outputs.force_hint() if forceable else 'move it away'}"
        raise InputError(Problem(reason, hint, file=str(folder)))


def _users_file(folder: Path, authors: Mapping[str, str]) -> str | None:
    """Return a sentence on the first of these files that its author may not replace, or None."""
    if os.path.lexists(folder) and not folder.is_dir():
        return "this is not a folder"
    reasons = ((name, outputs.why_kept(folder / name, by)) for name, by in authors.items())
    return next((f"its {name} {why}" for name, why in reasons if why), None)


def _damage(folder: Path) -> str | None:
    """Return why a folder's summary.json is unusable, or None if it is fine or absent."""
    if os.path.lexists(folder / "summary.json"):
        try:
            read_summary(folder)
        except InputError as error:
            return error.problems[0].cause
    return None
