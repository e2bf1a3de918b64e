"""Every kind of page on a phone and on A4, in Chromium: all of it fits and can be read."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.text import Text

from simcluster.report import style
from simcluster.validation import evidence, formula_checks
from tests.report.helpers import SCENARIOS
from tests.study.helpers import ROOT, SMALL, cli

pytestmark = pytest.mark.slow

PLAN = """
cluster: {gpus: 16384, gpu_hour_cost: 2.5}
job: {work: 10 d, deadline: 2027-01-26, step_time: 6 s}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: 1 h, parameters: 405B}
storage: {bandwidth: 500 GB/s}
recovery: {detection: 1 min, reschedule: 2 min, restart: 5 min}
run: {begins: 2027-01-15, replications: 30}
"""
POLICIES = """
policies:
  hourly: {}
  daly: {checkpoint.interval: daly}
  asynchronous saves: {checkpoint: {mode: async, interval: 5 min, drag: 8%}}
"""
SWEEP = """
sweep:
  failures.gpu.mtbf: [10000 h, 20000 h, 50000 h, 200000 h]
  storage.bandwidth: [100 GB/s, 500 GB/s, 2 TB/s]
  together:
    as planned: {}
    slow restarts: {recovery.restart: 20 min}
    nobody on call at night: {recovery.detection: 1 h}
"""
CROWDED = """
policies:
  hourly: {}
  daly: {checkpoint.interval: daly}
  every 10 minutes: {checkpoint.interval: 10 min}
  every 20 minutes: {checkpoint.interval: 20 min}
  every 30 minutes: {checkpoint.interval: 30 min}
  every 40 minutes: {checkpoint.interval: 40 min}
  every 2 hours: {checkpoint.interval: 2 h}
sweep:
  failures.gpu.mtbf: {from: 10000 h, to: 200000 h, points: 10, scale: log}
