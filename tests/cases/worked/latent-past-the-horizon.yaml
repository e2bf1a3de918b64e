# The work is done at 300 s, and the horizon comes before anyone notices. Only 140 s of it are good.
cluster: {nodes: 4}
job: {work: 280 s}
failures: {silent: {scope: gpu, events: [150 s], latent: 200 s}}
checkpoint: {interval: 100 s, stall: 10 s}
recovery: {restart: 0 s}
run: {horizon: 340 s}
