"""On first use, compile the timeline in a second process while this one compiles the kernel.

The other process only fills the cache. If it fails, this one compiles the timeline as well.
"""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np

from simcluster.compiled import needs_compiling
from simcluster.engines import kernel
from simcluster.engines.kernel.replication import run_replications
from simcluster.engines.plan import make_plan
from simcluster.scenario.model import Cluster, Job, Run, Scenario
from simcluster.structs import pack
from simcluster.timeline import Sampler
from simcluster.timeline.events import fill_timelines
from simcluster.timeline.records import Fault, FaultNotice, Slowdown, Timelines

_ANY = Scenario("any", Cluster(1), Run(1.0), (Job("job", 0, 1),))


@cache
def compile_both() -> None:
    """Compile the kernel and the timeline in parallel, if neither is cached yet."""
    if not (needs_compiling(run_replications) and needs_compiling(fill_timelines)):
        return
    with ExitStack() as waiting:
        with suppress(OSError):
            waiting.enter_context(_start_other())
        offsets = np.zeros((1, 3), np.int64)
        none = Timelines(
            pack(Fault, []),
            pack(Slowdown, []),
            pack(FaultNotice, []),
            offsets,
            np.zeros(0, np.int64),
        )
        kernel.run(make_plan(_ANY), none, 0)


def _start_other() -> subprocess.Popen[bytes]:
    path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


if __name__ == "__main__":
    Sampler(_ANY, 1.0).draw(range(1))
