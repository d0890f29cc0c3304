{{- define "cloudmap.labels" -}}
app.kubernetes.io/name: cloudmap
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What all pods share, for the restricted Pod Security Standard. Takes (list $ VALUES). */}}
{{- define "cloudmap.pod" -}}
{{- $root := first . }}{{ $own := last . -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- end }}

{{/* Likewise for containers. CPU has no limit, which would only throttle. */}}
{{- define "cloudmap.container" -}}
{{- $root := first . }}{{ $own := last . -}}
image: {{ printf "%s:%s" $root.Values.image.repository $root.Values.image.tag | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  requests:
    cpu: {{ $own.cpu | default $own.threads | quote }}
    memory: {{ $own.memory }}
    ephemeral-storage: {{ $own.scratch }}
  limits:
    memory: {{ $own.memory }}
    ephemeral-storage: {{ $own.scratch }}
{{- end }}

{{/* The user's variables, as the end of a container's env, and then its envFrom. */}}
{{- define "cloudmap.environment" -}}
{{- range $name, $value := .Values.env }}
  - {name: {{ quote $name }}, value: {{ quote $value }}}
{{- end }}
{{- with .Values.envFromSecrets }}
envFrom:
  {{- range . }}
  - secretRef: {name: {{ quote . }}}
  {{- end }}
{{- end }}
{{- end }}
