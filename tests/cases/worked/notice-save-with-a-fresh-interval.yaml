# The warning at 100 s moves the next save to 550 s. The one at 570 s finds that save under way.
cluster: {nodes: 4}
job: {on_notice: save}
failures: {wear: {scope: node, events: [2100 s, 2570 s], notice: {lead: 2000 s}}}
checkpoint: {interval: 400 s, stall: 50 s}
recovery: {restart: 0 s}
run: {horizon: 900 s}
