# The interval is Daly's for M = 400 s. After one gap of 50 s the mean of two is 225 s, for which
# Daly's interval is 54.785 s. Two such cycles fit before the third fault, and 4.43 s is left over.
cluster: {nodes: 4}
failures: {crash: {scope: node, events: [20 s, 70 s, 200 s]}}
checkpoint: {interval: 74.755556 s, stall: 8 s, schedule: {kind: adaptive, memory: 2}}
recovery: {restart: 0 s}
run: {horizon: 210 s}
