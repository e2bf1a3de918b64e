"""Finding the columns of a fault's time, node, repair and cause, by their names."""

import re
from collections.abc import Iterable, Sequence

from simcluster.logs.fault_log import LogOptions
from simcluster.logs.refusals import option, refusal
from simcluster.logs.table import HeaderScore, Table, is_blank
from simcluster.units import quoted


def _with_suffixes(stems: str) -> str:
    forms = ("{}", "{}time", "{}at", "{}on", "{}date", "{}datetime", "{}timestamp", "{}ts")
    return " ".join(form.format(s) for s in stems.split() for form in (*forms, "time{}", "date{}"))


def _with_units(stems: str) -> str:
    units = ("", "seconds", "minutes", "hours", "days")
    return " ".join(stem + unit for stem in stems.split() for unit in units)


USUAL_NAMES = {
    "time": (
        _with_suffixes("start started begin failed occurred")
        + " faulttime failuretime failtime faultstart failurestart faultdate failuredate downat",
        "time timestamp datetime eventtime eventdate eventtimestamp ts when epoch unixtime"
        " realtimetimestamp timegenerated",
        _with_suffixes("detected opened created reported logged"),
        "date day days hours seconds t",
    ),
    "node": (
        "failednode faultynode",
        "node nodename nodeid nodenum nodenumber nodeno host hostname hostid",
        "server servername serverid machine machinename machineid computer instance instanceid",
        "nodelist nodes hosts",
    ),
    "end": (
        _with_suffixes("end ended repaired recovered resolved restored fixed returned")
        + " faultend failureend upat",
        _with_suffixes("closed finished cleared stop") + " until",
    ),
    "downtime": (
        _with_units("downtime repairtime repairduration outageduration timetorepair ttr mttr"),
    ),
    "cause": (
        "cause rootcause",
        "faulttypeclass faulttype failuretype errortype category class faultclass",
        "reason failurereason",
        "xid xidcode",
        "component type kind error errorcode fault failure",
        "description desc message",
    ),
}
"""For each role, groups of names from the most telling to the least."""

DURATIONS = _with_units(
    "downtime duration elapsed repairduration outageduration timetorepair ttr mttr"
)
"""Names that cannot be those of instants, as `repair_time` can."""

_UNIT_WORDS = "ns|us|ms|s|secs?|seconds|mins?|minutes|h|hrs?|hours|d|days"
_SUFFIX = re.compile(rf"[ _]*[(\[](.*)[)\]]$|[ _]({_UNIT_WORDS}|utc|local|epoch|unix|iso)$")
_MOST_VALUES_LISTED = 12


def normalize(name: str) -> str:
    """A name without case, punctuation or unit: `Start Time (UTC)` becomes `starttime`."""
    return "".join(filter(str.isalnum, _SUFFIX.sub("", name[:200].strip().casefold())))


def suffix(name: str) -> str:
    """The unit or zone that a name ends with, as in `time_ms` or `Time (UTC)`."""
    found = _SUFFIX.search(name[:200].casefold())
    found = found or re.search("()(seconds|minutes|hours|days)$", name[:200].casefold())
    return (found[1] or found[2] or "").strip() if found else ""


def _aliases(name: str) -> set[str]:
    """The normalised names of a column: its own, and the last part of a nested key."""
    return {normalize(name), normalize(name.rpartition(".")[2])} - {""}


def scorer(roles: Iterable[Iterable[str]]) -> HeaderScore:
    """A function that counts how many of these roles a header names."""
    wanted = [{normalize(name) for name in names} for names in roles]

    def score(row: Sequence[str]) -> int:
        present = set(map(normalize, row[:1000]))
        return sum(bool(names & present) for names in wanted)

    return score


def log_scorer(options: LogOptions) -> HeaderScore:
    """The scorer for the header of a fault log."""
    roles = [
        [*" ".join(groups).split(), *filter(None, [getattr(options, role)])]
        for role, groups in USUAL_NAMES.items()
    ]
    return scorer([*roles, ["jobid"], ["state"]])


def names_time(header: Sequence[str]) -> bool:
    """Whether a header has a usual name for the time of a fault."""
    return bool(scorer([" ".join(USUAL_NAMES["time"]).split()])(header))


def find(table: Table, names: str) -> list[str]:
    """The columns whose normalised name is one of these, separated by spaces."""
    return [column for column in table.columns if _aliases(column) & set(names.split())]


def require(table: Table, name: str, key: str) -> str:
    """The column that the user named in the option `key`. Refuses if there is not one."""
    same = [column for column in table.columns if column.casefold() == name.strip().casefold()]
    found = [name] if name in table.columns else same or find(table, normalize(name))
    if len(found) != 1:
        cause = "several columns answer to" if found else "there is no column"
        raise refusal(f"{cause} {quoted(name)}", how_to_choose(table, key))
    return found[0]


def how_to_choose(table: Table, key: str) -> str:
    """The hint for a doubt about a column: the option that names it, and all the columns."""
    return f"{option(key, 'COLUMN')} takes one of {', '.join(map(quoted, table.columns))}"


def choose(table: Table, options: LogOptions) -> dict[str, str]:
    """Map each role to its column: the one in `options`, or else one with a usual name."""
    given = {role: getattr(options, role) for role in USUAL_NAMES}
    chosen = {role: require(table, name, role) for role, name in given.items() if name}
    if {"end", "downtime"} <= set(chosen):
        raise refusal(f"{option('end')} and {option('downtime')} say the same", "give one")
    for role in USUAL_NAMES:
        if role in chosen or (role in ("end", "downtime") and {"end", "downtime"} & set(chosen)):
            continue
        if column := _usual(table, role, chosen.values()):
            chosen[role] = column
    if "time" not in chosen:
        hint = f"add a header if there is none; {how_to_choose(table, 'time')}"
        raise refusal("no column is named like the time of a fault", hint)
    return {role: chosen[role] for role in USUAL_NAMES if role in chosen}


def _usual(table: Table, role: str, taken: Iterable[str]) -> str | None:
    for names in USUAL_NAMES[role]:
        found = [column for column in find(table, names) if column not in taken]
        if role in ("time", "end"):
            found = [column for column in found if not _is_date_of_another(table, column, found)]
            if len(found) > 1:
                cause = f"any of {listing(found)} could be the {role} of a fault"
                raise refusal(cause, how_to_choose(table, role))
        found = [column for column in found if not _counts_nodes(table, column)]
        if found:
            return min(found, key=lambda column: names.split().index(_usual_name(column, names)))
    return None


def _counts_nodes(table: Table, column: str) -> bool:
    """Whether a column such as `nodes` holds how many there are, and not their names."""
    if column not in find(table, "nodes hosts"):
        return False
    return all(name.isdigit() or is_blank(name) for name in table.labels(column).names)


def _usual_name(column: str, names: str) -> str:
    return min(_aliases(column) & set(names.split()))


def _is_date_of_another(table: Table, column: str, others: list[str]) -> bool:
    return any(sibling(table, other, "time", "date") == column for other in others)


def sibling(table: Table, column: str, word: str, other_word: str) -> str | None:
    """The column named like this one but for a word: `Start Date` for `Start Time`."""
    name = normalize(column)
    found = find(table, name.replace(word, other_word)) if word in name else []
    return found[0] if found else None


def listing(names: Iterable[str]) -> str:
    """The first few names, quoted, for a message."""
    shown = [quoted(name) for name in names]
    more = ", …" if len(shown) > _MOST_VALUES_LISTED else ""
    return ", ".join(shown[:_MOST_VALUES_LISTED]) + more or "none"
