# The job keeps its short rack while it trains, and swaps it for the spare at the restart.
cluster: {racks: 2, nodes_per_rack: 2, spare_racks: 1}
job: {nodes_per_rack: 2, step_time: 10 s, elastic: {group_nodes: 1, resize: 10 s}}
failures:
  crash: {scope: node, events: [100 s], repair: 1000 s}
  power: {scope: cluster, events: [215 s], kind: software}
checkpoint: {interval: never}
recovery: {detection: 5 s, restart: 50 s}
run: {horizon: 400 s}
