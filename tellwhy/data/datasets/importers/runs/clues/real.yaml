# Synthetic to real. Train synthetic.yaml first, and start from it:
#   tellwhy train real.yaml -o REAL model=SYNTHETIC
method: quexent
reading: neural
validation_rows: 3
training: {learning_rate: 2e-5, frozen_layers: 3, batch_size: 8, accumulation: 2}
stages:
  - {name: real, tasks: [real/seen], rows_per_task: 32}
