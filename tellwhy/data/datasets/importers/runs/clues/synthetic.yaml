# The neural model alone, on a laptop's budget, with quantifier values learned from scratch.
method: quexent
reading: neural
quantifiers: {values: scratch, learning_rate: 0.15}
validation_rows: 1
training: {learning_rate: 1e-4, frozen_layers: 3, batch_size: 32, accumulation: 2}
stages:
  # Without quantifiers the labels are free of noise, which teaches the encoder fastest.
  - name: conditions
    synthetic: {tasks: 80, rows: 14, classes: binary, negation: [none, clause], quantified: false}
  # With the encoder held, only a quantifier's value can account for the exceptions to its rule.
  - name: quantifiers
    synthetic: {tasks: 90, rows: 50, classes: binary, negation: none, structure: simple, quantified: true}
    training: {frozen_layers: 6, accumulation: 1}
  - name: every complexity
    tasks: [synthetic/seen]
    rows_per_task: 20
    freeze_quantifiers: true
    training: {learning_rate: 5e-5, batch_size: 16}
