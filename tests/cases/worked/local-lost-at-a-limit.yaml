# The limits at 1000 and 2500 s come 100 and 50 s after a durable commit, and take the local tier.
cluster: {nodes: 4}
job: {allocation: {limit: 1000 s, queue: 500 s, save: false}}
checkpoint: {interval: 400 s, stall: 50 s, local: {interval: 100 s, restore: 5 s, replica: node}}
recovery: {restart: 30 s, restore: 20 s}
run: {horizon: 3000 s}
