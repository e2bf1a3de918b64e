# The work is done at 300 s, but only its first 140 s are good. The job waits until that is noticed
# at 350 s, goes back to its checkpoint of 100 s, and trains 180 s more with one more checkpoint.
cluster: {nodes: 4}
job: {work: 280 s}
failures: {silent: {scope: gpu, events: [150 s], latent: 200 s}}
checkpoint: {interval: 100 s, stall: 10 s}
recovery: {restart: 0 s}
