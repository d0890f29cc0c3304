{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "cloudmap.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cloudmap.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "cloudmap.labels" . | nindent 14 }}
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote .Values.networkPolicy.operatorNamespace }}
      ports:
        - {port: 8787, protocol: TCP}
        - {port: 8786, protocol: TCP}
{{- end }}
