"""`measure` on 500 generated runs, in 12 dialects, beside what really happened in each.

Run it from the top folder: `python -m benchmarks.measured_runs`. It takes about 20 minutes. The
arguments are the first seed and the count.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.measuring.trials import followed, trial


def judge(seed: int, forecast: bool = True) -> dict[str, list[bool]]:
    """Return whether each claim holds for one run, or for each piece of its advice."""
    with tempfile.TemporaryDirectory() as folder:
        found = trial(seed, Path(folder), forecast)
    judged = {"goodput within 1 point, and the right count of stops": [found.is_right]}
    if found.dialect != "wandb_calls":
        judged["the same, without logs that only count calls"] = [found.is_right]
    if not found.is_right:
        judged["of the rest, says what is unknown"] = [found.says_what_is_unknown]
    if found.measured.forecast:
        judged["the 90% range of the finish holds"] = [found.range_holds]
    if advice := followed(found):
        faults = sum(each.cause == "fault" for each in found.measured.stops)
        close = [gain > 0 and 1 / 1.5 <= each.saves_s / gain <= 1.5 for each, gain in advice]
        judged["a change gains"] = [gain > 0 for _, gain in advice]
        judged["within its range"] = [each.low_s <= gain <= each.high_s for each, gain in advice]
        judged["within a factor of 1.5"] = close
        judged[f"the same, with {'under 20' if faults < 20 else '20 or more'} faults"] = close
        judged["the same, for all changes of a run"] = [all(close)]
    return judged


def main(first: int = 1000, count: int = 500) -> None:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for seed in range(first, first + count):
        for name, results in judge(seed).items():
            outcomes[name] += results
    for name, results in outcomes.items():
        print(f"{name}: {sum(results)} of {len(results)}, {sum(results) / len(results):.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
