# The group rejoins with one node at 155 s, and has that one again after the restart, at 320 s.
cluster: {nodes: 4, spare_nodes: 0}
job: {step_time: 10 s, elastic: {group_nodes: 2, resize: 10 s, shrink: true}}
failures:
  crash: {scope: node, events: [100 s], repair: 1000 s}
  power: {scope: cluster, events: [265 s], kind: software}
checkpoint: {interval: never}
recovery: {detection: 5 s, restart: 50 s}
run: {horizon: 420 s}
