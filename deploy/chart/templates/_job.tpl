{{- define "cloudmap.job" -}}
backoffLimit: {{ int .Values.run.retries }}
activeDeadlineSeconds: {{ int .Values.run.deadlineSeconds }}
ttlSecondsAfterFinished: {{ int .Values.run.keepSeconds }}
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
    - action: FailJob
      onExitCodes: {operator: In, values: [2]}
template:
  metadata:
    labels:
      {{- include "cloudmap.labels" . | nindent 6 }}
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
  spec:
    {{- include "cloudmap.pod" (list . .Values.run) | nindent 4 }}
    serviceAccountName: {{ .Release.Name | quote }}
    restartPolicy: Never
    # Time to delete the cluster after SIGTERM.
    terminationGracePeriodSeconds: 60
    containers:
      - name: run
        {{- include "cloudmap.container" (list . .Values.run) | nindent 8 }}
        workingDir: /etc/cloudmap
        command:
          - cloudmap
          - run
          - {{ .Values.job.url | default "cloudmap.toml" | quote }}
          - --json
          - --log-format=json
          # The whole table, so that nothing is left of a [cluster] written for another place.
          - '--set=cluster={kind="kubernetes", manifest="daskcluster.yaml"}'
          - --set=cluster.timeout={{ int .Values.cluster.timeoutSeconds }}
          - --set=cluster.workers={{ int .Values.workers.count }}
          {{- if not (kindIs "invalid" .Values.workers.minimum) }}
          - --set=cluster.min_workers={{ int .Values.workers.minimum }}
          {{- end }}
          {{- range .Values.job.settings }}
          - {{ printf "--set=%s" . | quote }}
          {{- end }}
        volumeMounts:
          - {name: scratch, mountPath: /tmp}
          - {name: job, mountPath: /etc/cloudmap, readOnly: true}
        env:
          - {name: CLOUDMAP_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: CLOUDMAP_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          - {name: CLOUDMAP_POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
        {{- include "cloudmap.environment" . | nindent 8 }}
    volumes:
      - {name: scratch, emptyDir: {}}
      - {name: job, configMap: {name: {{ .Release.Name | quote }}}}
{{- end }}
