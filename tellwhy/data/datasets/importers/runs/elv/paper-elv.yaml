# Supervised ELV in the paper's own form and settings. Meant for a GPU.
# Flan-T5 stands in for the paper's UniLM, which is no seq2seq model in transformers.
method: elv
task: task.yaml
explained: explained.jsonl
train: train.jsonl
validation: validation.jsonl
predictor:
  model: google-bert/bert-base-uncased
  form: paper
  calibrate: false
  training: {learning_rate: 2e-5, head_learning_rate: 2e-5, batch_size: 32, epochs: 3, frozen_layers: null}
generator:
  model: google/flan-t5-base
  grounded: false
  training: {learning_rate: 3e-5, batch_size: 32, epochs: 5, frozen_layers: null}
retrieval: {neighbours: 10, by: text}
em: {iterations: 10, patience: 2, e_step_rows: null, drop_generated: 0}
