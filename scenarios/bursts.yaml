# Faults that come together cost less than as many that come apart: some strike a job that is
# already down, and others one that has little to lose. Goodput varies more from run to run under
# the large bursts. The mean rate is the same in all three policies.
name: bursts
description: Faults that cluster within a rack or under a switch, at the same mean rate.

cluster: {gpus: 16384, nodes_per_rack: 2, racks_per_switch: 192}    # the Llama 3 paper's

failures:
  # The Llama 3 paper's 419 interruptions in 54 days, all put down to nodes.
  node: {scope: node, observed: {faults: 419, over: 54 d, parts: 2048}}

# As in llama3-405b: the bandwidth is the paper's, and the times are assumptions.
checkpoint: {interval: daly, parameters: 405B, stall: 10 s}
storage: {bandwidth: 2 TB/s}
recovery: {detection: 2 min, reschedule: 2 min, restart: 5 min, restore: 1 min}

policies:               # the bursts are assumptions; `simcluster fit` measures them in a log
  independent: {}
  rack_bursts: {failures.node.burst: {followers: 1, delay: 5 min, within: rack}}
  switch_bursts: {failures.node.burst: {followers: 4, delay: 20 min, within: switch}}

run: {horizon: 54 d, replications: 500}
