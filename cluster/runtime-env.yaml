# ray job submit --runtime-env cluster/runtime-env.yaml --working-dir . -- python -m tellwhy ...
# The image holds the packages. The working folder is capped at 512 MiB: keep rows in storage.
excludes: [.git, .venv, runs, "*.safetensors"]
env_vars:
  PYTHONUNBUFFERED: "1"
  # For S3-style storage other than Amazon's:
  # AWS_ENDPOINT_URL: https://storage.example.com
