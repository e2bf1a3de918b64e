# A local tier makes ordinary faults cheap. It is no help against silent corruption, which spoils
# every checkpoint taken until someone notices. Then the job needs an old durable one that is still
# kept and can be read. With none left it starts from zero, so keeping 3 and not 24 halves goodput.
# The run warns of those restarts.
name: two-tier
description: Local and durable checkpoints, when some are corrupt and some faults are silent.

cluster: {gpus: 16384}
job: {step_time: 6 s}   # as in llama3-405b

failures:               # the counts are the Llama 3 paper's
  gpu: {scope: gpu, observed: {faults: 413, over: 54 d, parts: 16384}}
  silent:
    scope: gpu
    observed: {faults: 6, over: 54 d, parts: 16384}
    latent: {distribution: exponential, mean: 1 h}   # until it is noticed (assumption)

checkpoint:             # all assumptions
  interval: 30 min
  parameters: 405B
  stall: 10 s
  corrupt: 1%
  keep: 24

storage: {bandwidth: 2 TB/s}      # the Llama 3 paper's
recovery: {detection: 2 min, reschedule: 2 min, restart: 5 min, restore: 1 min}   # assumptions

policies:
  durable_only: {}
  two_tiers:
    checkpoint.local: &local {interval: 10 steps, stall: 0.5 s, restore: 10 s, replica: node}
  two_tiers_keep_3: {checkpoint.local: *local, checkpoint.keep: 3}

run: {horizon: 54 d, replications: 500}
