# A standing cluster, for KubeRay 1.6 or later. Set the image, and put any AWS_* variables in the
# secret tellwhy-storage. The operator makes the token, in a secret named as the cluster is.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: tellwhy}
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 600}  # at 60, GPUs would go mid-job
  headGroupSpec:
    serviceType: ClusterIP
    enableIngress: false
    rayStartParams: {num-cpus: "0"}  # so that no worker or actor is placed here
    template:
      spec:
        containers:
          - name: head
            image: &image registry.example.com/tellwhy:0.4.0
            envFrom: &storage [{secretRef: {name: tellwhy-storage, optional: true}}]
            resources:
              limits: {cpu: "4", memory: 32Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never  # the autoscaler replaces a pod, and loses track of a restarted one
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: worker
              image: *image
              envFrom: *storage
              resources:
                # Cards in one pod share gradients without the network.
                limits: {cpu: "28", memory: 112Gi, nvidia.com/gpu: "4"}
