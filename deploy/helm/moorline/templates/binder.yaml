{{- if not .Values.shadow }}
{{- $args := list (printf "--cluster=%v" .Values.cluster) (printf "--max-evictions-per-minute=%d" (int .Values.binder.maxEvictionsPerMinute)) }}
{{- /* With a default, since `helm upgrade --reuse-values` leaves out the values that an older chart lacked. */}}
{{- $args = append $args (printf "--volume-timeout=%d" (int (.Values.binder.volumeTimeoutSeconds | default 600))) }}
{{- if .Values.binder.writeStatus }}
{{- $args = append $args "--write-status" }}
{{- end }}
{{- range include "moorline.schedulerNames" .Values | fromJsonArray }}
{{- $args = append $args (printf "--scheduler-name=%s" .) }}
{{- end }}
{{- range .Values.policy.profiles | default (list dict) }}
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
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [get, patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, patch, update]
  {{- /* Releases after Kubernetes 1.34 ask for the second too, of whoever allocates or reserves a claim. */}}
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- if .Values.binder.writeStatus }}
  {{- /* Where a definition has no status subresource, as with Volcano's PodGroup, the object itself is patched. */}}
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io]
    resources: [elasticquotas, elasticquotas/status, podgroups, podgroups/status]
    verbs: [get, patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status, queues, queues/status]
    verbs: [get, patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, podgroups/status]
    verbs: [get, patch]
  {{- end }}
---
{{ include "moorline.deployment" (dict "root" . "component" "binder" "replicas" .Values.binder.replicas "strategy" "RollingUpdate" "args" $args) }}
{{- end }}
