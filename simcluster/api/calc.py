"""`simcluster.calc`: the closed-form calculator."""

from pathlib import Path
from typing import Any

from simcluster.calculator import simulation as simulator
from simcluster.calculator.answers import calculate
from simcluster.calculator.inputs import option_problems
from simcluster.calculator.parameters import PARAMETERS, Value
from simcluster.errors import InputError
from simcluster.report.plots.calculator import chart_file
from simcluster.store.outputs import forcing, write_files


def calc(
    tab: str | None = None,
    *,
    example: str | None = None,
    simulate: bool = False,
    claimed: str | float | None = None,
    plot: str | Path | None = None,
    force: bool = False,
    mode: str | None = None,
    gpus: Value | None = None,
    mtbf: Value | None = None,
    fails: Value | None = None,
    days: Value | None = None,
    on: Value | None = None,
    job: Value | None = None,
    M: Value | None = None,
    delta: Value | None = None,
    R: Value | None = None,
    tau: Value | None = None,
    p: Value | None = None,
    bpp: Value | None = None,
    bw: Value | None = None,
    ngpu: Value | None = None,
    d2h: Value | None = None,
    every: Value | None = None,
    pod: Value | None = None,
    rep: Value | None = None,
    conc: Value | None = None,
    need: Value | None = None,
    mttr: Value | None = None,
    ctx: Value | None = None,
    kvt: Value | None = None,
    fab: Value | None = None,
    pfr: Value | None = None,
    lag: Value | None = None,
    **other_case: Value,
) -> dict[str, Any]:
    """Answer from the closed forms, and return what `simcluster calc --json` prints.

    A parameter that is left out takes its default, and the answer lists it. A bare number is in
    the unit below, and text may carry its own: `delta="2 min"`.

    - `mtbf`: `gpus` and `mtbf` (h), or `fails`, `days` and `on`; `job` (days); `mode`.
    - `interval`: `M` (h), `delta` (s), `R` (s), `tau` (min).
    - `size`: `p` (billions), `bpp`, `bw` and `d2h` (GB/s), `ngpu`, `every` (min).
    - `serve`: `pod`, `rep`, `conc`, `need`, `mtbf` (h), `mttr` (min), `ctx`, `kvt` (MB), `fab`
      (GB/s), `pfr` (tokens/s), `lag` (ms).

    Args:
        tab: `mtbf`, `interval`, `size` or `serve`, or a link to the web calculator.
        example: A preset to start from.
        simulate: Also simulate these inputs, and add the figures as `simulated`.
        claimed: Another tool's goodput, such as "90%", to check. It adds `simulated` and `claimed`.
        plot: A PNG, SVG or PDF file for the chart of the `mtbf` or `interval` tab.
        force: Replace a file of that name that simcluster did not write.
        other_case: A parameter in another case, such as `m` for `M`. Any other name is an error.

    Raises:
        InputError: A parameter is unknown, out of range or of another tab.
    """
    given = {name: v for name, v in locals().items() if name in PARAMETERS and v is not None}
    answer, chart = calculate(tab, example, given | other_case), Path(plot) if plot else None
    if problems := option_problems(answer.inputs.tab, chart, claimed):
        raise InputError(*problems)
    if chart:
        with forcing(force):
            write_files({chart: chart_file(answer, chart.suffix)}, "calc")
    simulation = claim = None
    if simulate or claimed is not None:
        simulation = simulator.simulate(answer)
        claim = None if claimed is None else simulator.check_claim(answer, claimed, simulation)
    return answer.as_dict(simulated=simulation, claimed=claim)
