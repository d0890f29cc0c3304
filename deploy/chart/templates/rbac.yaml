{{- range $name := list .Release.Name (printf "%s-worker" .Release.Name) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "cloudmap.labels" $ | nindent 4 }}
  annotations: {{ toJson $.Values.serviceAccount.annotations }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskclusters]
    verbs: [create, get, delete]
  {{- if not (kindIs "invalid" .Values.workers.minimum) }}
  - apiGroups: [kubernetes.dask.org]
    resources: [daskautoscalers]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
