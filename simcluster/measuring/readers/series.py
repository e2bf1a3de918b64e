"""Choose, among the metrics of a log, the one that is written with each training step."""

import re
from collections.abc import Mapping

_OTHER_AXIS = re.compile(r"(?i)\bvs\b|(\b|_)(val|valid|validation|eval|test|system)(\b|_)|epoch")
_SPARSEST = 0.05
BATCH_SIZE = re.compile(r"(?i)(^|[/.])(global[-_ ]?)?batch[-_ ]?size$")


def is_training_loss(name: str) -> bool:
    """Return whether a metric is named like the loss of training, against its steps."""
    return "loss" in name.casefold() and not _OTHER_AXIS.search(name)


def training_series(counts: Mapping[str, int]) -> str:
    """Return the training loss's name, unless it is rare, or else the commonest metric's."""
    most = max(counts.values())

    def rank(name: str) -> tuple[bool, bool, int]:
        often = counts[name] >= _SPARSEST * most
        return often and is_training_loss(name), not _OTHER_AXIS.search(name), counts[name]

    return max(sorted(counts), key=rank)
