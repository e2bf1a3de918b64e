"""Training jobs that are played step by step, so that the truth about their logs is known.

This shares no code with the simulator or with `measure`.
"""

import math
import random
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple


@dataclass(frozen=True)
class Job:
    """Times are in seconds, and intervals in steps."""

    steps: int = 6000
    pace: float = 10.0
    jitter: float = 0.0
    log_every: int = 10
    save_every: int = 200
    stall: float = 30.0
    write: float = 0.0
    """Above 0, saves are async, and one waits for the write before it."""
    eval_every: int = 0
    eval_s: float = 0.0
    mtbf: float = math.inf
    """Of time spent training."""
    down: float = 600.0
    down_sigma: float = 0.0
    restart: float = 90.0
    replay: float = 0.0
    """What each step before the checkpoint adds to a stop."""
    limit: float = math.inf
    queue: float = 1800.0
    saves_at_limit: bool = True
    requeues: bool = False
    """Whether a fault ends the allocation too."""
    batch: int = 512
    ramp: tuple[int, int, int] | None = None
    """As Megatron-LM's --rampup-batch-size: the first size, its increment, and the samples."""
    change: tuple[int, str, float] | None = None
    """From this step on, this field is so many times as large."""

    def at(self, step):
        """The job as it is once it has reached this step."""
        if not self.change or step < self.change[0]:
            return self
        _, name, factor = self.change
        value = getattr(self, name)
        return replace(self, change=None, **{name: type(value)(value * factor)})

    def batch_at(self, samples):
        if not self.ramp:
            return self.batch
        first, increment, over = self.ramp
        rises = int(samples / (over / ((self.batch - first) / increment)))
        return min(first + rises * increment, self.batch)

    def scenario(self, steps):
        """The settings of a scenario in which a job that never changes does so many steps."""

        def spread(mean):
            return {"distribution": "lognormal", "mean": f"{mean} s", "sigma": self.down_sigma}

        job = {"step_time": f"{self.pace} s", "work": f"{steps} steps"}
        saves = {"interval": f"{self.save_every} steps", "stall": f"{self.stall} s"}
        recovery = {"reschedule": spread(self.down), "restart": f"{self.restart} s"}
        if self.eval_every:
            share = self.eval_s / (self.eval_s + self.eval_every * self.pace)
            job["overheads"] = {"pauses": f"{share:%}"}
        if self.write:
            saves |= {"mode": "async", "write_time": f"{self.write} s"}
        if self.limit < math.inf:
            limit = {"limit": f"{self.limit} s", "save": self.saves_at_limit}
            job["allocation"] = limit | {"queue": spread(self.queue)}
            if self.requeues:
                recovery["ladder"] = [{"name": "requeue", "requeue": True}]
        faults = {"stops": {"scope": "cluster", "mtbf": f"{min(self.mtbf, 3e9)} s"}}
        sections = {"job": job, "checkpoint": saves, "recovery": recovery, "failures": faults}
        return {"cluster": {"nodes": 1}} | sections


class Event(NamedTuple):
    time: float
    kind: str
    """start, loaded, ready, step, evaluated, saving, staged, saved, limit or fault."""
    step: int
    batch: int = 0
    samples: int = 0


class Played(NamedTuple):
    job: Job
    events: list[Event]

    def until(self, step):
        """The run up to the first record at or past a step, as a live log would show it."""
        end = next(
            n
            for n, each in enumerate(self.events)
            if each.kind == "step" and each.step >= step and each.step % self.job.log_every == 0
        )
        return Played(self.job, self.events[: end + 1])

    def stops(self, records, *kinds):
        """The count of stops between the first and last of these records.

        Those with no record between them are one, as they are to anybody who watches the log.
        """
        times = [each.time for each in records]
        stops = (each for each in self.events if each.kind in (kinds or ("limit", "fault")))
        return len({bisect_left(times, each.time + 1e-6) for each in stops} - {0, len(times)})

    def goodput(self, since):
        """From an event to the last. Productive time is at the quickest pace that the job had."""
        job, last = self.job, self.events[-1]
        pace = min(job.pace, job.at(last.step).pace)
        return (last.samples - since.samples) / job.batch * pace / (last.time - since.time)


