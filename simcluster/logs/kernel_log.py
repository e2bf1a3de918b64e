"""Read syslog, journalctl or `dmesg -T` as a `LogTable` with a row for each line."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.logs import nvidia
from simcluster.logs.dates import MONTHS
from simcluster.logs.errors import check_shape, log_error
from simcluster.logs.table import COLOUR_CODE, LogTable, Mask, extract, filled, matching

COMMAND = "journalctl _TRANSPORT=kernel -o short-iso --since YYYY-MM-DD"

_MONTH = f"(?:{'|'.join(MONTHS)})"
_CLOCK = r"\d{1,2}:\d{2}:\d{2}(?:[.,]\d+)?"
_ZONE = r"z| ?[+-]\d{2}(?::?\d{2})?| (?-i:[A-Z]{3,5})\s"
_STAMP = (
    rf"\d{{4}}[-/]\d{{2}}[-/]\d{{2}}[t ]{_CLOCK}(?:{_ZONE})?"
    rf"|{_MONTH} +\d{{1,2}} +\d{{4}} +{_CLOCK}"
    rf"|{_MONTH} +\d{{1,2}} +{_CLOCK}(?: \d{{4}}\b)?"
)
_LINE = rf"(?i)^(?P<before>.{{0,300}}?)(?P<time>{_STAMP})(?P<after>.{{0,300}})"
_HOST_AFTER = (
    r"(?i)^\s*(?P<host>[^\s:\[\]]+)\s+(?:kern\.\w+\s+)?(?:kernel\b|NVRM\b|nvidia-nvswitch)"
)
_HOST_BEFORE = r"^\s*(?P<host>[^\s:\[<]+):"
"""As pdsh, clush and `grep -H` write it."""
_LINE_NUMBER = r"^\s*\d+:(\S|$)"
"""As `grep -n` writes it. A host's name is followed by a space."""
_CONTINUATION = r"^(?:[^\s:]+:)*\s*NVRM:"
_ONE_HOST = "this host"


def is_kernel_log(text: str) -> bool:
    """Return whether the text has lines of the kernel or of NVIDIA's drivers."""
    return bool(re.search(r" kernel: ", text[:100_000]) or re.search(r"(?i)NVRM:|SXid \(", text))


def read_lines(text: str) -> LogTable:
    """Read the columns time, node and line. Lines that report no fault still set the window."""
    check_shape(text.count("\n"))
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n")[0].values.cast(pa.string())
    if "\x1b" in text:
        lines = pc.replace_substring_regex(lines, COLOUR_CODE, "")
    is_error = matching(lines, nvidia.ANY_MESSAGE)
    if not is_error.any():
        cause = "is a kernel log without an `NVRM: Xid` or `SXid` line, or a GPU off the bus"
        raise log_error(cause, f"export all boots with `{COMMAND}`")
    parts = pc.extract_regex(lines, _LINE)
    continues = ~filled(pc.struct_field(parts, "time")) & matching(lines, _CONTINUATION)
    if continues.any():
        # Only the first line of a message has a time and a host.
        parts = parts.take(np.maximum.accumulate(np.where(continues, 0, np.arange(len(lines)))))
    before, stamps, after = (pc.fill_null(part, "") for part in parts.flatten())
    if not (dated_errors := is_error & filled(stamps)).any():
        cause = "the Xid lines have no dates; plain dmesg counts seconds from boot"
        raise log_error(cause, f"export with `{COMMAND}`", int(is_error.argmax()) + 1)
    stamps = pc.if_else(_headings(before, after, dated_errors), "", stamps)

    hosts = extract(after, _HOST_AFTER)
    before = pc.replace_substring_regex(before, _LINE_NUMBER, r"\1", max_replacements=1)
    for others in (extract(before, _HOST_BEFORE), _hosts_above(lines)):
        hosts = pc.if_else(filled(hosts), hosts, others)
    nameless = not (is_error & filled(hosts)).any()
    if nameless:
        hosts = pc.if_else(is_error, _ONE_HOST, "")
    cells = {"time": stamps, "node": hosts, "line": lines}
    table = LogTable.of(cells.items(), np.arange(1, len(lines) + 1))
    table.format = "xid"
    if nameless:
        table.notes.append("the lines name no host, so all are taken to come from one node")
    if matching(after.filter(dated_errors), r"^\]").any():
        table.warnings.append(
            "dmesg holds only the present boot, so every fault that a reboot cured is missing and"
            f" the rate is too low; export all boots with `{COMMAND}`"
        )
    return table


def _headings(before: pa.Array, after: pa.Array, errors: Mask) -> Mask:
    """Return the lines that only mention a time, such as `-- Logs begin at …`.

    More words come before it than in any line of an error, or none come after it.
    """
    words = pc.count_substring_regex(before, r"\pL\S*").to_numpy()
    return np.asarray((words > words[errors].max()) | ~matching(after, r"\pL"))


def _hosts_above(lines: pa.Array) -> pa.Array:
    """Return each line's host, where `dshbak` or `clush -b` names it once above its lines."""
    rules = matching(lines, r"^-{10,}$")
    headings = pc.if_else(np.roll(rules, 1) & np.roll(rules, -1), lines, None)
    hosts = pc.extract_regex(headings, r"^(?P<host>\S+)(?: \(\d+\))?$")
    return pc.fill_null(pc.fill_null_forward(pc.struct_field(hosts, "host")), "")
