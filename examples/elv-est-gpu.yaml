# No labels, and a base-size encoder that is fine-tuned on the pool. That recipe is the default
# where training has a GPU. Put your own task and pool in place of the example's.
#   tellwhy train examples/elv-est-gpu.yaml -o runs/base
method: elv-est
recipe: thorough
task: repairs/task.yaml
pool: repairs/pool.jsonl
