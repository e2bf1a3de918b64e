"""The calculator's inputs: a tab, a link, a preset and parameters, merged and checked."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simcluster.calculator.links import is_link, read_link, write_link
from simcluster.calculator.parameters import MODES, PARAMETERS, PRESETS, TABS, Preset, Value
from simcluster.errors import InputError, Problem, argument
from simcluster.units import parse_share, quoted
from simcluster.units.text import nearest


@dataclass(frozen=True)
class Inputs:
    """The checked parameters of one calculator tab. `inputs["M"]` is in the parameter's unit."""

    tab: str
    values: dict[str, Any]
    defaults: dict[str, Any]
    """The values that the user did not give."""
    ignored: list[str]
    """The parameters that were given but belong to another mode or, in a link, another tab."""

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def in_base_units(self, name: str) -> float:
        """Return a parameter's value in seconds, bytes or bytes per second."""
        return self[name] * PARAMETERS[name].unit.size

    @property
    def link(self) -> str:
        return write_link(self.tab, self.values)


def resolve_inputs(target: str | None, example: str | None, flags: Mapping[str, object]) -> Inputs:
    """Return the checked inputs for `target`, a tab or a link, or raise `InputError`.

    `flags` override a link's parameters, which override those of the preset `example`. A flag of
    None counts as not given.
    """
    tab, pairs = read_link(target) if target and is_link(target) else (target, [])
    linked = _named(pairs, [*PARAMETERS, "example"])
    typed = _named(((n, v) for n, v in flags.items() if v is not None), PARAMETERS)
    linked_example = linked.pop("example", None)
    chosen = example or linked_example
    preset = PRESETS[_known(str(chosen), PRESETS, "preset")] if chosen else None
    tab = _tab(tab, preset, [*linked, *typed])
    if strays := [name for name in typed if name not in TABS[tab]]:
        cause, hint = f"the {tab} tab has no such parameter", f"it takes {', '.join(TABS[tab])}"
        raise InputError(*(Problem(cause, hint, name) for name in strays))
    own = linked | typed
    given = _read(tab, {**(preset.inputs if preset else {}), **own})
    names = list(TABS[tab])
    if tab == "mtbf":
        given["mode"] = given.get("mode") or _mode(own)
        unread = MODES["observed" if given["mode"] == "fleet" else "fleet"]
        names = [name for name in names if name not in unread]
    inputs = {name: given.get(name, TABS[tab][name].default) for name in names}
    if tab == "serve":
        inputs["need"] = _need(inputs)
    inputs = {name: value for name, value in inputs.items() if value is not None}
    defaults = {name: value for name, value in inputs.items() if name not in given}
    return Inputs(tab, inputs, defaults, [name for name in own if name not in names])


def option_problems(tab: str, plot: Path | None, claimed: str | float | None) -> list[Problem]:
    """Return the problems with asking this tab for a chart, or to check a claimed goodput."""
    problems, on_plot, on_claim = [], argument("plot"), argument("claimed")
    if plot and tab not in ("mtbf", "interval"):
        problems.append(Problem(f"the {tab} tab has no chart", "mtbf and interval do", on_plot))
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        problems.append(Problem("unknown format", "end the name in .png, .svg or .pdf", on_plot))
    if claimed is not None and tab != "interval":
        problems.append(Problem("it checks a goodput", "use it on the interval tab", on_claim))
    try:
        parse_share(0 if claimed is None else claimed)
    except InputError as error:
        problems += [Problem(each.cause, each.hint, on_claim) for each in error.problems]
    return problems


def _known(name: str, known: Collection[str], kind: str) -> str:
    """Return the known name that matches in any case. Raise `InputError` if none does."""
    near = nearest(name.strip(), known)
    if near and near.lower() == name.strip().lower():
        return near
    hint = f"did you mean {near}?" if near else f"use one of {', '.join(known)}"
    raise InputError(Problem(f"there is no {kind} {quoted(name)}", hint))


def _named(pairs: Iterable[tuple[str, object]], known: Collection[str]) -> dict[str, object]:
    """Return the values by parameter name. Raise `InputError` if one is given two values."""
    values: dict[str, object] = {}
    for written, value in pairs:
        name = _known(written, known, "parameter")
        if values.setdefault(name, value) is not value and values[name] != value:
            cause = f"given twice, as {quoted(values[name])} and {quoted(value)}"
            raise InputError(Problem(cause, "keep one", name))
    return values


def _tab(written: str | None, preset: Preset | None, names: list[str]) -> str:
    """Return the tab that was named, else the preset's, else the only one with these parameters."""
    if written:
        tab = _known(written, TABS, "tab")
        if preset and preset.tab != tab:
            cause = f"this preset is for the {preset.tab} tab, not for {tab}"
            raise InputError(Problem(cause, "leave the tab out", "example"))
        return tab
    fitting = [tab for tab in TABS if all(name in TABS[tab] for name in names)]
    if preset or len(fitting) == 1:
        return preset.tab if preset else fitting[0]
    hint = (
        f"name one of {', '.join(TABS)} (after # in a link), or a preset with {argument('example')}"
    )
    raise InputError(Problem("no tab is named", hint))


def _read(tab: str, typed: Mapping[str, object]) -> dict[str, Value]:
    values, problems = {}, list[Problem]()
    for name, parameter in TABS[tab].items():
        if name in typed:
            try:
                values[name] = parameter.read(name, typed[name])
            except InputError as error:
                problems += error.problems
    if problems:
        raise InputError(*problems)
    return values


def _mode(typed: Collection[str]) -> str:
    """Return the mode of the `mtbf` tab, `fleet` or `observed`, that the typed parameters imply."""
    modes = [mode for mode, names in MODES.items() if any(name in typed for name in names)]
    if len(modes) > 1:
        hint = "give mode fleet (gpus, mtbf) or mode observed (fails, days, on)"
        raise InputError(Problem("parameters of both modes are given", hint, "mode"))
    return modes[0] if modes else "fleet"


def _need(inputs: Mapping[str, Any]) -> int:
    """Return how many replicas must be up. Raise `InputError` if the pod holds too few."""
    pod, rep, need = inputs["pod"], inputs["rep"], inputs["need"]
    if rep > pod:
        cause = f"a replica of {rep:,} GPUs does not fit in a pod of {pod:,}"
        raise InputError(Problem(cause, f"rep is from 1 to pod, {pod:,}", "rep"))
    replicas = pod // rep
    if need is not None and need > replicas:
        cause = f"{need:,} is more replicas than the pod holds"
        raise InputError(Problem(cause, f"need is from 1 to pod ÷ rep, {replicas:,}", "need"))
    return need or max(1, replicas - 1)
