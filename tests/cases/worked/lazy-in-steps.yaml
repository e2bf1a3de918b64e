# Intervals of 100, 104.9 and 148.3 s round to 100, 100 and 150, and the last commits at 380 s.
cluster: {nodes: 4}
job: {step_time: 10 s}
failures: {crash: {scope: node, events: [400 s]}}
checkpoint: {interval: 100 s, stall: 10 s, schedule: {kind: lazy, shape: 0.5}}
recovery: {restart: 0 s}
run: {horizon: 450 s}
