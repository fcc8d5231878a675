# ELV-EST with the default settings: the seed labels, the few explanations and the pool.
method: elv-est
task: task.yaml
explained: explained.jsonl
train: seeds.jsonl
validation: validation.jsonl
pool: pool.jsonl
