"""Whatever a file holds, the answer is a sound log or a clear error."""

import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcluster import fit_log
from simcluster.errors import InputError
from simcluster.logs import read_node_map
from tests.logs.helpers import CLEAN, read, sample
from tests.logs.test_node_map import MAP
from tests.logs.test_slurm import EVENTS, JOBS
from tests.logs.test_tables import SAVED
from tests.logs.test_xid import kernel_log

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SAMPLES = {
    "table": CLEAN,
    "day first": "Datum;Start;Node;End\nx;13.03.2024 10:00;a;14.03.2024\nx;02.04.2024 1:05 PM;b;",
    "numbers": "time_h;node;status\n1,5;a;down\n2,25;b;down\n1.200,5;a;up",
    "sacct": JOBS,
    "sacctmgr": EVENTS,
    "syslog": kernel_log("syslog"),
    "dmesg": kernel_log("dmesg -T by pdsh"),
    **{
        name: sample(name)
        for name in (
            "culprit-unknown.csv",
            "dcgm-gauge.csv",
            "downtime-minutes.csv",
            "off-the-bus.log",
            "pipe-in-jobname.txt",
            "sacct-real.json",
            "sacct-real-22.05.txt",
            "sacctmgr-real-22.05.txt",
            "splunk-raw.csv",
            "ticket-status.csv",
        )
    },
    "JSON": SAVED["JSON"],
    "JSON Lines": SAVED["JSON Lines"],
}
TOKENS = [
    *'\n,;|\t"[]{}-.:+ 09\0\x1b²٣é',
    "9" * 30,
    "1e999",
    "Unknown",
    "null",
    "\\ud800",
    "Feb 30",
]
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "since": st.sampled_from(["2024-03-01", "1 h", "0", "9999-01-01", "1e300", "-1", "x", " "]),
        "until": st.sampled_from(["2024-04-01", "2099-12-31T23:59+14:00", "90 d", "1e9 y"]),
        "merge": st.sampled_from([1, 300, 1e12]),
        "rows": st.sampled_from(["faults", "events", "messages"]),
        "timezone": st.just("America/New_York"),
        "time_unit": st.sampled_from(["d", "ns", "y", "excel"]),
    },
)
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(["", *TOKENS])), max_size=4
)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["2024-01-01", "a"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["time_s", "node", "end", "xid", "", "status"]), inner)
    ),
)


def edited(content, edits):
    for share, removed, token in edits:
        at = int(share * len(content))
        token = token.encode() if isinstance(content, bytes) else token
        content = content[:at] + token + content[at + removed :]
    return content


def check(folder, content, options):
    try:
        log = read(folder, content, **options)
    except InputError as error:
        assert str(error).startswith(str(folder / "log"))
        assert str(error).isprintable()
        return
    assert 0 <= log.times[0] <= log.times[-1] <= log.length < np.inf
    assert (np.diff(log.times) >= 0).all()
    assert not (log.repairs < 0).any()
    assert set(log.nodes) == set(range(len(log.node_names)))
    with suppress(InputError):
        json.dumps(fit_log(folder / "log", 2000, goodput=False, **options).data, allow_nan=False)


def check_everything(folder, examples):
    @settings(max_examples=len(SAMPLES) * examples)
    @given(st.sampled_from(list(SAMPLES.values())), EDITS, st.just({}) | OPTIONS)
    def damaged_text(sample, edits, options):
        check(folder, edited(sample, edits), options)

    packed = [gzip.compress(CLEAN.encode()), SAVED["zip"], SAVED["zstd"], SAVED["UTF-16"]]

    @settings(max_examples=2 * examples)
    @given(st.sampled_from([*packed, SAVED["Parquet"](), SAVED["xlsx"](), b""]), EDITS)
    def damaged_binary(sample, edits):
        check(folder, edited(sample, edits), {})

    @settings(max_examples=2 * examples)
    @given(DOCUMENTS.map(json.dumps) | st.text() | st.binary())
    def anything(content):
        check(folder, content, {})

    @settings(max_examples=examples)
    @given(EDITS)
    def damaged_node_map(edits):
        (folder / "map").write_text(edited(MAP, edits), encoding="utf-8")
        sizes = {"log_nodes": 50, "nodes_per_rack": 4, "racks_per_switch": 4}
        with suppress(InputError):
            found = read_node_map(folder / "map", read(folder, CLEAN), **sizes)
            assert len(set(found) & set(range(50))) == 3

    for run in (damaged_text, damaged_binary, anything, damaged_node_map):
        run()


def test_damaged_files(tmp_path):
    check_everything(tmp_path, examples=2)


@pytest.mark.slow
def test_many_damaged_files(tmp_path):
    check_everything(tmp_path, examples=30)