"""
"""It fills both tables of the first sheet."""
FEW = ("--replications", 20)
LIVE = ("--total-steps", 6000, "--deadline", "2027-01-15 21:00", "--compare-to", "1 h")
COMMANDS = {
    "run": ("run", "llama3-plan", *FEW),
    "racks": ("run", "nvl72-training", *FEW),
    "serving": ("run", "serving.yaml"),
    "hostile": ("run", "hostile.yaml"),
    "compare": ("compare", "cloud-offers", "--by", "cost", *FEW),
    "sweep": ("compare", "sweep.yaml", "--by", "finish"),
    "crowded": ("run", "crowded.yaml"),
    "optimize": ("optimize", "plan.yaml"),
    "sensitivity": ("sensitivity", "plan.yaml", "--by", "cost"),
    "validate": ("validate", "small.yaml"),
    "evidence": ("validate", "--replications", 30),
    "measure": ("measure", "train.csv", *LIVE),
}
PIXELS = style.pixels
PHONE, A4 = 390, round((210 - 2 * 14) / 25.4 * 96)
"""Widths in CSS pixels. That of A4 is without its margins."""
OUTSIDE = """(width) => [...document.body.querySelectorAll(":not(script, svg *, option)")]
  .filter((each) => each.checkVisibility() && !each.closest("#js-plotly-tester"))
  .filter((each) => each.getBoundingClientRect().right > width + 1 ||
    (each.matches(":not(select, input, svg)") && each.scrollWidth > each.clientWidth + 1))
  .map((each) => each.outerHTML.slice(0, 200))"""
SMALLEST = """() => Math.min(...[...document.body.querySelectorAll(":not(script)")]
  .filter((each) => each.checkVisibility() && !each.children.length && each.textContent.trim())
  .map((each) => parseFloat(getComputedStyle(each).fontSize)))"""
PLOTS = """() => Promise.all([...document.images].map(async (image) => {
  await image.decode();
  const fitted = (image.height * image.naturalWidth) / image.naturalHeight;
  return [image.naturalWidth, Math.min(image.width, fitted)];
}))"""


def drawn_texts(plot, monkeypatch):
    """Draw a plot, and return its pixels and each text that is drawn with its box."""
    seen, draw = {}, Text.draw

    def spy(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            seen[text] = Text.get_window_extent(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", spy)
        picture = PIXELS(plot)
    return picture, seen


def faults_of(plot, texts):
    """Yield what is wrong with a drawn plot: a text that is cut or overlaps, or a hidden curve."""
    name = f"{plot.get_suptitle()} at {plot.get_figwidth()} in:"
    for text, box in texts.items():
        if not (plot.bbox.padded(1).contains(*box.min) and plot.bbox.padded(1).contains(*box.max)):
            yield f"{name} {text.get_text()!r} is cut"
    for (one, box), (other, beside) in itertools.combinations(texts.items(), 2):
        if box.padded(-2).overlaps(beside.padded(-2)):
            yield f"{name} {one.get_text()!r} overlaps {other.get_text()!r}"
    legends = [*plot.legends, *filter(None, (axes.get_legend() for axes in plot.axes))]
    for legend, axes in itertools.product(legends, plot.axes):
        if legend.get_window_extent().overlaps(axes.bbox):
            yield f"{name} its legend covers the axes"
    if max(axes.bbox.width for axes in plot.axes) < 1.5 * plot.dpi:
        yield f"{name} its labels leave the axes no room"


@pytest.fixture
def plots(monkeypatch):
    """What is wrong with the plots that a test draws, and their least text size by pixel width."""
    faults, sizes = [], {}

    def checked(plot):
        picture, texts = drawn_texts(plot, monkeypatch)
        faults.extend(faults_of(plot, texts))
        least = min(text.get_fontsize() for text in texts) / 72 / plot.get_figwidth()
        sizes[round(plot.bbox.width)] = min(least, sizes.get(round(plot.bbox.width), 1))
        return picture

    monkeypatch.setattr(style, "pixels", checked)
    return faults, sizes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper", numbered=False)
    stops = itertools.accumulate(900 if step % 700 == 0 else 6 for step in range(1, 3000))
    log = "".join(f"{1_800_000_000 + time},{step}\n" for step, time in enumerate(stops, 1))
    files = {"plan": PLAN, "sweep": PLAN + POLICIES + SWEEP, "small": SMALL}
    files["crowded"] = PLAN + CROWDED
    for name, text in (files | {name: SCENARIOS[name] for name in ("serving", "hostile")}).items():
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    (folder / "train.csv").write_text(f"timestamp,step\n{log}")
    return folder


def check_phone_and_paper(tab, file, sizes):
    """Hold a page to its width in both media, and leave its PDF beside it."""
    tab.set_viewport_size({"width": PHONE, "height": 844})
    tab.goto(file.as_uri())
    tab.locator("details").evaluate_all("all => all.forEach((each) => (each.open = true))")
    for media, width, legible in (("screen", PHONE, 10), ("print", A4, 7 * 96 / 72)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 1016})
        tab.evaluate("() => new Promise(requestAnimationFrame)")
        for natural, shown in tab.evaluate(PLOTS):
            assert shown * sizes[natural] >= legible, media
        assert tab.evaluate(OUTSIDE, width) == [], media
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert tab.evaluate(SMALLEST) >= legible, media

    # Printed from a desktop's window, which is wider than the paper.
    tab.emulate_media(media="null")
    tab.set_viewport_size({"width": 1400, "height": 900})
    tab.evaluate("() => new Promise(requestAnimationFrame)")
    tab.pdf(path=file.with_suffix(".pdf"), format="A4")
    if shutil.which("pdftotext"):
        check_pdf(tab, file.with_suffix(".pdf"))


def check_pdf(tab, file):
    """Every figure of every table is printed, within the margins, and the sheet is one page."""
    boxes = subprocess.check_output(["pdftotext", "-bbox", file, "-"], text=True)
    words = re.findall(r'xMax="([\d.]+)"[^>]*>([^<]*)</word>', boxes)
    assert max(float(right) for right, _ in words) <= (210 - 14 + 1) / 25.4 * 72
    cells = " ".join(tab.locator("td.figure, .xtick").all_text_contents())
    assert set(re.findall(r"[\d.,]+", cells)) <= set(re.findall(r"[\d.,]+", str(words)))
    if footer := tab.locator(".sheet footer").all_text_contents():
        first = re.findall(r">([^<]*)</word>", boxes.partition("</page>")[0])
        assert set(footer[0].split()[-1:]) <= set(first)


def test_the_check_of_a_plot_finds_each_fault(plots):
    plot, (axes,) = style.figure("A title")
    for x, words in ((0.5, "one"), (0.5, "other"), (0.9, "far too long " * 3)):
        axes.text(x, 0.5, words, in_layout=False)
    axes.legend(axes.plot([0, 1], label="a curve"), ["a curve"])
    style.png(plot)
    found = " ".join(plots[0])
    assert "'one' overlaps 'other'" in found and "long ' is cut" in found and "covers" in found


@pytest.mark.parametrize("kind", COMMANDS)
def test_the_page_of_each_command_fits_and_can_be_read(kind, folder, plots, tab, monkeypatch):
    monkeypatch.chdir(folder)
    # A few of validate's checks and experiments give the same page sooner.
    monkeypatch.setattr(evidence, "_SUITES", {"Fixed work": formula_checks.fixed_work})
    monkeypatch.setattr(evidence, "EXPERIMENTS", evidence.EXPERIMENTS[-2:])
    run = cli(*COMMANDS[kind], "--out", Path("results", kind))
    assert run.exit_code == 0, run.output
    [page] = (folder / "results" / kind).glob("*.html")
    faults, sizes = plots
    check_phone_and_paper(tab, page, sizes)
    assert faults == []


def test_so_do_the_pages_and_the_index_of_both_releases(plots, tab, tmp_path):
    long = "a folder whose name is a good deal longer than a phone is wide"
    for name, stored in {"first": "1/study", long: "1-42453cc/compare-sweep"}.items():
        shutil.copytree(ROOT / "tests/store/formats" / stored, tmp_path / name)
    assert cli("report", tmp_path).exit_code == 0
    faults, sizes = plots
    for page in (f"{long}/report.html", "index.html"):
        check_phone_and_paper(tab, tmp_path / page, sizes)
    assert faults == []
