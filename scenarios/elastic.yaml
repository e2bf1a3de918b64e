# An elastic job drops the replica group that was hit and trains on with the rest. A fault then
# costs detection, two short pauses and one group's share of the restart, and no rollback.
name: elastic
description: Training on without the failed replica group, against restarting the whole job.

cluster: {gpus: 16384}
job: {step_time: 6 s}   # as in llama3-405b

failures:
  # The Llama 3 paper's 419 interruptions in 54 days on 16,384 GPUs, all put down to GPUs.
  gpu: {scope: gpu, observed: {faults: 419, over: 54 d, parts: 16384}}

# As in llama3-405b: the bandwidth is the paper's, and the times are assumptions.
checkpoint: {interval: daly, parameters: 405B, stall: 10 s}
storage: {bandwidth: 2 TB/s}
recovery: {detection: 2 min, reschedule: 2 min, restart: 5 min, restore: 1 min}

policies:               # the groups and the pause are assumptions
  rigid: {}
  elastic: {job.elastic: &groups {group_nodes: 128, min_groups: 12, resize: 30 s}}
  # Daly's interval follows rollbacks, which this elastic job hardly ever has, so it seldom saves.
  # Saving every 4 hours, against faults that the scenario leaves out, costs a tenth of a point.
  elastic_saving_4_hourly: {job.elastic: *groups, checkpoint.interval: 4 h}

run: {horizon: 54 d, replications: 500}
