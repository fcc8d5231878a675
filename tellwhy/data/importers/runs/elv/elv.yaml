# Supervised ELV: every training label, and the few explanations.
method: elv
task: task.yaml
explained: explained.jsonl
train: train.jsonl
validation: validation.jsonl
