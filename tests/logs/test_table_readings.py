"""Tables whose nodes are unknown, whose repairs are durations, or that can be read two ways."""

import json

import numpy as np
import pytest

import simcluster
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.reader import read_log
from tests.logs.helpers import DAY, HOUR, noted, read, refusal, sample, warned


def fitted(folder, text, nodes=64, **options):
    (folder / "log").write_text(text)
    return simcluster.fit_log(folder / "log", nodes, goodput=False, **options)


@pytest.mark.parametrize(
    ("name", "count", "known_nodes"),
    [
        ("ticket-status.csv", 5, 5),
        ("culprit-unknown.csv", 5, 2),
        ("no-node-column.csv", 4, None),
        ("nodes-is-a-count.csv", 6, 6),
    ],
)
def test_samples(tmp_path, name, count, known_nodes):
    data = fitted(tmp_path, sample(name)).data
    worst = data["worst_nodes"]
    assert (data["faults"], worst and worst["failed"]) == (count, known_nodes)
    assert not (worst and worst["lemons"])


@pytest.mark.parametrize("time", ["time_d", "created_d"])
def test_a_tickets_status_is_no_start_or_end(tmp_path, time):
    text = f"{time},host,state\n1,a,resolved\n2,b,resolved\n3,a,resolved\n4,c,failed"
    assert len(read(tmp_path, text).times) == 4
    assert len(read(tmp_path, text, rows="events").times) == 1


def test_a_status_that_may_be_either_needs_a_flag(tmp_path):
    text = "time_d,node,status\n1,a,down\n2,a,repaired\n3,b,repaired\n4,c,repaired"
    assert "give --rows faults" in refusal(tmp_path, text)
    assert len(read(tmp_path, text, rows="faults").times) == 4
    assert "takes faults, events, messages" in refusal(tmp_path, text, rows="tickets")


def test_events_stay_events_though_some_ends_have_no_start(tmp_path):
    text = "created_d,node,status\n1,z,resolved\n2,a,firing\n3,a,resolved\n4,b,firing\n6,b,resolved"
    assert read(tmp_path, text).repairs.tolist() == [DAY, 2 * DAY]
    log = read(tmp_path, "time_d,node,status\n1,a,up\n1,b,up\n2,a,down\n3,a,up")
    assert log.repairs.tolist() == [DAY]
    assert warned(log, "--rows faults")


def test_faults_on_unknown_nodes_are_never_taken_for_copies(tmp_path):
    log = read(tmp_path, "date,cause\n2025-03-01,GPU\n2025-03-01,GPU\n2025-03-02,NIC")
    assert len(log.times) == 3
    assert warned(log, "--node COLUMN takes one of 'date', 'cause'")


def test_unknown_nodes_make_no_lemon_and_hide_none(tmp_path):
    rows = [f"{day},{'a' if day % 4 == 0 else '?'}" for day in range(1, 41)]
    data = fitted(tmp_path, "\n".join(["time_d,node", *rows])).data
    assert data["node_mtbf_s"] == 64 * DAY
    assert [(each["node"], each["faults"]) for each in data["worst_nodes"]["lemons"]] == [("a", 10)]


def test_unknown_nodes_are_spread_over_the_fleet_in_a_replay(tmp_path):
    path = tmp_path / "log"
    path.write_text("\n".join(["time_h", *map(str, range(1, 801))]))
    counts = np.bincount(read_log(path, LogOptions(), 8).nodes)
    assert len(counts) == 8
    assert counts.min() > 60  # 100 each, with a deviation of 9.4.
    (tmp_path / "racks.csv").write_text("node,rack\na,r1")
    source = {"log": str(path), "log_nodes": 8, "node_map": str(tmp_path / "racks.csv")}
    document = {"cluster": {"nodes": 8}, "failures": {"all": source}, "run": {"horizon": "1 d"}}
    document["checkpoint"] = {"interval": "never"}
    (failure,) = simcluster.loads(json.dumps(document)).failures
    assert sorted(failure.arrivals.positions) == list(range(8))


def test_a_count_of_nodes_is_not_a_name(tmp_path):
    text = "time_d,hosts,victim\n1,128,a\n1,128,b\n2,256,c"
    assert warned(read(tmp_path, text), "takes one of 'time_d', 'hosts', 'victim'")
    assert len(read(tmp_path, text).times) == 3
    assert read(tmp_path, text, node="victim").node_names == ("a", "b", "c")


