# Node 0 fails again while it is out. That is no fault of the job's, and it is back at 900 s, not 600.
cluster: {nodes: 4, spare_nodes: 0}
failures: {crash: {scope: node, events: [100 s, 400 s], repair: 500 s}}
checkpoint: {interval: never}
recovery: {restart: 0 s}
run: {horizon: 1000 s}
