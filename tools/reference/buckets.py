"""The table of buckets in metrics.md."""

from collections.abc import Iterator

from simcluster.ledger import BUCKETS, BY_FAMILY


def sections() -> Iterator[str]:
    """Yield the Markdown table of time buckets, with their meanings and Google's names."""
    lines = ["| bucket | time spent | Google's name |", "|---|---|---|"]
    for name in BY_FAMILY:
        theirs = ", ".join(f"`{each}`" for each in BUCKETS[name].badput)
        lines.append(f"| `{name}` | {BUCKETS[name].meaning} | {theirs or 'none'} |")
    yield "\n".join(lines)
