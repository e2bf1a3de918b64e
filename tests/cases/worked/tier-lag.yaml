# The checkpoint taken at 202 s has not committed at 230 s. The one taken at 336 s has, at 376 s.
cluster: {nodes: 4}
failures: {bug: {scope: node, kind: software, events: [230 s, 376 s]}}
checkpoint: {interval: never, local: {interval: 100 s, stall: 1 s, lag: 40 s, restore: 5 s}}
recovery: {restart: 0 s}
run: {horizon: 400 s}
