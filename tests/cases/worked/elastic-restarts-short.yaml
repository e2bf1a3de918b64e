# The power fault loses all work. At 308 s the job is back with the three groups that have nodes.
cluster: {nodes: 4, spare_nodes: 0}
job: {step_time: 10 s, elastic: {group_nodes: 1, resize: 10 s}}
failures:
  crash: {scope: node, events: [103 s], repair: 1000 s}
  power: {scope: cluster, events: [253 s], kind: software}
checkpoint: {interval: never}
recovery: {detection: 5 s, restart: 50 s}
run: {horizon: 500 s}
