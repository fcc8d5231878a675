method: elv-est
task: task.yaml
pool: pool.jsonl
