apiVersion: batch/v1
{{- if .Values.schedule }}
kind: CronJob
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.schedule }}
  timeZone: {{ quote .Values.timeZone }}
  suspend: {{ .Values.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- include "cloudmap.job" . | nindent 6 }}
{{- else }}
kind: Job
metadata:
  # A Job cannot be changed, so each revision is a new one.
  name: {{ .Release.Name }}-{{ .Release.Revision }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
spec:
  suspend: {{ .Values.suspend }}
  {{- include "cloudmap.job" . | nindent 2 }}
{{- end }}
