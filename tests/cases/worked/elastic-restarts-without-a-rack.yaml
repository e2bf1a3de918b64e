# The short rack is let go, and none is free. At 270 s the job is back on its other rack.
cluster: {racks: 2, nodes_per_rack: 2}
job: {nodes_per_rack: 2, step_time: 10 s, elastic: {group_nodes: 2, resize: 10 s}}
failures:
  crash: {scope: node, events: [100 s], repair: 1000 s}
  power: {scope: cluster, events: [215 s], kind: software}
checkpoint: {interval: never}
recovery: {detection: 5 s, restart: 50 s}
run: {horizon: 400 s}
