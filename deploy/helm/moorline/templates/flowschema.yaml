{{- /* With defaults, since `helm upgrade --reuse-values` leaves out the values that an older chart lacked. */}}
{{- if and (dig "flowSchema" "enabled" true .Values.AsMap) (.Capabilities.APIVersions.Has "flowcontrol.apiserver.k8s.io/v1") }}
{{- $name := include "moorline.name" . }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ printf "%s.%s" .Release.Namespace $name | quote }}
  labels:
    {{- include "moorline.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: {{ (.Values.flowSchema).priorityLevel | default "workload-high" | quote }}
  # The same as kube-scheduler's, which is ahead of Kubernetes' schemas for service accounts.
  matchingPrecedence: 800
  # Each account is a flow of its own, so that a long list does not hold up bindings.
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        {{- range ternary (list "bridge") (list "bridge" "binder") .Values.shadow }}
        - kind: ServiceAccount
          serviceAccount: {name: {{ $name }}-{{ . }}, namespace: {{ $.Release.Namespace | quote }}}
        {{- end }}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {verbs: ["*"], nonResourceURLs: ["*"]}
{{- end }}
