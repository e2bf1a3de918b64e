import html
import io
import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

import simcluster
from simcluster.cli.options import complain
from simcluster.report.blocks import Table
from simcluster.report.console import show
from simcluster.report.index_page import print_index
from simcluster.report.tables import ledger
from simcluster.report.terminal import print_summary
from simcluster.report.view import ResultView
from tests.report.helpers import MARKUP, SCENARIOS, result
from tests.study.helpers import ROOT, SMALL, cli


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def lines_of(shown, capsys, verbose=True):
    print_summary(shown, verbose=verbose)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("name", SCENARIOS)
def test_every_kind_of_summary_fits_80_columns(name, verbose, capsys, monkeypatch):
    print_summary(result(name), verbose=verbose)
    text = capsys.readouterr().out
    lines = text.splitlines()
    assert 10 < len(lines) <= (200 if verbose else 48)
    assert max(map(cell_len, lines)) <= 80
    if name != "hostile":  # whose names are longer than a line
        monkeypatch.setenv("COLUMNS", "110")
        print_summary(result(name), verbose=verbose)
        assert words(text) == words(capsys.readouterr().out)


def words(text):
    return set(re.sub("[─━╸]", "", text).split())


def test_one_screen_has_the_range_the_odds_the_cost_the_drivers_and_the_time(tmp_path, capsys):
    options = "--set cluster.gpu_hour_cost=2 --replications 256 --out"
    out = cli("run", "llama3-plan", *options.split(), tmp_path).stdout
    assert len(out.splitlines()) <= 24
    (row,) = simcluster.read(tmp_path).data["results"]
    spread, text = row["goodput_spread"], " ".join(out.split())
    first, second, *_ = sorted(row["finish_drivers"].items(), key=lambda each: -each[1])
    for part in (
        f"{spread['p5']:.1%} to {spread['p95']:.1%} in 9 runs out of 10",
        f"deadline of 7 March in {row['deadline_met']:.0%} of runs",
        f"costs {row['cost'] / 1e6:.3g}M for {row['cost'] / 2e6:.3g}M GPU-hours",
        "Measure {} first: it explains {:.0%}".format(*first),
        "{} explains {:.0%}".format(*second),
        "Look at recovery first",
        f"lost work {row['ledger_s']['lost_work'] / row['wall_s']:.2%}",
    ):
        assert part in text
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "What is not known" in page and (tmp_path / "finish.png").exists()
    assert "Not checked against the exact formula" not in text
    assert "Not checked against the exact formula" in cli("report", tmp_path, "--verbose").stdout


def test_small_losses_share_a_line_that_keeps_the_total():
    view = ResultView(result("sync-one-fault"))
    lines = ledger(view, view.training, most=3).rows
    # Of 4,365 s: 300 stalled, 180 lost, and 285 in the parts of one recovery.
    assert [line[1] for line in lines] == ["82.47%", "4.12%", "6.87%", "6.53%"]


def test_a_table_too_wide_for_its_words_is_split_and_keeps_its_labels(capsys):
    names = [f"a_long_policy_name_{n}" for n in range(6)]
    show(Table(["", *names], [["goodput", *"123456"]], range(1, 7)))
    out = capsys.readouterr().out
    assert [word for word in out.split() if "_" in word] == names
    assert re.findall(r"goodput +(\d) +(\d) +(\d)", out) == [tuple("123"), tuple("456")]


def test_a_terminal_gets_errors_wrapped_between_words_and_a_file_gets_one_line(capsys, monkeypatch):
    message = "run.yaml:3: " + "a-long-word " * 9 + "end"
    complain(message)
    assert capsys.readouterr().err == f"{message}\n"
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    complain(message)
    err = capsys.readouterr().err
    assert err.split() == message.split() and max(map(len, err.splitlines())) <= 80


def test_the_index_says_which_command_made_each_folder(tmp_path):
    (file := tmp_path / "a.yaml").write_text(SMALL)
    cli("run", file, "--workers", "1", "--out", tmp_path / "all/one")
    cli("compare", file, "--vary", "recovery.restart=1 min,2 min", "--out", tmp_path / "all/two")
    assert re.search(r"two .* compare\n", cli("report", tmp_path / "all").stdout)
    page = html.unescape((tmp_path / "all/index.html").read_text(encoding="utf-8"))
    assert f"simcluster run {file.name}<" in page
    assert f"simcluster compare {file.name} --vary 'recovery.restart=1 min,2 min'<" in page


