# ELV-EST: as elv.yaml, then self-training on an unlabelled pool. A few minutes on two cores.
#   tellwhy train examples/elv-est.yaml -o runs/elv-est
method: elv-est
task: reviews/task.yaml
explained: reviews/explained.jsonl
train: reviews/seeds.jsonl
validation: reviews/validation.jsonl
pool: reviews/pool.jsonl
generator: {initial_steps: 30}
em: {iterations: 1}
self_training: {threshold: 0.7, rounds: 1}
