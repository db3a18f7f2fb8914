{{/* Whose pods Moorline places, and who places Moorline's. Each takes .Values. */}}

{{/* The workers' policy, as JSON. With defaultScheduler, the first profile also serves that name unless another has it. */}}
{{- define "moorline.policy" -}}
{{- $policy := deepCopy (.policy | default dict) -}}
{{- if and .defaultScheduler (not (include "moorline.hasDefaultProfile" .)) -}}
{{- $copy := set (first $policy.profiles | deepCopy) "schedulerName" "default-scheduler" -}}
{{- $_ := set $policy "profiles" (append $policy.profiles $copy) -}}
{{- end -}}
{{- toJson $policy -}}
{{- end }}

{{/* As in kube-scheduler, a profile with no name is default-scheduler, and so is a policy with no profile. */}}
{{- define "moorline.hasDefaultProfile" -}}
{{- range (.policy).profiles | default (list dict) -}}
{{- if eq (.schedulerName | default "default-scheduler") "default-scheduler" }}true{{ end -}}
{{- end -}}
{{- end }}

{{/* The names of the profiles, as a JSON array. */}}
{{- define "moorline.schedulerNames" -}}
{{- $names := list -}}
{{- range (include "moorline.policy" . | fromJson).profiles | default (list dict) -}}
{{- $names = append $names (.schedulerName | default "default-scheduler") -}}
{{- end -}}
{{- toJson $names -}}
{{- end }}

{{/* Refuses values with which Moorline would race kube-scheduler, or could be left waiting for itself. */}}
{{- define "moorline.checkScheduling" -}}
{{- if and (include "moorline.hasDefaultProfile" .) (not .defaultScheduler) (not .shadow) -}}
{{- fail "give each of policy.profiles a schedulerName other than default-scheduler, or Moorline would race kube-scheduler for its pods; for a shipped policy, set shippedPolicy; to take kube-scheduler's place, set defaultScheduler=true as docs/only-scheduler.md describes" -}}
{{- end -}}
{{- if .nodeNames -}}
{{- include "moorline.checkPinned" . -}}
{{- else -}}
{{- include "moorline.checkPlacedByAnother" . -}}
{{- end -}}
{{- end }}

{{- define "moorline.checkPlacedByAnother" -}}
{{- $own := .schedulerName | default "default-scheduler" -}}
{{- $isKubeScheduler := and .shadow (eq $own "default-scheduler") -}}
{{- if and (has $own (include "moorline.schedulerNames" . | fromJsonArray)) (not $isKubeScheduler) -}}
{{- fail (printf "Moorline's own pods would wait for Moorline, which is the scheduler %s; set schedulerName to another scheduler's name, or pin them with nodeNames" $own) -}}
{{- end -}}
{{- end }}

{{- define "moorline.checkPinned" -}}
{{- if .nodeSelector -}}
{{- fail "set either nodeNames or nodeSelector, not both: a kubelet rejects a pinned pod whose selector does not match" -}}
{{- end -}}
{{- if not (has .priorityClassName (list "system-cluster-critical" "system-node-critical")) -}}
{{- fail "nodeNames needs the priorityClassName system-cluster-critical or system-node-critical: the kubelet of a full node makes room for no other pod, so Moorline could not start there" -}}
{{- end -}}
{{- end }}
