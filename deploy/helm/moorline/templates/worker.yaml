{{- $config := "/etc/moorline/policy/policy.yaml" }}
{{- if .Values.shippedPolicy }}
{{- if ne (omit .Values.policy "apiVersion" "kind" | toJson) `{"profiles":[{"schedulerName":"moorline"}]}` }}
{{- fail "set either shippedPolicy or policy, not both" }}
{{- end }}
{{- /* The image has the policy. Its other profile is default-scheduler, and would hold room for kube-scheduler's pods. */}}
{{- $config = printf (.Values.defaultScheduler | default false | ternary "%s" "%s:moorline") .Values.shippedPolicy }}
{{- else }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "policy") | nindent 2 }}
data:
  policy.yaml: |
    {{- include "moorline.policy" .Values | fromJson | toYaml | nindent 4 }}
{{- end }}
{{- $args := list (printf "--config=%s" $config) (printf "--partitions=%v" .Values.worker.partitions) }}
{{- if .Values.shadow }}
{{- $args = append $args "--shadow" }}
{{- end }}
{{- /* An upgrade that reuses an earlier release's values has none for it. */}}
{{- if not (dig "spare" true .Values.worker) }}
{{- $args = append $args "--no-spare" }}
{{- end }}
---
{{ include "moorline.deployment" (dict "root" . "component" "worker" "replicas" .Values.worker.replicas "strategy" "RollingUpdate" "args" $args) }}
