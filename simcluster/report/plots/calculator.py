"""The calculator's two charts: MTBF against the GPUs, and goodput against the interval."""

import io
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter

from simcluster.analytic.formulas import daly_goodput, young_goodput
from simcluster.calculator.answers import Answer, IntervalAnswer, MtbfAnswer
from simcluster.report import style
from simcluster.report.text import number, percent
from simcluster.units import HOUR, format_duration


def chart_file(answer: Answer, suffix: str) -> bytes:
    """Return the chart of `calc mtbf` or `calc interval`, in the format of a suffix like `.svg`."""
    chart = _CHARTS[answer.inputs.tab](answer)
    chart.savefig(file := io.BytesIO(), format=suffix[1:].lower())
    return file.getvalue()


def _mtbf_against_gpus(answer: MtbfAnswer) -> style.Plot:
    gpus, gpu_mtbf = answer.gpus, answer.gpu_mtbf_h * HOUR
    point = gpus, gpu_mtbf / gpus
    plot, (axes,) = style.figure(
        f"A failure every {format_duration(gpu_mtbf / gpus)} on {gpus:,} GPUs",
        f"Independent failures, with an MTBF of {number(answer.gpu_mtbf_h)} h for each GPU",
        height=3.4,
    )
    counts = np.array([min(100, max(1, gpus / 10)), max(1e6, 10 * gpus)])
    axes.loglog(counts, gpu_mtbf / counts, color=style.ACCENT)
    axes.plot(*point, "o", color=style.BAD)
    label = f"{gpus:,} GPUs: {format_duration(gpu_mtbf / gpus)}"
    axes.annotate(label, point, (7, 6), textcoords="offset points", size=style.FONT_SIZE)
    axes.set(xlabel="GPUs in the job", ylabel="mean time between failures", xlim=counts)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    style.duration_axis(axes.yaxis, most=12)
    axes.grid(axis="x")
    return plot


def _goodput_against_interval(answer: IntervalAnswer) -> style.Plot:
    inputs, best = answer.inputs, answer.optimal_s
    terms = inputs["delta"], inputs["M"] * HOUR, inputs["R"]
    marks = {"best": best, "Young's": answer.young_s, "Daly's": answer.daly_s}
    if "tau" in inputs.values:
        marks["yours"] = inputs.in_base_units("tau")
    plot, (axes,) = style.figure(
        f"Goodput peaks at {percent(answer.goodput, 1)}, checkpointing every "
        + format_duration(best),
        "Checkpoint pause {}, MTBF {}, recovery {}".format(*map(format_duration, terms)),
        height=3.4,
    )
    low, high = min(best / 12, min(marks.values()) / 2), max(best * 12, max(marks.values()) * 2)
    taus = np.geomspace(low, high, 300).tolist()
    curve = [daly_goodput(tau, *terms) for tau in taus]
    axes.semilogx(taus, curve, color=style.ACCENT, label="Daly's formula")
    first_order = [young_goodput(tau, *terms) for tau in taus]
    axes.plot(taus, first_order, label="to first order", **style.IDEAL)
    for index, (name, tau) in enumerate(marks.items(), 1):
        goodput = daly_goodput(tau, *terms)
        # Hollow, and of different sizes: the three named intervals often all but coincide.
        look = style.series(index)
        look.update(linestyle="", markersize=(13, 9, 5, 8)[index - 1], markerfacecolor="none")
        label = f"{name}: {format_duration(tau)}, {percent(goodput)}"
        axes.plot(tau, goodput, **look, markeredgewidth=1.5, label=label)
    span = max(max(curve) - min(curve), 1e-6)
    axes.set(xlim=(low, high), ylim=(max(0, min(curve) - 0.3 * span), max(curve) + 0.1 * span))
    axes.set(xlabel="checkpoint interval", ylabel="goodput")
    axes.yaxis.set_major_formatter(style.percent_ticks())
    style.duration_axis(axes.xaxis, most=12)
    axes.grid(axis="x")
    style.legend(plot)
    return plot


_CHARTS: dict[str, Any] = {"mtbf": _mtbf_against_gpus, "interval": _goodput_against_interval}
