"""Read fault logs, for `simcluster fit` and for a scenario's `failures.NAME.log`.

`opening` turns a file into text, and `file_formats` that into a `LogTable`. `fault_table` or
`slurm_jobs` picks out the rows that are faults, and `reader` makes a `FaultLog` of them.

The two functions here are for scenarios. They import the readers only when called, since NumPy,
Arrow and pandas would add half a second to every command that loads a scenario without a log.
"""

from pathlib import Path

from simcluster.logs.errors import naming_scenario_keys
from simcluster.logs.fault_log import FaultLog, LogOptions


def read_replay(path: str | Path, options: LogOptions, nodes: int) -> FaultLog:
    """Return the faults that a scenario replays from a log of a fleet of `nodes`."""
    from simcluster.logs.reader import for_replay, read_log

    with naming_scenario_keys():
        return for_replay(read_log(path, options, nodes), nodes)


def read_node_map(
    path: str | Path, log: FaultLog, *, log_nodes: int, nodes_per_rack: int, racks_per_switch: int
) -> tuple[int, ...]:
    """Read a table of racks and switches, and return a node number for each of the log's nodes."""
    from simcluster.logs.node_map import positions

    return positions(Path(path), log, log_nodes, nodes_per_rack, racks_per_switch)
