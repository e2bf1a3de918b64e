import itertools
import warnings
from functools import cache

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.text import Text

import simcluster
from simcluster import InputError
from simcluster.ledger import BUCKETS
from simcluster.report import style
from simcluster.report.plots.window import choose_window
from simcluster.report.traces import read_trace
from simcluster.report.view import ResultView
from tests.report.helpers import result

COLOURS = {name: bucket.colour for name, bucket in BUCKETS.items()}

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def cielab(colour, vision):
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    xyz = to_xyz @ np.clip(np.array(vision) @ linear, 0, 1) / [0.9505, 1, 1.089]
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def areas(plot, colour):
    """The rectangles of one colour in data units, as (left, right, lower, upper)."""
    axes, found = plot.axes[0], []
    for patch in axes.patches:
        if to_hex(patch.get_facecolor()) == colour and patch.get_transform() == axes.transData:
            for corners in patch.get_path().vertices.reshape(-1, 5, 2)[:, :4]:
                (left, lower), (right, upper) = corners.min(axis=0), corners.max(axis=0)
                found.append((left, right, lower, upper))
    return np.array(found)


@pytest.mark.parametrize("vision", VISION)
def test_buckets_without_hatching_to_tell_them_apart_differ_clearly_in_colour(vision):
    for one, other in itertools.combinations(BUCKETS.values(), 2):
        gap = cielab(one.colour, VISION[vision]) - cielab(other.colour, VISION[vision])
        assert one.hatch != other.hatch or np.linalg.norm(gap) > 20, (one, other)


def test_bars_are_as_long_as_their_shares():
    plot = result("sync-one-fault").plot("time")
    for bucket, seconds in {"lost_work": 180, "checkpoint_stall": 300, "restore": 45}.items():
        assert areas(plot, COLOURS[bucket])[0, :2] == pytest.approx([0, seconds / 4365])


def test_the_timeline_shows_what_was_lost_where_it_was_done():
    # Two cycles of 660 s, then 180 s of work until the fault, and 30 s of detection.
    plot = result("sync-one-fault").plot("timeline")
    assert areas(plot, COLOURS["lost_work"])[:, :2] == pytest.approx(np.array([[1320, 1500]]))
    assert areas(plot, COLOURS["detection"])[:, :2] == pytest.approx(np.array([[1500, 1530]]))


def test_the_timeline_gives_each_bucket_its_share_of_the_area():
    plot = result("async-drag-and-straggler").plot("timeline")
    seconds = {"productive": 2808.64, "straggler": 714.4, "checkpoint_drag": 48.96}
    top, height = areas(plot, COLOURS["checkpoint_stall"])[0, 2:] @ [[1, -1], [0, 1]]
    for bucket, expected in seconds.items():
        left, right, lower, upper = areas(plot, COLOURS[bucket]).T
        in_state_lane = lower < top + height
        area = ((right - left) * (upper - lower))[in_state_lane].sum()
        assert area / height == pytest.approx(expected)


def test_the_chosen_stretch_holds_an_interruption_and_is_a_close_up():
    view = ResultView(result("plain"))
    traced = read_trace(view)
    start, end = choose_window(traced)
    assert end - start < (traced.end_s - traced.start_s) / 3
    assert any(start < time < end for time in traced.jobs[0].times("interruption"))


def test_a_window_can_be_asked_for():
    plot = result("plain").plot("timeline", window=("2 h", "5 h"))
    assert plot.axes[0].get_xlim() == (7200, 18000)
    with pytest.raises(InputError, match="window: it holds none of the trace"):
        result("plain").plot("timeline", window=("90 d", "91 d"))


def test_a_heat_map_puts_each_goodput_in_its_own_cell():
    shown = result("grid")
    means = np.array([row["goodput"]["mean"] for row in shown.data["results"]]).reshape(3, 6)
    axes = shown.plot().axes[0]
    assert np.array_equal(axes.collections[0].get_array(), means)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["1,024", "4,096", "16,384"]


def test_a_named_interval_lies_at_its_length():
    # Young's interval is √(2 × 60 s × 20,000 h / 4,096), and `never` has no place on the axis.
    line = result("intervals").plot().axes[0].lines[0]
    assert line.get_xdata() == pytest.approx([300, (2 * 60 * 20_000 * 3600 / 4096) ** 0.5, 7200])


def test_a_difference_is_drawn_with_its_interval():
    shown = result("pair")
    difference = shown.data["results"][1]["difference"]
    dots = shown.plot().axes[0].lines[-1]
    assert dots.get_xdata() == pytest.approx([difference[end] for end in ("low", "mean", "high")])


OFFERS = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {work: 2 d, deadline: 55 h}
failures: {gpu: {scope: gpu, mtbf: 20000 h}}
checkpoint: {interval: 20 min, stall: 60 s}
recovery: {restart: 5 min}
run: {replications: 20, traces: 1}
other_stops: none
policies:
  dear: {cluster.gpu_hour_cost: 5}
  slow: {checkpoint.interval: 3 h, cluster.gpu_hour_cost: 3}
  cheap: {checkpoint.interval: 30 min}
