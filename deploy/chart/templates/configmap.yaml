apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
data:
  {{- with .Values.job.text }}
  cloudmap.toml: {{ toJson . }}
  {{- end }}
  daskcluster.yaml: |
    {{- include "cloudmap.daskcluster" . | nindent 4 }}
