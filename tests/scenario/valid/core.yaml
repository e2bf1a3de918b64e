description: Every key of a plain training run.
cluster: {gpus: 16384, gpus_per_node: 8, nodes_per_rack: 2, racks_per_switch: 192}
job: {step_time: 6 s, communication_share: 20%, work: 100k steps}
failures:
  gpu: {scope: gpu, mtbf: 65000 h, shape: 0.7, age: 1 y}
  fabric:
    scope: node
    rate: 10% / y
    burst: {followers: 2, delay: 20 min, within: switch}
    recovery: {detection: 10 min}
  power: {scope: rack, observed: {faults: 4, over: 50 d, parts: 1000, dead_time: 0 s}, outage: 1 h}
  drill: {scope: switch, events: [{at: 2 h, part: 3}, 50 min]}
stragglers:
  thermal: {scope: rack, mtbf: 10 y, speed: 90%, lasts: {distribution: uniform, min: 1 h, max: 3 h}}
checkpoint: {interval: young, mode: async, parameters: 405B, stall: 2 s}
storage: {bandwidth: 500 GB/s}
recovery:
  detection: 60 s
  restart: {distribution: lognormal, mean: 5 min, sigma: 0.5}
run: {seed: 1}
