cluster: {nodes: 12}
job: {step_time: 2 s, elastic: {group_nodes: 4, min_groups: 2, resize: 10 s}}
failures: {node: {scope: node, mtbf: 30 d}}
checkpoint: {stall: 30 s, schedule: {kind: adaptive, memory: 20}}
run: {horizon: 1 w}
sweep:
  cluster.nodes: {from: 8, to: 30, points: 3}
recovery: {restart: 0 s}
