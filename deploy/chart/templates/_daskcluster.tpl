{{/* A run gives its copy a name, the service's selector, the number of workers and an owner. */}}
{{- define "cloudmap.daskcluster" -}}
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
spec:
  idleTimeout: {{ int .Values.cluster.idleSeconds }}
  scheduler:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    spec:
      {{- include "cloudmap.pod" (list . .Values.scheduler) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          {{- include "cloudmap.container" (list . .Values.scheduler) | nindent 10 }}
          command: [dask, scheduler, --host, $(POD_IP), --dashboard-address, "$(POD_IP):8787"]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            # A reclaimed spot node counts against each of its tasks, and Dask allows only three.
            - {name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "8"}
            # The operator asks this API whether the cluster is idle, and how large it should be.
            - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
              value: '["distributed.http.health", "distributed.http.scheduler.api"]'
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
            periodSeconds: 2
            timeoutSeconds: 30
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
    service:
      type: ClusterIP
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
  worker:
    spec:
      {{- include "cloudmap.pod" (list . .Values.workers) | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-worker
      automountServiceAccountToken: false
      containers:
        - name: worker
          {{- include "cloudmap.container" (list . .Values.workers) | nindent 10 }}
          # Kubernetes restarts a worker and limits its memory. Dask's own limit would only pause it,
          # since results go to the store and there is nothing to spill.
          command:
            - dask
            - worker
            - --name=$(DASK_WORKER_NAME)
            - --host=$(POD_IP)
            - --dashboard-address=$(POD_IP):0
            - --nthreads={{ int .Values.workers.threads }}
            - --memory-limit=0
            - --no-nanny
            - --no-dashboard
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          {{- include "cloudmap.environment" . | nindent 10 }}
      volumes:
        - {name: scratch, emptyDir: {}}
{{- end }}
