# One training on a cluster of its own, for KubeRay 1.6 or later. A retry resumes the run.
#   kubectl create configmap tellwhy-run --from-file=run.yaml --from-file=task.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tellwhy-train}
spec:
  entrypoint: python -m tellwhy train /run-files/run.yaml -o s3://my-bucket/models/first
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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
              volumeMounts: [{name: run-files, mountPath: /run-files}]
          volumes: [{name: run-files, configMap: {name: tellwhy-run}}]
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