def play(job, seed):
    """Run a job to its last step."""
    draw, events = random.Random(seed), []
    now, saved, furthest, deadline = 0.0, (0, 0), 0, job.limit
    late = job.at(job.steps)

    def around(mean):
        return mean * draw.lognormvariate(-(job.down_sigma**2) / 2, job.down_sigma)

    while True:
        step, samples = saved
        events.append(Event(now, "start", step))
        now += job.restart
        events += [Event(now - 1, "loaded", step)] * (step > 0) + [Event(now, "ready", step)]
        hazard, writing, stop = draw.expovariate(1), None, None
        while not stop:
            it = late if job.change and furthest >= job.change[0] else job
            batch = job.batch_at(samples)
            took = it.pace * batch / job.batch * draw.gauss(1, job.jitter)
            step, samples = step + 1, samples + batch
            phases = [(took, "step")]
            if it.eval_every and step % it.eval_every == 0 and step < job.steps:
                phases.append((it.eval_s, "evaluated"))
            leaving = job.saves_at_limit and now + 2 * took + it.stall + it.write >= deadline
            if (step % it.save_every == 0 or leaving) and step < job.steps:
                ready = now + sum(seconds for seconds, _ in phases)
                phases.append((max(writing[0] - ready, 0) if writing else 0, "saving"))
                phases.append((it.stall, "staged" if it.write else "saved"))
                phases += [(it.write, "written")] * (leaving and it.write > 0)
            for seconds, kind in phases:
                fault = now + hazard * it.mtbf
                hazard -= seconds / it.mtbf
                end = min(fault, math.inf if job.saves_at_limit else deadline)
                stop = None if now + seconds < end else "fault" if end == fault else "limit"
                now = min(now + seconds, end)
                if writing and writing[0] <= now + 1e-6:
                    events.append(Event(writing[0], "saved", writing[1][0]))
                    saved, writing = writing[1], None
                if stop:
                    break
                if kind != "written":
                    events.append(Event(now, kind, step, batch, samples))
                if kind == "saved":
                    saved = step, samples
                elif kind == "staged":
                    writing = now + it.write, (step, samples)
            if step == job.steps and not stop:
                return Played(job, events)
            furthest, stop = max(furthest, step), stop or ("limit" if leaving else None)
        events.append(Event(now, stop, step))
        if stop == "fault":
            now += around(it.down) + job.replay * saved[0]
        if stop == "limit" or job.requeues or now + job.restart >= deadline:
            now += around(job.queue)
            deadline = now + job.limit


def random_job(seed):
    """A job of 2 to 12 days, with some of the things that real ones have."""
    draw = random.Random(f"job {seed}")
    pace = round(draw.uniform(3, 30), 2)
    steps = draw.choice([12_000, 20_000, 30_000])
    work = steps * pace
    save_every = draw.choice([n for n in (100, 200, 250, 500, 1000) if 600 < n * pace < 7200])
    job = Job(
        steps=steps,
        pace=pace,
        jitter=draw.choice([0.002, 0.01, 0.03]),
        log_every=draw.choice([1, 5, 10, 10]),
        save_every=save_every,
        stall=round(draw.uniform(15, min(300, save_every * pace / 5))),
        mtbf=round(work / draw.uniform(5, 60)),
        down=round(draw.uniform(200, 2400)),
        down_sigma=draw.choice([0.0, 0.4, 0.8]),
        restart=round(draw.uniform(60, 240)),
    )
    if draw.random() < 0.3:
        write = round(draw.uniform(0.1, 1.2) * save_every * pace)
        job = replace(job, stall=draw.randint(3, 10), write=write)
    if draw.random() < 0.35:
        every = draw.choice([n for n in (300, 500, 1000, 2000) if n != save_every])
        job = replace(job, eval_every=every, eval_s=round(draw.uniform(0.02, 0.15) * every * pace))
    if draw.random() < 0.25:
        hours = [h for h in (4, 8, 12, 24) if 4 * save_every * pace < h * 3600 < work / 4]
        limit = draw.choice(hours or [math.inf]) * 3600
        saves, requeues = draw.random() < 0.6, limit < math.inf and draw.random() < 0.5
        queue = round(draw.uniform(300, 7200))
        job = replace(job, limit=limit, queue=queue, saves_at_limit=saves, requeues=requeues)
    # A job that seldom reaches a checkpoint would be mended, and not measured.
    job = replace(job, mtbf=max(job.mtbf, round(3 * (save_every * pace + job.write))))
    kind, at = draw.random(), round(draw.uniform(0.2, 0.35) * steps)
    if kind < 0.1:
        return replace(job, ramp=(128, 64, round(steps * 256 * draw.uniform(0.2, 0.9))))
    if kind < 0.3:
        changes = [("pace", 1.4), ("pace", 0.7), ("mtbf", 0.25), ("down", 4), ("save_every", 2)]
        return replace(job, change=(at, *draw.choice(changes)))
    return replace(job, replay=round(3000 / steps, 3)) if kind < 0.35 else job
