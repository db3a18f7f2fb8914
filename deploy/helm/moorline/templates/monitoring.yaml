apiVersion: v1
kind: Service
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a component that is not ready has the metrics that say why
  selector:
    {{- include "moorline.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 10251, targetPort: http}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "metrics" "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "moorline.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      honorLabels: true  # keeps Moorline's own `cluster` and `node`
      relabelings:
        # The alerts and the dashboard tell Moorline's scheduler_* series from kube-scheduler's by this job.
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: moorline-$1
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "alerts" "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "dashboard" "labels" .Values.dashboard.labels) | nindent 2 }}
data:
  moorline.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
