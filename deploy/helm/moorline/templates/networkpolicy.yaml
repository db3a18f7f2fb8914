{{- if (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "http") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "moorline.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 10251}
      from:
        # A worker passes a question about a pod on to the worker that has its cluster.
        - podSelector:
            matchLabels:
              {{- include "moorline.selector" . | nindent 14 }}
              app.kubernetes.io/component: worker
        {{- range .Values.networkPolicy.from }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
