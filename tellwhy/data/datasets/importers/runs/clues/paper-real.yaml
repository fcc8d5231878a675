# Synthetic to real with the curriculum, with the paper's own form and settings. Meant for a GPU.
method: quexent
model: textattack/roberta-base-MNLI
nli_labels: [contradiction, neutral, entailment]
reading: neural
pairs: paper
scale: clues
max_length: 512
quantifiers: {values: ordinal, ranking_weight: 10}
training:
  {learning_rate: 1e-5, batch_size: 16, accumulation: 8, steps: 2000, validate_every: 100, warmup: 0}
stages:
  - {name: synthetic, tasks: [synthetic/seen]}
  - {name: real binary, tasks: [real/seen, real/development], where: {classes: binary}}
  - {name: real multiclass, tasks: [real/seen, real/development], where: {classes: multiclass}}
