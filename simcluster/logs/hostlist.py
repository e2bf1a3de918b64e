"""Count and expand Slurm's lists of nodes, such as `gpu[01-04,07],rack[1-2]_n[0-3]`."""

import itertools
import math
import re

MOST_NODES = 200_000
_LONGEST = 1_000_000
_HOST = re.compile(r"(?:[^,\[\]]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")

_Piece = str | list[tuple[range, int]]
"""Plain text, or a bracket's ranges, each with the width that its numbers are padded to."""


def count(hostlist: str) -> int | None:
    """Return how many nodes a list names. None if it is malformed or absurdly long."""
    total = sum(map(_size, _parse(hostlist)))
    return total if 0 < total <= MOST_NODES else None


def expand(hostlist: str) -> list[str]:
    """Return the names of a list that `count` accepts, in order."""
    return [
        "".join(parts)
        for host in _parse(hostlist)
        for parts in itertools.product(*map(_spellings, host))
    ]


def _size(host: list[_Piece]) -> int:
    brackets = (piece for piece in host if not isinstance(piece, str))
    return math.prod(sum(len(numbers) for numbers, _ in ranges) for ranges in brackets)


def _parse(hostlist: str) -> list[list[_Piece]]:
    hosts = _HOST.findall(hostlist) if len(hostlist) <= _LONGEST else []
    if ",".join(hosts) != hostlist:
        return []
    parsed: list[list[_Piece]] = []
    for host in hosts:
        parsed.append([])
        for place, text in enumerate(re.split(r"[\[\]]", host.strip())):
            piece = _ranges(text) if place % 2 else text
            if piece is None:
                return []
            parsed[-1].append(piece)
    return parsed


def _ranges(text: str) -> list[tuple[range, int]] | None:
    ranges = []
    for item in text.split(","):
        found = _RANGE.fullmatch(item.strip())
        if not found or int(found[2] or found[1]) < int(found[1]):
            return None
        ranges.append((range(int(found[1]), int(found[2] or found[1]) + 1), len(found[1])))
    return ranges


def _spellings(piece: _Piece) -> list[str]:
    if isinstance(piece, str):
        return [piece]
    return [str(number).zfill(width) for numbers, width in piece for number in numbers]
