method: elv-est
gpus: 0
deepspeed: {bf16: false}
task: reviews.yaml
explained: explained.jsonl
validation: validation.jsonl
pool: pool.jsonl
predictor: {model: ../elv-est/retriever, nli_model: ../elv-est/nli}
generator: {model: ../elv-est/generator, initial_steps: 2, max_new_tokens: 8}
retrieval: {model: ../elv-est/retriever, neighbours: 3}
em: {iterations: 1}
self_training: {threshold: 0.0, cap: 8, rounds: 1}
