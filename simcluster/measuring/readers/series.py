"""Choose, among the metrics of a log, the one that is written with each training step."""

import re
from collections.abc import Iterable, Mapping

from simcluster.measuring.readers.formats import COLUMNS

_UNIT = r"(\s*\(.*\)|[_ ](s|ms|us|ns|utc|seconds))?"
_ANY_USUAL = {r: re.compile(f"(?i)(?:{'|'.join(each)}){_UNIT}") for r, each in COLUMNS.items()}
_OTHER_AXIS = re.compile(r"(?i)\bvs\b|(\b|_)(val|valid|validation|eval|test|system)(\b|_)|epoch")
_SAMPLES_AXIS = re.compile(r"(?i)/samples/|\bvs (samples|tokens)")
_SPARSEST = 0.05


def is_training_loss(name: str) -> bool:
    """Return whether a metric's name is that of a training loss whose x axis is the step."""
    return "loss" in name.casefold() and not _OTHER_AXIS.search(name)


def is_evaluation(name: str) -> bool:
    """Return whether a metric or a folder is named like the result of an evaluation."""
    return bool(re.search(r"(?i)(\b|_)(val|valid|validation|eval)(\b|_)", name))


def counts_samples(name: str) -> bool:
    """Return whether a metric's axis counts samples and not steps, as DeepSpeed's do."""
    return bool(_SAMPLES_AXIS.search(name))


def columns_for(role: str, names: Iterable[str]) -> list[str]:
    """Return the columns or metrics that have the most telling name for a role in `COLUMNS`."""
    names = list(names)
    for usual in COLUMNS[role]:
        if found := [n for n in names if re.fullmatch(f"(?i)(?:{usual}){_UNIT}", n.strip()[:200])]:
            return found
    return []


def is_named_for(role: str, names: Iterable[str]) -> bool:
    """Return whether any of these columns has a usual name for a role in `COLUMNS`."""
    return any(_ANY_USUAL[role].fullmatch(name.strip()[:200]) for name in names)


def training_series(counts: Mapping[str, int]) -> str:
    """Return the training loss's name, unless it is rare, or else the commonest metric's."""
    most = max(counts.values())

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        often = counts[name] >= _SPARSEST * most
        usual = often and not counts_samples(name), not _OTHER_AXIS.search(name)
        return often and is_training_loss(name), *usual, counts[name]

    return max(sorted(counts), key=rank)
