"""Parse columns of numbers that may have decimal commas and thousands separators."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.logs.table import Floats, LogTable, matching, to_floats

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
_EXPONENT = r"([eE][+-]?\d{1,3})?"
_COMMA_MARK = rf"^[+-]?(\d{{1,3}}(\.\d{{3}})+|\d+)(,\d+)?{_EXPONENT}$"
_POINT_MARK = rf"^[+-]?([1-9]\d{{0,2}}(,\d{{3}})+|\d*)(\.\d*)?{_EXPONENT}$"


def numbers_in(cells: pa.Array) -> Floats:
    """Parse one column, with NaN where a cell is no number. `1,234` alone is over a thousand."""
    return read_numbers(None, {"": cells})[0]


def read_numbers(table: LogTable | None, cells: dict[str, pa.Array]) -> list[Floats]:
    """Parse columns that share a decimal mark, with NaN where a cell is no number.

    Given a table, it refuses a number like `1,234` if no other cell shows which mark is used.
    """
    with suppress(pa.ArrowInvalid):  # Arrow's cast is ten times as quick as the patterns below.
        for column in cells.values():
            to_floats(column[:100])  # A cast that fails is slow.
        return [_finite(to_floats(column)) for column in cells.values()]
    texts = {name: _without_spacing(column) for name, column in cells.items()}
    by_comma = {name: matching(text, _COMMA_MARK) for name, text in texts.items()}
    by_point = {name: matching(text, _POINT_MARK) for name, text in texts.items()}
    lead = sum(int(by_comma[name].sum()) - int(by_point[name].sum()) for name in texts)
    for name, text in texts.items():
        doubtful = by_comma[name] & by_point[name] & matching(text, "[.,]")
        if table and not lead and doubtful.any():
            cause = "may have a decimal mark or a thousands separator"
            raise table.cell_error(doubtful, name, cause, "write decimal points and no separators")
    fits, mark, separator = (by_comma, ",", ".") if lead > 0 else (by_point, ".", ",")
    numerals = [
        pc.replace_substring(pc.if_else(fits[name], text, ""), separator, "")
        for name, text in texts.items()
    ]
    return [_plain_numbers(pc.replace_substring(each, mark, ".")) for each in numerals]


def _without_spacing(cells: pa.Array) -> pa.Array:
    if not matching(cells, r"[^0-9.,eE+-]").any():
        return cells
    cells = pc.utf8_normalize(cells, "NFKC")
    grouped = matching(cells, r"^\d{1,3}([ '’_]\d{3})+([.,]\d+)?$")
    return pc.if_else(grouped, pc.replace_substring_regex(cells, "[ '’_]", ""), cells)


def _plain_numbers(numerals: pa.Array) -> Floats:
    return _finite(to_floats(pc.if_else(matching(numerals, _PLAIN), numerals, "")))


def _finite(numbers: Floats) -> Floats:
    return np.where(np.abs(numbers) < 1e30, numbers, np.nan)
