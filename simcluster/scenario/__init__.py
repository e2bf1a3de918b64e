"""Turn a scenario file into a frozen, validated `Scenario`.

`model` declares every key, `derived` works out what a scenario implies for a job, and `parsing`
reads and writes files. Each imports only those named before it.
"""
