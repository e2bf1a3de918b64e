# Two groups are too few. The job restarts when a third has its node, at 400 s, without the fourth.
cluster: {nodes: 4, spare_nodes: 0}
job: {step_time: 10 s, elastic: {group_nodes: 1, min_groups: 3, resize: 10 s}}
failures:
  long: {scope: node, events: [102 s], repair: 900 s}
  short: {scope: node, events: [{at: 100 s, part: 1}], repair: 300 s}
checkpoint: {interval: never}
recovery: {detection: 5 s, restart: 50 s}
run: {horizon: 650 s}
