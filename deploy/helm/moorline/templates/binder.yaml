{{- if not .Values.shadow }}
{{- $args := list (printf "--cluster=%v" .Values.cluster) (printf "--max-evictions-per-minute=%d" (int .Values.binder.maxEvictionsPerMinute)) }}
{{- range .Values.policy.profiles | default (list dict) }}
{{- if eq (default "default-scheduler" .schedulerName) "default-scheduler" }}
{{- fail "give each of policy.profiles a schedulerName other than default-scheduler, or Moorline would race kube-scheduler for its pods" }}
{{- end }}
{{- $args = append $args (printf "--scheduler-name=%s" .schedulerName) }}
{{- end }}
{{ include "moorline.account" (dict "root" . "component" "binder") }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
{{ include "moorline.deployment" (dict "root" . "component" "binder" "replicas" .Values.binder.replicas "strategy" "RollingUpdate" "args" $args) }}
{{- end }}
