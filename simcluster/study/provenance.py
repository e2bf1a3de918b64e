"""The key of a variant's rows, and the record of what results were made with.

A key covers what decides the rows: the scenario's values, its logs, the seed and what the
simulating code does. Rows with equal keys are equal, so a later run may add to them.
"""

import ast
import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

from simcluster.compiled import cache_folder
from simcluster.errors import RunError
from simcluster.files import write_whole
from simcluster.scenario.derived.plugins import with_code
from simcluster.scenario.model import Replay, Run, Scenario
from simcluster.store.summary import FORMAT, Provenance
from simcluster.version import VERSION

command_line = ContextVar[str | None]("command_line", default=None)
"""The command that the user typed to start the current study, or None in Python."""

_PACKAGE = Path(__file__).parents[1]
SIMULATING_CODE = (
    "analytic/delays.py",
    "analytic/features.py",
    "analytic/job_*.py",
    "engines/**/*.py",
    "scenario/derived/*.py",
    "scenario/model/*.py",
    "scenario/parsing/drawing.py",
    "serving/**/*.py",
    "structs.py",
    "study/chunks.py",
    "study/replicate.py",
    "timeline/**/*.py",
)
"""The source files whose code can change a result row. A test checks the list."""

_LIBRARIES = ("numba", "numpy", "pyarrow", "scipy", "simpy")


@cache
def code_digest(package: Path = _PACKAGE) -> str:
    """Return a hash of the simulating code that ignores comments, layout and error messages."""
    paths = {path for pattern in SIMULATING_CODE for path in package.glob(pattern)}
    sources = [path.read_bytes() for path in sorted(paths, key=Path.as_posix)]
    # Parsing takes a fifth of a short run, so the answer is kept beside the machine code.
    folder, name = cache_folder("study"), f"digest-{_hash(sources)}"
    with suppress(OSError):
        if folder and (known := (folder / name).read_text(encoding="ascii")):
            return known
    digest = _hash(_behaviour([ast.parse(source) for source in sources]))[:16]
    with suppress(RunError):
        if folder:
            write_whole(folder / name, digest)
    return digest


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _behaviour(node: object) -> object:
    """Return a syntax tree as plain lists, without the empty fields that vary between Pythons."""
    if isinstance(node, list):
        return [_behaviour(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.Raise):
        return "raise"
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _behaviour(value)) for name, value in ast.iter_fields(node))
    return [type(node).__name__, *(each for each in fields if each[1] not in (None, []))]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def key_of(scenario: Scenario) -> str:
    """Return the hash that identifies a scenario's rows, whatever its name or replication count."""
    run = Run(scenario.run.horizon, seed=scenario.run.seed, begins=scenario.clock)
    unnamed = replace(with_code(scenario), name="", description=None, run=run)
    # The repr has every setting, floats exactly, and a digest of each log's contents.
    return _hash((code_digest(), unnamed))[:24]


def replays(scenarios: Iterable[Scenario]) -> dict[str, Replay]:
    """Return the sources that replay a fault log, by name. A repeated name gets a number."""
    found: dict[str, Replay] = {}
    for scenario in scenarios:
        for source in scenario.sources:
            name, arrivals = source.name, source.arrivals
            if isinstance(arrivals, Replay) and all(arrivals.log != r.log for r in found.values()):
                found[f"{name} ({len(found) + 1})" if name in found else name] = arrivals
    return found


def provenance(scenarios: Iterable[Scenario], command: str) -> Provenance:
    """Return the versions, code hash and log hashes to record with these scenarios' results."""
    scenarios = list(scenarios)
    codes = (job.checkpoint.schedule.code for each in scenarios for job in with_code(each).jobs)
    return Provenance(
        format=FORMAT,
        simcluster=VERSION,
        code=code_digest(),
        python=platform.python_version(),
        libraries={name: metadata.version(name) for name in _LIBRARIES},
        logs={name: replay.log.digest for name, replay in replays(scenarios).items()},
        schedules={code.name: code.text for code in codes if code},
        command=command,
        command_line=command_line.get(),
    )
