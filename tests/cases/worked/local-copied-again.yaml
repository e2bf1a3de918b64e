# Neighbours fail, but the first restore has made the copies again by the time of the second fault.
cluster: {nodes: 4}
failures: {crash: {scope: node, events: [105 s, {at: 205 s, part: 1}]}}
checkpoint: {interval: never, local: {interval: 10 s, restore: 5 s, replica: node}}
recovery: {restart: 0 s}
run: {horizon: 300 s}
