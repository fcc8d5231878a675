# The neural model alone, on a laptop's budget, with quantifier values learned from scratch.
# Stage 1 learns them on the simplest tasks; stage 2 holds them and meets all 48 complexities.
method: quexent
reading: neural
quantifiers: {values: scratch, learning_rate: 0.06}
validation_rows: 3
training: {learning_rate: 5e-5, frozen_layers: 3}
stages:
  - name: binary and simple
    synthetic: {tasks: 30, rows: 40, classes: binary, structure: simple, negation: [none, clause], quantified: true}
    training: {batch_size: 32, steps: 80, validate_every: 80}
  - name: every complexity
    tasks: [synthetic/seen]
    rows_per_task: 24
    freeze_quantifiers: true
    training: {batch_size: 16, accumulation: 2}
