# QuExEnt on a small curriculum of synthetic tasks, made on the fly. A few minutes on two cores.
#   tellwhy train examples/quexent.yaml -o runs/quexent
#   tellwhy predict ROWS -o labelled.csv --task TASK.yaml --model runs/quexent
method: quexent
reading: neural  # train the NLI model on every condition, even those that could be read exactly
validation_rows: 6
training:
  batch_size: 16
  accumulation: 2
  frozen_layers: 4
stages:
  - name: binary
    synthetic: {tasks: 2, rows: 40, classes: binary, structure: simple}
    training: {steps: 20}
  - name: multiclass
    synthetic: {tasks: 1, rows: 40, structure: simple}
    freeze_quantifiers: true
    training: {steps: 10}