def test_the_figures_of_a_case_worked_by_hand(capsys):
    lines = lines_of(result("sync-one-fault"), capsys)
    for start in (
        "productive 82.47% 1 h",
        "lost work 4.12% 3 min",
        "checkpoint stall 6.87% 5 min",
        "restore 1.03% 45 s",
        "Not checked against the exact formula: failures.crash is scripted",
        "MTBI 72.8 min",
        "checkpoint interval 10 min",
        "checkpoints 5",
        "crash 1 10.65% 7.75 min",
        "fault to first step 4.75 min",
    ):
        assert any(line.startswith(start) for line in lines), start
    assert not [line for line in lines if line.startswith(("straggler", "evictions", "tokens"))]


def test_steps_quantiles_and_operators_figures_appear_where_they_apply(capsys):
    shown = result("plain")
    shown.data["results"][0]["restarts_from_zero"] = 0.25
    text = "\n".join(lines_of(shown, capsys))
    # 2 d of 6 s steps, at 4 million tokens each.
    for part in ("20 min (200 steps)", "finish time P99", "115 billion", "restarts from zero 0.25"):
        assert part in text


def test_a_disagreement_among_rows_not_shown_in_detail_is_still_said(capsys):
    shown = result("twenty")
    shown.data["results"][-1]["closed_form"].update(agrees=False, tolerance=0.001, reason=None)
    assert "DISAGREES with the exact formula for “every 105 minutes”" in " ".join(
        lines_of(shown, capsys, verbose=False)
    )


def test_a_crossed_sweep_puts_each_goodput_under_its_own_point(capsys):
    shown = result("grid")
    at_one_minute = [
        row for row in shown.data["results"] if row["values"]["recovery.restart"] == 60
    ]
    for row, mean in zip(at_one_minute, (0.1, 0.2, 0.3), strict=True):
        row["goodput"]["mean"] = mean
    lines = lines_of(shown, capsys)
    assert "restart 1,024 4,096 16,384" in lines
    assert "1 min 10.00% 20.00% 30.00%" in lines


def test_names_are_never_markup_or_escapes_and_warnings_go_to_stderr(capsys):
    shown = result("hostile")
    shown.data["name"] = "\x1b]0;title\x07"
    shown.data["warnings"] = [{"code": "", "message": "[red]look\x1b[2J", "rows": []}]
    print_summary(shown)
    out, err = capsys.readouterr()
    assert MARKUP in out
    assert "\x1b" not in out + err
    assert r"warning: [red]look\x1b[2J" in err
    assert "warning" not in out


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_a_terminal_that_knows_only_ascii_gets_the_figures_with_their_signs(errors, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii", errors=errors, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    shown = result("sync-one-fault")
    shown.data["results"][0]["closed_form"]["young"] = 3600 / 4365 - 0.25
    print_summary(shown, verbose=True)
    assert b" -25.00" in stream.buffer.getvalue()
    assert b"?" not in stream.buffer.getvalue()


def test_a_first_order_goodput_below_zero_is_not_shown(capsys):
    shown = result("sync-one-fault")
    shown.data["provenance"]["simcluster"] = "0.1.0"  # That release stored such figures.
    shown.data["results"][0]["closed_form"].update(young=-0.25, daly=0.5, exact=0.5)
    assert "goodput 82.47% – 50.00% 50.00%" in lines_of(shown, capsys)


def test_the_index_ends_with_one_table_and_the_failures(capsys):
    print_index([result("sync-one-fault"), result("serving")], {"bad.yaml": "the disk is [full]"})
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(line.startswith("sync-one-fault 82.47%") for line in lines)
    assert any("seven" in line for line in lines)
    assert lines[-2:] == ["1 scenario failed", "bad.yaml: the disk is [full]"]


@pytest.mark.parametrize(
    ("others", "last", "word"),
    [(True, True, "agrees"), (True, None, "partly"), (None, False, "DISAGREES")],
)
def test_the_index_says_agrees_only_if_every_row_does(capsys, others, last, word):
    shown = result("twenty")
    for row in shown.data["results"]:
        row["closed_form"]["agrees"] = others
    row["closed_form"]["agrees"] = last
    print_index([shown], {})
    assert word in capsys.readouterr().out


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("report.terminal", set()),
        ("report.console", {"numpy", "pydantic"}),
        ("cli.main", {"numpy", "pydantic", "rich"}),
    ],
)
def test_the_terminal_views_load_no_plotting_library(module, unwanted):
    code = f"import sys, simcluster.{module}; print(*sorted(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    modules = set(run.stdout.split())
    assert f"simcluster.{module}" in modules
    assert not modules & {"matplotlib", "jinja2", "numba", *unwanted}


def test_no_range_is_given_where_nine_runs_in_ten_are_alike(capsys):
    shown = result("plain")
    shown.data["results"][0]["goodput_spread"].update(p5=1.0, p50=1.0, p95=1.0, max=1.0)
    assert "95% interval" in lines_of(shown, capsys, verbose=False)[2]
