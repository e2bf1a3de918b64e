# After a gap of 10 s Daly's interval is under 4 s, so the write's 50 s is used: pauses at 70 and 121.
cluster: {nodes: 4}
failures: {crash: {scope: node, events: [10 s, 20 s]}}
checkpoint:
  {interval: 100 s, mode: async, stall: 1 s, write_time: 50 s, schedule: {kind: adaptive, memory: 1}}
recovery: {restart: 0 s}
run: {horizon: 150 s}
