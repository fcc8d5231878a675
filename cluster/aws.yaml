# A head without a GPU, and up to eight GPU workers that come and go with demand.
# Before `ray up cluster/aws.yaml`: set the image. It makes a token, and gives it to each node.
# The dashboard listens on the head's loopback. Reach it with `ray dashboard cluster/aws.yaml`.
cluster_name: tellwhy
auth_mode: token
max_workers: 8
idle_timeout_minutes: 10

provider: {type: aws, region: us-west-2, cache_stopped_nodes: false}
auth: {ssh_user: ubuntu}

docker:
  image: registry.example.com/tellwhy:0.1.0
  container_name: tellwhy
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # so that no worker or actor is placed here
    node_config:
      InstanceType: m6i.2xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  gpu:
    min_workers: 1
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
      # Workers read and write the bucket too. Ray creates this profile for the head.
      IamInstanceProfile: {Name: ray-autoscaler-v1}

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
