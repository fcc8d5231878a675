method: elv-est
deepspeed: {bf16: false}
task: ../../bd94995/runs/reviews.yaml
explained: ../../bd94995/runs/explained.jsonl
pool: ../../bd94995/runs/pool.jsonl
predictor: {model: ../stacked/retriever, nli_model: ../stacked/nli}
generator: {model: ../stacked/generator, initial_steps: 2, max_new_tokens: 8}
retrieval: {model: ../stacked/retriever, neighbours: 3}
em: {iterations: 1}
self_training: {threshold: 0.0, cap: 8, rounds: 1}
