{{- if not .Values.shadow }}
{{- $args := list (printf "--cluster=%v" .Values.cluster) (printf "--max-evictions-per-minute=%d" (int .Values.binder.maxEvictionsPerMinute)) }}
{{- range .Values.policy.profiles | default (list dict) }}
{{- if eq (default "default-scheduler" .schedulerName) "default-scheduler" }}
{{- fail "give each of policy.profiles a schedulerName other than default-scheduler, or Moorline would race kube-scheduler for its pods; for a shipped policy, set shippedPolicy" }}
{{- end }}
{{- $args = append $args (printf "--scheduler-name=%s" .schedulerName) }}
{{- /* A profile that filters without one of these plugins means to place pods where the binder would refuse them. */}}
{{- $plugins := .plugins | default dict }}
{{- range $plugin := list "TaintToleration" "NodeUnschedulable" }}
{{- $isOn := true }}
{{- range $point := list $plugins.multiPoint $plugins.filter | compact }}
{{- range $point.disabled }}{{ if has .name (list $plugin "*") }}{{ $isOn = false }}{{ end }}{{ end }}
{{- range $point.enabled }}{{ if eq .name $plugin }}{{ $isOn = true }}{{ end }}{{ end }}
{{- end }}
{{- if not $isOn }}{{ $args = append $args "--ignore-taints" | uniq }}{{ end }}
{{- end }}
{{- end }}
{{ include "moorline.account" (dict "root" . "component" "binder") }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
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
