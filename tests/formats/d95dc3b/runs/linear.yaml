method: elv-est
deepspeed: {bf16: false}
task: tickets.yaml
pool: tickets-pool.jsonl
predictor: {nli_model: ../linear/nli}
retrieval: {model: ../linear/retriever}
linear: {training: {steps: 25}}
