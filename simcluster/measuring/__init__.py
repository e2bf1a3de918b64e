"""Measuring a real run from its training log, and forecasting the rest of it.

`readers` turn files into a `TrainingLog`. `progress` and `counters` put its steps in order, and
`runs` keeps its last run. `accounting` judges each of the `gaps` between records, with `pace`,
`pauses`, `stops`, `checkpoints` and `time_limits`. `calibration` and `trends` turn the account into
a scenario, which `forecast` and `advice` simulate.
"""
