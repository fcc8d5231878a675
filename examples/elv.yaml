# ELV on a few hotel reviews: labelled rows, half of them explained. A few minutes on two cores.
#   tellwhy train examples/elv.yaml -o runs/elv
#   tellwhy predict examples/reviews/test.jsonl -o labelled.csv --model runs/elv --explain
method: elv
task: reviews/task.yaml
explained: reviews/explained.jsonl
train: reviews/seeds.jsonl
validation: reviews/validation.jsonl
generator: {initial_steps: 30}
