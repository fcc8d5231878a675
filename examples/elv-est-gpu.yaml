# No labels, with base-size encoders that are fine-tuned on the pool. Meant for GPUs, and not yet
# run on one. Put your own task and pool in place of the example's.
#   tellwhy train examples/elv-est-gpu.yaml -o runs/base
method: elv-est
task: repairs/task.yaml
pool: repairs/pool.jsonl
predictor:
  model: sentence-transformers/all-mpnet-base-v2
  nli_model: cross-encoder/nli-deberta-v3-base
  training: {learning_rate: 3e-5, batch_size: 64, accumulation: 1, epochs: 2}
retrieval:
  model: sentence-transformers/all-mpnet-base-v2
self_training: {rounds: 3, cap: 200000}
