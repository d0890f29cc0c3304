# Required: an image built from deploy/Dockerfile.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required, one of the two: the job file's text (--set-file job.text=cloudmap.toml), whose paths must
# all be URLs, or its s3:// or https:// URL, from which relative paths start.
job:
  text: ""
  url: ""
  # Replacements, as for `cloudmap run --set`.
  settings: []

# A cron expression makes a CronJob. Without one, each install or upgrade runs a Job once.
schedule: ""
timeZone: Etc/UTC
suspend: false

run:
  # A retry resumes. A fault in the job's input is not retried.
  retries: 2
  deadlineSeconds: 86400
  # How long a finished Job and its log stay. A cluster that it left behind goes with it.
  keepSeconds: 86400
  cpu: 500m
  memory: 2Gi
  scratch: 2Gi
  nodeSelector: {}
  tolerations: []

cluster:
  # How long a run waits for the cluster to start, and for a worker when there is none.
  timeoutSeconds: 900
  # The operator deletes a cluster that has been idle for this long. 0 is never.
  idleSeconds: 900

scheduler:
  cpu: 500m
  memory: 1Gi
  scratch: 1Gi
  nodeSelector: {}
  tolerations: []

workers:
  count: 4
  # With a minimum, the cluster grows and shrinks between it and the count.
  minimum: null
  # One task a thread, and one core for each. `cloudmap check` prints the memory that a task needs.
  threads: 2
  memory: 6Gi
  # A COG is assembled here.
  scratch: 20Gi
  # Workers may be lost at any time, so they suit spot nodes. The run and the scheduler do not.
  nodeSelector: {}
  tolerations:
    - {key: k8s.dask.org/dedicated, operator: Equal, value: worker, effect: NoSchedule}

# For the run and the workers. Credentials come from a workload identity, or from these Secrets.
env: {}
envFromSecrets: []

serviceAccount:
  # For both accounts, RELEASE and RELEASE-worker, where a workload identity needs them.
  annotations: {}

# A scheduler runs the code of whoever reaches it, so only this release and the operator may.
networkPolicy:
  enabled: true
  operatorNamespace: dask-operator
