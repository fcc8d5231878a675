method: quexent
gpus: 0
deepspeed: {bf16: false}
model: ../elv-est/nli
task: loans.yaml
train: ../loans.csv
training: {steps: 24, checkpoint_every: 12, batch_size: 8}
tune:
  trials: 2
  concurrent: 1
  grace: 100
  space:
    quantifiers.learning_rate: {low: 0.01, high: 0.2}
