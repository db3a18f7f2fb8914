{{- $args := list "--config=/etc/moorline/policy/policy.yaml" (printf "--partitions=%v" .Values.worker.partitions) }}
{{- if .Values.shadow }}
{{- $args = append $args "--shadow" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "policy") | nindent 2 }}
data:
  policy.yaml: |
    {{- toYaml .Values.policy | nindent 4 }}
---
{{ include "moorline.deployment" (dict "root" . "component" "worker" "replicas" .Values.worker.replicas "strategy" "RollingUpdate" "args" $args) }}
