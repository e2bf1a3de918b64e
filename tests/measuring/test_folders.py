"""A run's whole folder, with its checkpoints, and input past the limits."""

import gzip
import random
import zipfile

import pandas as pd
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

import simcluster
from simcluster import InputError
from simcluster.logs import opening
from simcluster.measuring.readers import files, thinning
from simcluster.measuring.training_log import MeasureOptions
from tests.measuring.helpers import EPOCH, run_of, write_table, write_text

RECORDS = run_of((0, 0, 130), (600, 100, 301))


def archive(path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("data.pkl", "a")
        file.writestr("version", "3")


OTHERS = {
    "checkpoint.pth.tar": archive,
    "code.zip": archive,
    "samples.parquet": lambda path: pd.DataFrame({"text": ["a"]}).to_parquet(path),
    "events.out.tfevents.1.host": lambda path: path.write_bytes(b""),
    "old.log.gz": lambda path: path.write_bytes(gzip.compress(b"starting\n" * 99)[:-9]),
    "loop": lambda path: path.symlink_to(path),
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_file_that_was_not_named_is_left_out(tmp_path, name):
    write_table(tmp_path / "steps.csv", RECORDS)
    OTHERS[name](tmp_path / name)
    assert simcluster.measure(tmp_path).record.repeated_steps == 30
    with pytest.raises(InputError, match=name):
        simcluster.measure(tmp_path / name)


def test_a_table_of_the_run_that_cannot_be_read_is_warned_of(tmp_path):
    write_table(tmp_path / "first.csv", RECORDS)
    (tmp_path / "second.csv").write_text("step,timestamp\n302,soon\n303,later\n")
    (warning,) = files.read_logs([tmp_path], MeasureOptions()).warnings
    assert "may be part of the run" in warning
    assert "second.csv:2" in warning


@pytest.mark.parametrize(
    "content", [random.Random(0).randbytes(10**5), b"\0" * 10**5, b"\0\0\x80?" * 25_000]
)
def test_only_the_start_of_a_checkpoint_is_read(tmp_path, monkeypatch, content):
    def only_the_log(path, *size):
        assert path.name == "steps.csv"
        return opening.text_blocks(path, *size)

    write_table(tmp_path / "steps.csv", RECORDS)
    (tmp_path / "3f9a").write_bytes(content * 10)
    monkeypatch.setattr(files, "text_blocks", only_the_log)
    assert len(files.read_logs([tmp_path], MeasureOptions()).files) == 1


def test_progress_rises_to_the_end(tmp_path):
    for rank in range(3):
        log = write_table(tmp_path / f"{rank}.csv", RECORDS)
        log.write_text(log.read_text() + "\n" * 10**6)
    shown = []
    with files.reporting_to(lambda *each: shown.append(each)):
        files.read_logs([tmp_path], MeasureOptions())
    assert sorted({done for label, done, _ in shown if label == "Reading"}) == [1, 2, 3, 4]
    assert shown[-1] == ("Reading", 4, 4)


def test_rows_that_never_advance_meet_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_RECORDS", 1000)
    (log := tmp_path / "log").write_text("step,timestamp\n" + f"1,{EPOCH}\n" * 1001)
    with pytest.raises(InputError, match=r"over 1,000 records.*limit"):
        simcluster.measure(log)


@pytest.mark.parametrize("pattern", [None, r"(?P<time>\d\S+ \S+) .*step (?P<step>\d+)"])
def test_a_long_line_of_times_is_passed_over(tmp_path, pattern):
    """A search that is quadratic in the line would take minutes."""
    form = (
        "{time:%F %T} - INFO - step {step} loss 2"
        if pattern
        else "{time:%F %T} - step: {step} loss:"
    )
    log = write_text(tmp_path / "log", RECORDS, form)
    log.write_text(log.read_text() + "step: " + "2026-03-02 08:00:00 " * 30_000 + "\n")
    assert simcluster.measure(log, pattern=pattern).record.repeated_steps == 30


def write_events(path, opened, tag, records):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        write = RecordWriter(file).write
        write(Event(wall_time=EPOCH + opened, file_version="brain.Event:2").SerializeToString())
        for time, step in records:
            summary = {"value": [{"tag": tag, "simple_value": 2.5}]}
            write(Event(wall_time=EPOCH + time, step=step, summary=summary).SerializeToString())


@pytest.mark.parametrize(("train", "other"), [("loss_train", "loss_val"), (".", "validation")])
def test_a_second_writers_file_is_no_start(tmp_path, train, other):
    write_events(tmp_path / "events.out.tfevents.1", 0, "loss", [])
    write_events(tmp_path / train / "events.out.tfevents.1", 0, "loss", RECORDS[:130])
    write_events(tmp_path / other / "events.out.tfevents.2", 505, "loss", [(505, 50)])
    log = files.read_logs([tmp_path], MeasureOptions())
    assert (log.marks.time.tolist(), len(log.steps.time)) == ([EPOCH], 130)


def test_deepspeeds_axis_counts_samples(tmp_path):
    write_events(tmp_path / "events.out.tfevents.1", 0, "Train/Samples/train_loss", RECORDS)
    assert files.read_logs([tmp_path], MeasureOptions()).counter == "samples"
