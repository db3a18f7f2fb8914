{{- /* The API server keeps every field of these; Moorline checks them, and reports a fault as a dead letter. */}}
{{- $definitions := list
  (list "ElasticQuota" "elasticquotas" "scheduling.x-k8s.io" "v1alpha1" "Namespaced")
  (list "ElasticQuota" "elasticquotas" "scheduling.sigs.k8s.io" "v1alpha1" "Namespaced")
  (list "PodGroup" "podgroups" "scheduling.x-k8s.io" "v1alpha1" "Namespaced")
  (list "PodGroup" "podgroups" "scheduling.sigs.k8s.io" "v1alpha1" "Namespaced")
  (list "PodGroup" "podgroups" "scheduling.volcano.sh" "v1beta1" "Namespaced")
  (list "HyperNode" "hypernodes" "topology.volcano.sh" "v1alpha1" "Cluster")
  (list "NodeMetric" "nodemetrics" "slo.koordinator.sh" "v1alpha1" "Cluster")
}}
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
  names: {kind: {{ index . 0 }}, plural: {{ $plural }}}
  scope: {{ index . 4 }}
  versions:
    - name: {{ index . 3 }}
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
{{- end }}
