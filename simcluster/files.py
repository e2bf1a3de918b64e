"""Helpers for files: decode their bytes, replace them atomically, and shorten their paths."""

import math
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from simcluster.errors import RunError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_FOLDERS = re.compile(
    r"""
    (?<![^\s'"“`=,(\[])                            # where a word or a value begins
    (?: [A-Za-z]: | ~ | \.\.? | \\ )? [/\\]+?      # a root, or the way up from here
    (?<!//) (?! [\s/] )
    (?! (?<=\d\s/) [^\s/]+ \s )                    # not the unit of a rate, as in "2 /d on"
    (?: (?: (?! \.[a-z]\w*[\s,] | \s-- | [;:]\s ) [^/\\\n"] )* [^\s/\\"] [/\\]+ )+
    """,
    re.VERBOSE,
)
"""The folders of a path. Their names may have spaces, but do not run on past a file's name."""


def decode(data: bytes) -> str:
    """Return a file's bytes as text: UTF-8, UTF-16 or UTF-32, or else Windows-1252.

    NULs are dropped. A crash leaves them in a log, and they are all that sets Western text in
    UTF-16 or UTF-32 without a mark apart.
    """
    # A sample of one byte turns off the library's ranking by how tidy the text looks, which takes
    # a coloured kernel log for Chinese. The first encoding that fits every byte wins.
    matches = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    text = str(matches.best())
    return text.replace("\0", "") if "\0" in text else text  # Looking is ten times as quick.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"{path}: cannot be written: {error.strerror or error}") from error


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace a cache or generated file atomically. Commands use `write_files` instead."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def without_folders(text: str) -> str:
    """Return the text with each absolute path in it cut down to the file's name."""
    return _FOLDERS.sub("", text)
