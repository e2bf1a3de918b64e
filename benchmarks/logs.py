"""Reading and fitting a million rows, beside `pandas.read_csv` parsing the same file's dates."""

import bz2
import gzip
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from simcluster import InputError, fit_log

ROWS = 1_000_000
NODES = 20_000
ROUNDS = 3
TARGET = 10


def dates(seconds: np.ndarray) -> np.ndarray:
    return (np.datetime64("2022-01-01") + seconds.astype("timedelta64[s]")).astype(str)


def write_faults(path: Path, rows: int) -> Callable[[], object]:
    """Writes a log, and returns pandas' way to read it."""
    random = np.random.default_rng(0)
    starts = np.cumsum(random.exponential(100, rows))
    columns = {
        "time": dates(starts),
        "node": np.char.add("gpu", random.integers(NODES, size=rows).astype(str)),
        "end": dates(starts + random.lognormal(10, 1, rows)),
        "cause": random.choice(["GPU", "HBM", "NIC", "fan", "software"], rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return partial(pd.read_csv, path, parse_dates=["time", "end"])


def as_other_formats(path: Path) -> Iterator[tuple[str, Path]]:
    faults, other = pd.read_csv(path), path.with_name("other")
    for name, as_lines in (("JSON", False), ("JSON Lines", True)):
        faults.to_json(other, orient="records", lines=as_lines)
        yield name, other
    faults.astype(dict.fromkeys(["time", "end"], "datetime64[ns]")).to_parquet(other)
    yield "Parquet", other


def write_jobs(path: Path, rows: int) -> Callable[[], object]:
    random = np.random.default_rng(0)
    starts = np.cumsum(random.exponential(30, rows))
    firsts, sizes = random.integers(NODES - 64, size=rows), 2 ** random.integers(1, 6, rows)
    failed = random.random(rows) < 0.01
    columns = {
        "JobID": np.arange(rows),
        "State": np.where(failed, "NODE_FAIL", "COMPLETED"),
        "Start": dates(starts),
        "End": dates(starts + random.exponential(7200, rows)),
        "NNodes": sizes,
        "NodeList": [f"gpu[{a}-{a + n - 1}]" for a, n in zip(firsts, sizes, strict=True)],
        "FailedNode": np.where(failed, np.char.add("gpu", firsts.astype(str)), ""),
    }
    pd.DataFrame(columns).to_csv(path, index=False, sep="|")
    return partial(pd.read_csv, path, sep="|", parse_dates=["Start", "End"])


def seconds(work: Callable[[], object]) -> float:
    """CPU time, in the best round."""
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        work()
        rounds.append(time.process_time() - start)
    return min(rounds)


def refuse(path: Path) -> None:
    try:
        fit_log(path, NODES)
    except InputError:
        return
    raise SystemExit(f"{path.name} was not refused")


def main(folder: Path) -> None:
    path = folder / "log"
    for name, write in (("faults as CSV", write_faults), ("sacct", write_jobs)):
        write(path, ROWS // 4)
        fit_log(path, NODES)  # Imports and compilation are not the subject.
        quarter = seconds(partial(fit_log, path, NODES, goodput=False))
        pandas = seconds(write(path, ROWS))
        alone = seconds(partial(fit_log, path, NODES, goodput=False))
        whole = seconds(partial(fit_log, path, NODES))
        print(f"{name}, {ROWS:,} rows: pandas reads them in {pandas:.2f} s")
        print(f"  read and fitted           {alone / pandas:4.1f} × pandas (at most {TARGET})")
        print(f"  with goodput simulated    {whole / pandas:4.1f} × pandas (at most {TARGET})")
        print(f"  4 times the rows cost     {alone / quarter:4.1f} times as much (linear is 4)")
        for kind, other in as_other_formats(path) if write is write_faults else ():
            whole = seconds(partial(fit_log, other, NODES))
            print(f"  with goodput, {kind:<11} {whole / pandas:4.1f} × pandas on the CSV")

    block = path.read_bytes()[:10_000_000]
    for name, compress in (("gzip", gzip.compress), ("bzip2", bz2.compress)):
        path.write_bytes(compress(block, 1) * 100)
        print(f"1 GB of rows in {name}: refused in {seconds(partial(refuse, path)):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
