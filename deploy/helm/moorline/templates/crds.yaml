{{- /* The API server keeps every field of these; Moorline checks them, and reports a fault as a dead letter. */}}
{{- /* A column is its name, type and path, and a priority of 1 if only `--output wide` shows it. */}}
{{- $quota := list "Used string .status.used" "Min string .spec.min" "Max string .spec.max" }}
{{- $gang := list "Phase string .status.phase" "Minimum integer .spec.minMember" "Running integer .status.running" "Succeeded integer .status.succeeded" "Failed integer .status.failed" }}
{{- $volcanoGang := concat $gang (list "Queue string .spec.queue" "Reason string .status.conditions[0].reason" "Message string .status.conditions[0].message 1") }}
{{- $queue := list "Allocated string .status.allocated" "Deserved string .spec.deserved" "Capability string .spec.capability" "Weight integer .spec.weight" "Parent string .spec.parent 1" "State string .status.state 1" }}
{{- /* Several groups have a kind of the same name, so each gets a short name of its own. */}}
{{- $definitions := list
  (list "ElasticQuota" "elasticquotas" "scheduling.x-k8s.io" "v1alpha1" "Namespaced" "eq" $quota)
  (list "ElasticQuota" "elasticquotas" "scheduling.sigs.k8s.io" "v1alpha1" "Namespaced" "keq" $quota)
  (list "PodGroup" "podgroups" "scheduling.x-k8s.io" "v1alpha1" "Namespaced" "pg" $gang)
  (list "PodGroup" "podgroups" "scheduling.sigs.k8s.io" "v1alpha1" "Namespaced" "kpg" $gang)
  (list "PodGroup" "podgroups" "scheduling.volcano.sh" "v1beta1" "Namespaced" "vpg" $volcanoGang)
  (list "HyperNode" "hypernodes" "topology.volcano.sh" "v1alpha1" "Cluster" "hn" (list "Tier integer .spec.tier"))
  (list "NodeMetric" "nodemetrics" "slo.koordinator.sh" "v1alpha1" "Cluster" "nm" (list "Reported date .status.updateTime"))
}}
{{- /* A cluster that has Volcano's PodGroup has its Queue too, and a list written for an older chart does not name that. */}}
{{- if not (has "podgroups.scheduling.volcano.sh" .Values.crds.skip) }}
{{- $definitions = append $definitions (list "Queue" "queues" "scheduling.volcano.sh" "v1beta1" "Cluster" "q" $queue) }}
{{- end }}
{{- /* The same goes for Koordinator's NodeMetric and its Device. */}}
{{- if not (has "nodemetrics.slo.koordinator.sh" .Values.crds.skip) }}
{{- $definitions = append $definitions (list "Device" "devices" "scheduling.koordinator.sh" "v1alpha1" "Cluster" "kdev" (list)) }}
{{- end }}
{{- range $definitions }}
{{- $plural := index . 1 }}
{{- $group := index . 2 }}
{{- $name := printf "%s.%s" $plural $group }}
{{- if and $.Values.crds.install (not (has $name $.Values.crds.skip)) }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $name }}
  labels:
    {{- include "moorline.labels" $ | nindent 4 }}
  annotations:
    # Deleting a definition would delete every object of its kind.
    helm.sh/resource-policy: keep
    {{- if hasSuffix ".k8s.io" $group }}
    api-approved.kubernetes.io: unapproved, a minimal stand-in
    {{- end }}
spec:
  group: {{ $group }}
  names: {kind: {{ index . 0 }}, plural: {{ $plural }}, shortNames: [{{ index . 5 }}]}
  scope: {{ index . 4 }}
  versions:
    - name: {{ index . 3 }}
      served: true
      storage: true
      additionalPrinterColumns:
        {{- range append (index . 6) "Age date .metadata.creationTimestamp" }}
        {{- $column := splitList " " . }}
        - name: {{ index $column 0 }}
          type: {{ index $column 1 }}
          jsonPath: {{ index $column 2 | quote }}
          {{- if gt (len $column) 3 }}
          priority: {{ index $column 3 }}
          {{- end }}
        {{- end }}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
{{- end }}
