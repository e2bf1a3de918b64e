"""Fits models to a fault log and makes a scenario from them, for `simcluster fit`.

Start at `pipeline`, which runs the steps in order. `counts`, `gaps`, `weibull`, `bursts`,
`burst_sizes`, `neighbours` and `repairs` each estimate one kind of thing, and `model_choice` picks
among their models. `forecast` carries the choice past the log's end, by `recent_rate`, and
`checks` compares it with the log by simulation.
"""
