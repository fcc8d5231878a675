# A model behind HTTP, for KubeRay 1.6 or later. Set the image and the model, and make the token:
#   kubectl create secret generic tellwhy-token --from-literal=TELLWHY_TOKEN="$(openssl rand -hex 32)"
# It answers inside the cluster, at http://tellwhy-serve-svc:8000. A new model gets new replicas.
apiVersion: ray.io/v1
kind: RayService
metadata: {name: tellwhy}
spec:
  serveConfigV2: |
    applications:
      - name: tellwhy
        import_path: tellwhy:deployment
        route_prefix: /
        args:
          model: s3://my-bucket/models/first
          replicas: 2
          cpus: 2
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}
    headGroupSpec:
      serviceType: ClusterIP
      enableIngress: false
      rayStartParams: {num-cpus: "0"}  # so that no replica is placed here
      template:
        spec:
          containers:
            - name: head
              image: &image registry.example.com/tellwhy:0.4.0
              envFrom: &secrets
                - secretRef: {name: tellwhy-token}
                - secretRef: {name: tellwhy-storage, optional: true}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu  # for GPUs, add `gpus: 1` to the args and nvidia.com/gpu to the limits
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never  # the autoscaler replaces a pod, and loses track of a restarted one
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "2", memory: 8Gi}
