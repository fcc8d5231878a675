#!/bin/sh
# One whole job: search ELV-EST's settings on a pool in storage, and label the pool with the best
# model. docs/cluster.md says how to start a cluster. Then, from the repository's root:
#
#   aws s3 cp examples/reviews/pool.jsonl s3://my-bucket/pool/
#   ray job submit --working-dir examples -- sh cluster/job.sh s3://my-bucket
#
# Further arguments change the run, as in tune.trials=12. Submit it again to resume.
set -eu
storage=$1
shift

python -m tellwhy tune cluster/search.yaml -o "$storage/search" "pool=$storage/pool" "$@"
# Add --gpus 8 to have the autoscaler bring that many.
python -m tellwhy predict "$storage/pool" --model "$storage/search/best" -o "$storage/labelled"
