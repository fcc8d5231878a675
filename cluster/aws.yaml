# A head without a GPU, and up to two workers of four GPUs that come and go with demand.
# With one card a machine, training would spend most of its time sending gradients.
# Before `ray up cluster/aws.yaml`: deploy aws-roles.yaml, and put your account's number in the
# two places below. `ray up` makes a token, and gives it to each node.
# The dashboard listens on the head's loopback. Reach it with `ray dashboard cluster/aws.yaml`.
cluster_name: tellwhy
auth_mode: token
max_workers: 2
idle_timeout_minutes: 10

provider: {type: aws, region: us-west-2, cache_stopped_nodes: false}
auth: {ssh_user: ubuntu}

docker:
  image: 000000000000.dkr.ecr.us-west-2.amazonaws.com/tellwhy:0.4.0
  container_name: tellwhy
  run_options: ["--ulimit nofile=65536:65536"]
  worker_run_options: ["--gpus all"]  # Ray passes only --runtime=nvidia, which shows no card

initialization_commands:
  # Leave this out for an image in a public registry.
  - >-
    aws ecr get-login-password --region us-west-2
    | docker login --username AWS --password-stdin 000000000000.dkr.ecr.us-west-2.amazonaws.com
  # With an older driver, the node would advertise a GPU that torch cannot use.
  - >-
    if driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null);
    then [ "${driver%%.*}" -ge 580 ] || { echo "NVIDIA driver 580 or later is needed"; exit 1; }; fi

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # so that no worker or actor is placed here
    node_config:
      InstanceType: m6i.2xlarge
      # Has Docker, NVIDIA's runtime and a recent driver. Ray's default is from the CUDA 11 era.
      ImageId: &machine-image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: tellwhy-head}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  gpu:
    min_workers: 1
    max_workers: 2
    resources: {CPU: 48, GPU: 4}
    node_config:
      InstanceType: g5.12xlarge  # four A10Gs, and 40 Gbit/s
      ImageId: *machine-image
      IamInstanceProfile: {Name: tellwhy-worker}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]

setup_commands: []
head_setup_commands: []
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
