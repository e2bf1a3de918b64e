# Intervals of 100, 100·√1.1 and 100·√2.2488 s end with a commit at 384.84 s. The fault starts the
# clock again, so the next interval is 100 s.
cluster: {nodes: 4}
job: {work: 500 s}
failures: {crash: {scope: node, events: [400 s]}}
checkpoint: {interval: 100 s, stall: 10 s, schedule: {kind: lazy, shape: 0.5}}
recovery: {restart: 0 s}
