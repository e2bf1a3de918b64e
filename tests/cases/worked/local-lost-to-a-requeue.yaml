# The tier would survive this fault, but the rung ends the allocation: back from 620 to 400 s of work.
cluster: {nodes: 4}
job: {allocation: {queue: 100 s}}
failures: {crash: {scope: node, events: [670 s], kind: software}}
checkpoint: {interval: 400 s, stall: 50 s, local: {interval: 100 s, restore: 5 s, replica: node}}
recovery: {restart: 30 s, restore: 20 s, ladder: [{name: resubmit, requeue: true}]}
run: {horizon: 900 s}
