# Supervised ELV: every training label, and the few explanations.
method: elv
task: task.yaml
explained: explained.jsonl
train: train.jsonl
validation: validation.jsonl
# With thousands of labels, a larger encoder is worth its cost.
predictor:
  model: cross-encoder/nli-deberta-v3-small
  training: {learning_rate: 5e-5, frozen_layers: 2}
em: {iterations: 1}
