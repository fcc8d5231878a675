method: quexent
gpus: 0
deepspeed: {bf16: false}
model: ../elv-est/nli
reading: neural
task: loans.yaml
train: ../loans.csv
training: {steps: 24, checkpoint_every: 12, batch_size: 8, learning_rate: 0.003, frozen_layers: 0}
