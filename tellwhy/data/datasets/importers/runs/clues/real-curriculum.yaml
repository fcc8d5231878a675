# As real.yaml, but binary tasks first and multiclass tasks after:
#   tellwhy train real-curriculum.yaml -o REAL model=SYNTHETIC
method: quexent
reading: neural
validation_rows: 3
training: {learning_rate: 2e-5, frozen_layers: 3, batch_size: 8, accumulation: 2}
stages:
  - {name: real binary, tasks: [real/seen], where: {classes: binary}, rows_per_task: 32}
  - {name: real multiclass, tasks: [real/seen], where: {classes: multiclass}, rows_per_task: 32}
