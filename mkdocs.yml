site_name: simcluster
site_description: A Monte Carlo simulator of goodput on large GPU training clusters
theme: readthedocs
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Start:
      - Tutorial: tutorial.md
      - Measuring a run: guides/measuring-a-run.md
      - A daily check: guides/daily-check.md
      - Describing a cluster: guides/describing-a-cluster.md
      - Uncertain inputs: guides/uncertain-inputs.md
      - From a fault log to a scenario: guides/fault-logs.md
  - Decide:
      - Comparing policies: guides/comparing-policies.md
      - Optimizing: guides/optimizing.md
      - Choosing a checkpoint policy: guides/choosing-a-checkpoint-policy.md
      - Your own schedule: guides/your-own-schedule.md
      - Spares, eviction and restarts: guides/operations.md
      - Inference availability: guides/serving.md
      - What to buy: guides/what-to-buy.md
  - Run at scale:
      - Sweeps: guides/sweeps.md
      - Overnight studies: guides/overnight-studies.md
      - Reports: guides/reports.md
  - Formulas:
      - The calculator: guides/calculator.md
      - When to trust Young/Daly: guides/when-to-trust-young-daly.md
      - Closed forms: background/closed-forms.md
  - Reference:
      - Scenario files: reference/scenario.md
      - Values: reference/values.md
      - Commands: reference/commands.md
      - Python: reference/python.md
      - Results: reference/results.md
      - Metrics: reference/metrics.md
      - Fault logs: reference/logs.md
      - Training logs: reference/training-logs.md
      - Limits: reference/limits.md
      - Glossary: reference/glossary.md
  - The rules:
      - The model: background/model.md
      - The timeline: background/timeline.md
      - Checkpoint policies: background/policies.md
      - Operations: background/operations.md
  - Background:
      - Statistics: background/statistics.md
      - Fitting a fault log: background/fitting.md
      - Measuring a training log: background/measuring.md
      - Published figures: background/published-figures.md
      - Performance: background/performance.md
      - Architecture: background/architecture.md
