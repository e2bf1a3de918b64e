cluster:
  nodes: 100
  spare_nodes: 7%
  domains: {row: {racks: 12}, feed: {nodes: 2}}
  reentry: {test: 2 h, catches: 80%}
  gpu_hour_cost: 2.5
job:
  work: 30 d
  deadline: 35 d
  step_time: 10 s
  eviction: {below: 95%, after: 10 min}
  jitter: 1%
  overheads: {evaluation: 1%, data_stalls: 0.5%}
  on_notice: batch
  mfu: 40%
  tokens_per_step: 16M
failures:
  node:
    scope: node
    mtbf: 1 y
    repair: {distribution: weibull, mean: 1 d, shape: 0.8}
    notice: {lead: 7 d, share: 60%}
    burn_in: 3 d
    lemons: {share: 2%, factor: 10}
  cooling: {scope: row, mtbf: 5 y}
  feed: {scope: feed, mtbf: 50 y, burst: {followers: 1, delay: 1 min, within: rack}}
  driver: {scope: node, mtbf: 20 d, kind: software, active: {from: 10 d, for: 36 h}}
  silent: {repair: 0 s, scope: gpu, mtbf: 500 y, latent: 6 h}
  upgrade: {scope: cluster, events: [14 d], kind: planned, outage: 2 h}
checkpoint:
  stall: 1 min
  keep: 5
  corrupt: 1%
  local: {interval: 10 steps, stall: 1 s, restore: 5 s, replica: rack}
recovery:
  detection: 1 min
  ladder:
    - {name: in-process, restart: 10 s, handles: [software, application], success: 90%}
    - {name: requeue, reschedule: 5 min, restart: 5 min}
run: {precision: 0.01%, budget: 8 h}
