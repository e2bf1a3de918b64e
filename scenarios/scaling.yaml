# Faults grow in step with the cluster, while each costs the whole job the same minutes. At a
# million GPUs they come faster than a ten-minute recovery ends, and goodput is 4%. Recovery in
# 30 seconds, with a shorter pause for checkpoints, keeps two thirds.
name: scaling
description: Goodput from 1,000 to 1,000,000 GPUs, with slow and with fast recovery.

cluster: {gpus: 1000}

failures:
  # The Llama 3 paper's 419 interruptions in 54 days on 16,384 GPUs, all put down to GPUs.
  gpu: {scope: gpu, observed: {faults: 419, over: 54 d, parts: 16384}}

# As in llama3-405b: the bandwidth is the paper's, and the times are assumptions.
checkpoint: {interval: daly, parameters: 405B, stall: 10 s}
storage: {bandwidth: 2 TB/s}
recovery: {detection: 2 min, reschedule: 2 min, restart: 5 min, restore: 1 min}

policies:
  restart_in_10_min: {}
  restart_in_30_s:      # assumptions
    recovery: {detection: 10 s, reschedule: 0, restart: 20 s, restore: 0}
    checkpoint.stall: 1 s

sweep:
  cluster.gpus: [1000, 3000, 10000, 30000, 100000, 300000, 1000000]

run: {horizon: 30 d, replications: 200}