"""
AXES = {"sweep": {"recovery.restart": ["1 min", "1 h"], "checkpoint.stall": ["10 s", "60 s"]}}


@cache
def offers(by, swept=False):
    return simcluster.compare(simcluster.loads(OFFERS, AXES if swept else {}), by=by)


def deadlines(axes, side):
    return [line.get_xydata()[0, side] for line in axes.lines if line.get_gid() == "reference"]


def test_a_policy_has_one_colour_in_every_plot():
    plots = [offers("cost").plot("cost"), offers("cost").plot("finish")]
    plots += [offers("finish", True).plot(kind) for kind in ("sweep", "differences", "finish")]
    for plot in plots:
        [legend] = plot.legends
        colours = {each.get_label(): each.get_color() for each in legend.legend_handles}
        assert colours == dict(zip(("dear", "slow", "cheap"), style.SERIES, strict=False))


def test_the_legend_of_finish_times_names_every_policy():
    shown = simcluster.run(simcluster.loads(OFFERS.replace("dear", "_dear")))
    [legend] = shown.plot("finish").legends
    assert [text.get_text() for text in legend.texts] == ["_dear", "slow", "cheap"]


def test_a_plot_says_how_many_policies_it_leaves_out():
    prices = "".join(
        f"  at {price}: {{cluster.gpu_hour_cost: {price}}}\n" for price in range(6, 36)
    )
    shown = simcluster.compare(simcluster.loads(OFFERS + prices), by="cost")
    for kind, note in (("cost", "16 of the 33 policies"), ("differences", "first 30 of 32")):
        assert note in " ".join(shown.plot(kind).subfigs[0].get_suptitle().split())


@pytest.mark.slow
@pytest.mark.parametrize("by", ["goodput", "cost"])
def test_the_labels_of_a_search_do_not_hide_its_curve(by):
    plot = simcluster.optimize(simcluster.loads(OFFERS), by=by).plot("optimum")
    style.png(plot)
    [axes] = plot.axes
    points = axes.transData.transform(axes.lines[0].get_xydata())
    assert axes.texts
    assert not any(text.get_window_extent().count_contains(points) for text in axes.texts)


def test_the_deadline_is_drawn_wherever_time_is_an_axis():
    shown = offers("finish")
    for kind in ("cost", "finish"):
        assert deadlines(shown.plot(kind).axes[0], 0) == pytest.approx([55 / 24])
    soonest = min(row.wall_s for row in shown.record.results)
    assert deadlines(shown.plot("differences").axes[0], 0) == pytest.approx([55 - soonest / 3600])
    for panel in offers("finish", True).plot("sweep").axes:
        assert deadlines(panel, 1) == [55 * 3600]


@pytest.mark.parametrize(
    ("due", "words"), [("90 d", "deadline: 90 d →"), ("1 h", "← deadline: 1 h")]
)
def test_an_arrow_points_to_a_deadline_that_would_squeeze_the_curves(due, words):
    shown = simcluster.run(simcluster.loads(OFFERS, {"job.deadline": due, "policies": None}))
    axes = shown.plot("finish").axes[0]
    assert [text.get_text() for text in axes.texts] == [words] and not deadlines(axes, 0)


@pytest.mark.parametrize("work", ["3 h", "9 d", "400 d"])
def test_an_axis_of_dates_has_a_few_ticks_at_either_width(work):
    dated = {"job.work": work, "job.deadline": None, "run.begins": "2027-01-15", "run.traces": 0}
    shown, plots = simcluster.run(simcluster.loads(OFFERS, dated)), []
    with warnings.catch_warnings(action="error"):
        style.Image.of("", lambda: plots.append(shown.plot("finish")) or plots[-1])
    for plot in plots:
        low, high = plot.axes[0].get_xlim()
        assert 2 <= sum(low <= tick <= high for tick in plot.axes[0].get_xticks()) <= 8


def test_the_heat_map_shows_the_leader_and_every_cell_can_be_read():
    shown = simcluster.compare(simcluster.loads(OFFERS, AXES), by="cost")
    plot = shown.plot("heatmap", metric="goodput")
    own = [row.goodput.mean for row in shown.record.results if row.policy == "cheap"]
    mesh = plot.axes[0].collections[0]
    assert sorted(mesh.get_array().ravel()) == sorted(own)
    assert {text.get_color() for text in plot.axes[0].texts} == {style.INK}

    def luminance(colour):
        return ((cielab(colour, VISION["normal"])[0] + 16) / 116) ** 3 + 0.05

    # WCAG 2 asks for a contrast of 4.5.
    assert min(map(luminance, mesh.cmap(np.linspace(0, 1, 50)))) / luminance(style.INK) > 4.5


@pytest.mark.parametrize("kind", ["time", "differences", "timeline", "spread", "interval"])
def test_hostile_names_are_drawn_as_text_inside_the_figure(kind):
    shown = result("hostile")
    shown.data["results"][-1]["interval_s"] = 60
    plot = shown.plot(kind)
    style.png(plot)
    ticks = {t for axes in plot.axes for t in (*axes.get_xticklabels(), *axes.get_yticklabels())}
    texts = [t for t in plot.findobj(Text) if t.get_text() and t.get_visible() and t not in ticks]
    assert any(r"\$x^\$" in text.get_text() for text in texts)
    for text in texts:
        extent = text.get_window_extent()
        assert 0 <= extent.x0 < extent.x1 <= plot.bbox.width, text


def test_an_option_that_a_plot_does_not_take_is_refused():
    with pytest.raises(InputError, match="window: the time plot does not take it"):
        result("plain").plot("time", window=(0, 60))


def test_a_plot_that_does_not_apply_is_refused_with_those_that_do():
    with pytest.raises(
        InputError, match="no plot “heatmap”; they have time, finish, spread and timeline"
    ):
        result("plain").plot("heatmap")