def test_an_epoch_is_not_joined_with_a_time_of_day(tmp_path):
    log = read(tmp_path, sample("epoch-beside-time.csv"), time="Timestamp")
    assert log.times.tolist() == [0, 12 * DAY + 1.5 * HOUR, 19.5 * DAY]
    text = "date,time,node\n1740909600000,10:00,a\n1740913200000,11:00,b"
    assert read(tmp_path, text, time="date").times.tolist() == [0, HOUR]


@pytest.mark.parametrize("options", [{}, {"downtime": "downtime_min"}, {"end": "downtime_min"}])
def test_repairs_in_minutes(tmp_path, options):
    repairs = fitted(tmp_path, sample("downtime-minutes.csv"), **options).data["repairs"]
    assert repairs["median_s"]["value"] == 120 * 60
    assert read(tmp_path, sample("downtime-minutes.csv")).repairs.tolist() == [7200, 77400, 2700]


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("Time to repair (h)", "1.5;26", {}),
        ("MTTR_h", "1.5;26", {}),
        ("downtimeMinutes", "90;1560", {}),
        ("downtime", "1 h 30 min;26h", {}),
        ("downtime", "01:30:00;1-02:00:00", {}),
        ("downtime", "1:30;1 day, 2:00:00", {"downtime": "downtime"}),
        ("lost", "90;1560", {"downtime": "lost", "time_unit": "min"}),
        ("fix_s", "5400;93600", {"end": "fix_s"}),
    ],
)
def test_durations_as_people_write_them(tmp_path, name, cells, options):
    first, second = cells.split(";")
    text = f"time;node;{name}\n2025-03-01;a;{first}\n2025-03-09;b;{second}"
    assert read(tmp_path, text, **options).repairs.tolist() == [1.5 * HOUR, 26 * HOUR]


def test_a_duration_needs_a_unit_only_if_it_is_asked_for(tmp_path):
    text = "time,node,downtime\n2025-03-01,a,90\n2025-03-09,b,30"
    assert warned(read(tmp_path, text), "repair times were not read")
    assert "is a duration with no unit" in refusal(tmp_path, text, downtime="downtime")


@pytest.mark.parametrize("number", ["1.290", "1,290"])
def test_a_duration_that_may_be_in_thousands_is_not_guessed(tmp_path, number):
    text = f"time;node;downtime_min\n2025-03-01;a;90\n2025-03-09;b;{number}"
    assert warned(read(tmp_path, text), "a decimal mark or a thousands separator")


@pytest.mark.parametrize(
    "text",
    [
        "time_h,node,repair_time_h\n1,a,3\n10,b,14",
        "time,node,repair_time\n1740909600,a,1740919600\n1741909600,b,1741919600",
        "time,node,repair_time\n2025-03-01,a,14:30\n2025-03-09,b,09:00",
    ],
)
def test_what_may_be_an_instant_is_not_taken_for_a_duration(tmp_path, text):
    log = read(tmp_path, text)
    assert np.isnan(log.repairs).all()
    assert noted(log, "give --downtime COLUMN")


def test_the_window_is_that_of_the_cluster_that_where_keeps(tmp_path):
    rows = [f"2020-01-0{day},old,a,GPU" for day in (1, 2, 3)]
    rows += [f"2025-03-0{day},new,b,{cause}" for day, cause in ((1, "GPU"), (2, "GPU"), (9, "NIC"))]
    text = "\n".join(["time,cluster,node,cause", *rows])
    log = read(tmp_path, text, where=(("cluster", "new"), ("cause", "GPU")))
    assert (len(log.times), log.length) == (2, 8 * DAY)
    assert warned(log, "give --from")


@pytest.mark.parametrize("text", ["[" + "{}," * 200 + "{}]", "time,node\n" + "x" * 2000])
def test_a_file_that_outgrows_the_memory_is_refused(tmp_path, monkeypatch, text):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("simcluster.logs.table.LogTable.of", exhausted)
    assert "too large for the memory" in refusal(tmp_path, text)


def test_too_many_values_or_too_long_a_line_are_refused_before_they_are_parsed(tmp_path):
    assert "values of JSON" in refusal(tmp_path, "[" + "{}," * 16_000_000 + "{}]")
    assert "bytes in one line" in refusal(tmp_path, "time,node\n1," + "x" * 3_000_000 + "\n2,a")
