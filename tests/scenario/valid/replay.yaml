# Ten days of a log of four nodes.
cluster: {nodes: 4}
job: {work: 1 d}
failures:
  recorded: {log: faults.csv, log_nodes: 4, from: 2024-03-01, to: 2024-03-11}
checkpoint: {stall: 1 min}
recovery: {restart: 0 s}
