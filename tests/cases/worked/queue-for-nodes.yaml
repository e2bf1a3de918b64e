# Job b has waited longer, so it gets job a's node when that is back at 350 s. Job a gets b's at 650 s.
cluster: {nodes: 4, spare_nodes: 0, reentry: {test: 50 s}}
jobs: {a: {nodes: 2}, b: {nodes: 2}}
failures:
  long: {scope: node, events: [{at: 100 s, part: 2}], repair: 500 s}
  short: {scope: node, events: [200 s], repair: 100 s}
checkpoint: {interval: never}
recovery: {restart: 0 s}
run: {horizon: 1000 s}
