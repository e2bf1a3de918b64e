"""Print blocks to the terminal. Text is never read as markup, emoji codes or escapes."""

import codecs
import io
import sys
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from simcluster.ledger import BUCKETS
from simcluster.report import blocks
from simcluster.report.text import clean, shorten

_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n ── \n    \n    \n", ascii=True)
_GAP = 2
_WIDEST = 110
"""Beyond this, a line is too long for the eye to follow."""
_BAR_WIDTH = 32
LONGEST_CELL = 72
_STYLES = {"strong": "bold", "quiet": "dim", "good": "cyan", "bad": "bold red"}
_STAND_INS = dict(zip("−–·…“”’─━╸×", '--|~""\'-=-x', strict=True)) | {"±": "+-"}


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """Return an ASCII stand-in for a character that the stream cannot encode, such as −."""
    assert isinstance(error, UnicodeEncodeError)
    return _STAND_INS.get(error.object[error.start], "?"), error.start + 1


codecs.register_error("simcluster", _stand_in)


def show(*shown: blocks.Block, stderr: bool = False) -> None:
    """Print blocks, with those of a section indented under its title. Plots are left out."""
    _print(console(stderr=stderr), shown, indent=0)


def _print(terminal: Console, shown: Sequence[blocks.Block], indent: int) -> None:
    def wrapped(content: RenderableType, indent: int = indent) -> None:
        narrower = terminal.options.update_width(terminal.width - indent)
        for segments in terminal.render_lines(content, narrower, pad=False):
            line = Text.assemble(" " * indent, *((s.text, s.style or "") for s in segments))
            line.rstrip()
            terminal.print(line)

    for index, block in enumerate(b for b in shown if not isinstance(b, blocks.NamedPlot)):
        if isinstance(block, blocks.Section) and block.blocks:
            terminal.line()
            wrapped(_heading(block.title, block.note), 0 if block.title else indent)
            _print(terminal, block.blocks, _GAP)
        elif isinstance(block, blocks.Heading):
            wrapped(_heading(*block))
            terminal.line()
        elif isinstance(block, blocks.Table):
            for number, part in enumerate(_tables(block, terminal.width - indent), index):
                terminal.line(number > 0)
                wrapped(part)
        elif isinstance(block, blocks.Listing):
            for line in block.text.split("\n"):
                terminal.print(_text(" " * indent + line), soft_wrap=True)
        elif isinstance(block, str | blocks.Text):
            wrapped(_styled(block))


def _cell(cell: blocks.Cell) -> Text:
    if isinstance(cell, blocks.Bar):
        whole, half = divmod(round(2 * _BAR_WIDTH * min(max(cell.length, 0), 1)), 2)
        return Text("━" * whole + "╸" * half, style=BUCKETS[cell.bucket].colour)
    styled = _styled(cell)
    return Text(shorten(styled.plain, LONGEST_CELL), styled.style)


def _styled(block: str | blocks.Text) -> Text:
    return (
        _text(block) if isinstance(block, str) else _text(block.text, _STYLES.get(block.tone, ""))
    )


def console(*, stderr: bool = False) -> Console:
    """Return a Rich console on the current standard output or error, in any encoding."""
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper) and not stream.encoding.lower().startswith("utf"):
        stream.reconfigure(errors="simcluster")
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    terminal.width = min(terminal.width, _WIDEST)
    return terminal


def _heading(title: str, note: str) -> Text:
    return Text("  ").join(filter(None, (_text(title, "bold"), _text(note, "dim"))))


def _tables(block: blocks.Table, width: int) -> Iterator[Table]:
    """Yield a Rich table, or several that share their labels if one would have to break words."""
    titled, count = any(block.headers), len(block.headers)
    columns = [[_cell(row[n]) for row in (block.headers, *block.rows)] for n in range(count)]
    widest = [max(cell.cell_len for cell in column[1:] or column) for column in columns]
    words = [max(map(cell_len, " ".join(map(str, c)).split()), default=1) for c in columns]
    least = [max(words[n], widest[n] * (n in block.right)) for n in range(count)]
    room, labels = width - _GAP * (count - 1), min(block.right, default=1) or 2
    if sum(least) > room and count - labels > 1:
        middle = (labels + count + 1) // 2
        for half in (range(labels, middle), range(middle, count)):
            yield from _tables(block.only([*range(labels), *half]), width)
        return
    table = Table(
        box=_RULE_UNDER_HEADER if titled else None,
        show_header=titled,
        show_edge=False,
        pad_edge=False,
        padding=(0, _GAP - 1 if titled else _GAP, 0, 0),
        header_style="dim",
        border_style="dim",
    )
    # Rich narrows the widest columns first, with no regard for figures or words. So in a crowded
    # table, figures and columns with long words get a fixed width.
    crowded = sum(max(cell.cell_len for cell in column) for column in columns) > room
    fair = (room - sum(least[n] for n in block.right)) // max(count - len(block.right), 1)
    for n, (header, *_) in enumerate(columns):
        fixed = crowded and sum(least) <= room and (n in block.right or least[n] > fair)
        side: JustifyMethod = "right" if n in block.right else "left"
        table.add_column(header, justify=side, overflow="fold", width=least[n] if fixed else None)
    for row in list(zip(*columns, strict=True))[1:]:
        table.add_row(*row)
    yield table


def note(message: object) -> None:
    """Print a remark to standard error."""
    _remark(_text(f"note: {message}"))


def warn(message: object) -> None:
    """Print a warning to standard error."""
    _remark(Text.assemble(("warning: ", "bold yellow"), _text(message)))


def _remark(line: Text) -> None:
    """Print to standard error: wrapped between words on a terminal, on one line in a file."""
    terminal = console(stderr=True)
    terminal.print(line, soft_wrap=not terminal.is_terminal)


def _text(value: object, style: str = "") -> Text:
    return Text(clean(value), style=style)
