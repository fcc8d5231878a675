# The search that job.sh runs. It gives the pool, as pool=s3://...
method: elv-est
task: ../reviews/task.yaml
explained: ../reviews/explained.jsonl
validation: ../reviews/validation.jsonl
generator: {initial_steps: 30}
em: {iterations: 1}
self_training: {rounds: 1}
tune:
  trials: 2
  concurrent: 2
  # These trials differ only in self-training, so they share all the training before it.
  space:
    self_training.threshold: {low: 0.6, high: 0.9}
