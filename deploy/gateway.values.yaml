# Values for Dask Gateway's own Helm chart, so that its clusters can run cloudmap. Add:
#   gateway.backend.image.name and .tag   an image built from deploy/Dockerfile
#   gateway.auth                          without it, anyone who reaches the Gateway may sign in
# The service account cloudmap-gateway-worker must exist, with an identity that can use the bucket.
gateway:
  backend:
    scheduler:
      cores: {request: 0.5, limit: 1}
      memory: {request: 1G, limit: 1G}
      extraContainerConfig: &container
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
      extraPodConfig:
        securityContext: &restricted
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          fsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        volumes:
          - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
    worker:
      extraContainerConfig: *container
      extraPodConfig:
        serviceAccountName: cloudmap-gateway-worker
        securityContext: *restricted
        tolerations:
          - {key: k8s.dask.org/dedicated, operator: Equal, value: worker, effect: NoSchedule}
        volumes:
          - {name: scratch, emptyDir: {sizeLimit: 20Gi}}
    environment:
      # A reclaimed spot node counts against each of its tasks, and Dask allows only three.
      DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES: "8"
  extraConfig:
    cloudmap: |
      from dask_gateway_server.options import Float, Integer, Options

      # The Gateway's defaults, dask-scheduler and dask-worker, are gone from today's Dask.
      c.ClusterConfig.scheduler_cmd = ["dask", "scheduler"]
      c.ClusterConfig.worker_cmd = ["dask", "worker"]
      # Ends the cluster of a client that was killed or went offline.
      c.ClusterConfig.idle_timeout = 900
      c.ClusterConfig.cluster_max_workers = 200

      # No option for the image or the environment: workers hold an identity, and options are not secret.
      c.Backend.cluster_options = Options(
          Integer("worker_cores", default=2, min=1, max=7, label="Cores of a worker"),
          Float("worker_memory", default=6, min=1, max=28, label="Memory of a worker (GiB)"),
          handler=lambda options: {
              "worker_cores": options.worker_cores,
              "worker_memory": int(options.worker_memory * 2**30),
          },
      )

traefik:
  service:
    # Not public: the chart serves plain HTTP. Forward a port, or put TLS in front of it.
    type: ClusterIP
