"""The tables, paragraphs and sections that all output is built from.

`console.show` prints blocks, and `templates/blocks.html` turns them into HTML. All text in them is
plain: it is escaped where it is shown, and nowhere else.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Tone = Literal["", "strong", "quiet", "good", "bad", "code"]


class Text(NamedTuple):
    """A paragraph or a table cell, with a style. `bucket` puts that bucket's colour beside it."""

    text: str
    tone: Tone = ""
    bucket: str = ""


class Bar(NamedTuple):
    """A table cell that holds a bar in a bucket's colour. A `length` of 1 fills the cell."""

    length: float
    bucket: str


Cell = str | Text | Bar


@dataclass(frozen=True)
class Table:
    """A table whose columns in `right` hold numbers. If all headers are empty, none is shown."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    right: Collection[int] = ()

    def trimmed(self) -> "Table":
        """Return the table without its empty columns. Its lines may leave out their last cells."""
        rows = [[*row, *[""] * (len(self.headers) - len(row))] for row in self.rows]
        texts = ([c.text if isinstance(c, Text) else c for c in row] for row in rows)
        kept = [n for n, column in enumerate(zip(*texts, strict=True)) if any(column)]
        return replace(self, rows=rows).only(kept)

    def only(self, kept: Sequence[int]) -> "Table":
        """Return a table of the columns with these indices."""
        rows = [[row[n] for n in kept] for row in self.rows]
        right = [place for place, n in enumerate(kept) if n in self.right]
        return Table([self.headers[n] for n in kept], rows, right)


@dataclass(frozen=True)
class NamedPlot:
    """A place for one kind of plot. The page draws it, and the terminal leaves it out."""

    kind: str


@dataclass(frozen=True)
class Listing:
    """Lines that are never wrapped, such as YAML, or paths that may be copied."""

    text: str


@dataclass(frozen=True)
class Section:
    """Blocks under a title, which a page may show `folded`. Without blocks it is not shown."""

    title: str
    blocks: Sequence["Block"] = ()
    note: str = ""
    folded: bool = False

    def keeping_plots(self, kinds: Collection[str]) -> "Section":
        """Return the section without its plots of other kinds."""
        kept = [b for b in self.blocks if not isinstance(b, NamedPlot) or b.kind in kinds]
        return replace(self, blocks=kept) if self.blocks else self


class Heading(NamedTuple):
    """The first line of a command's output, in bold with a quieter note, and then a blank line."""

    title: str
    note: str = ""


Block = str | Text | Heading | Table | NamedPlot | Listing | Section


class KeyFigure(NamedTuple):
    """One of the few large figures at the top of a page, with a note on what it means."""

    label: str
    value: str
    note: str = ""
    tone: Tone = ""


class Sheet(NamedTuple):
    """The top of a page, which gives its result and prints as one sheet of A4."""

    title: str
    """The kind of result, such as `Comparison of policies`."""
    name: str
    """What the result is about: a scenario's name, or a log's."""
    headline: str
    """The decision or the verdict, in a line or two."""
    figures: Sequence[KeyFigure] = ()
    sentences: Sequence[str] = ()
    warnings: Sequence[str] = ()
    blocks: Sequence[Block] = ()
    """Short sections, and a plot, which comes last and in print may move to the next page."""
    footer: str = ""


def footnote(notes: Mapping[str, object]) -> list[Block]:
    """Return one dimmed paragraph of the notes whose value is true, or nothing if none is."""
    text = " ".join(note for note, applies in notes.items() if note and applies)
    return [quiet(text)] if text else []


def quiet(text: str) -> Text:
    """Return the text styled as dimmed."""
    return Text(text, "quiet")
