# The curriculum of negations, with the paper's own form and settings. Meant for a GPU.
method: quexent
model: textattack/roberta-base-MNLI
nli_labels: [contradiction, neutral, entailment]
reading: neural
pairs: paper
scale: clues
max_length: 64
quantifiers: {values: ordinal, ranking_weight: 10}
training:
  {learning_rate: 1e-5, batch_size: 16, accumulation: 8, steps: 2000, validate_every: 100, warmup: 0}
stages:
  - name: negation none  # quantifiers are learnt here, on binary tasks, and then held
    synthetic: {tasks: 80, rows: 1000, quantified: true, structure: simple, negation: none, classes: binary}
  - name: negation clause
    synthetic: {tasks: 80, rows: 1000, quantified: true, structure: simple, negation: clause}
    freeze_quantifiers: true
  - name: negation label
    synthetic: {tasks: 80, rows: 1000, quantified: true, structure: simple, negation: label}
    freeze_quantifiers: true
  - name: negation both
    synthetic: {tasks: 80, rows: 1000, quantified: true, structure: simple, negation: both}
    freeze_quantifiers: true
