{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s.%s-pods" .Release.Namespace (include "moorline.name" .) }}
{{- $queuesName := printf "%s.%s-queues" .Release.Namespace (include "moorline.name" .) }}
{{- $quotaLabel := "quota.scheduling.koordinator.sh/name" }}
{{- $koordinatorMark := "quota.scheduling.koordinator.sh/preemptible" }}
{{- $volcanoMark := "volcano.sh/preemptable" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "moorline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A write to a pod's status can change its labels and annotations too.
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/status]}
  variables:
    {{- range $field := list "labels" "annotations" }}
    - name: {{ $field }}
      expression: "has(object.metadata.{{ $field }}) ? object.metadata.{{ $field }} : {}"
    - name: old{{ title $field }}
      expression: "oldObject != null && has(oldObject.metadata.{{ $field }}) ? oldObject.metadata.{{ $field }} : {}"
    {{- end }}
    - name: quota
      expression: variables.labels[?'{{ $quotaLabel }}'].orValue('')
    - name: namesQuotaAnew
      expression: variables.quota != '' && variables.quota != variables.oldLabels[?'{{ $quotaLabel }}'].orValue('')
    {{- $grants := list }}
    {{- range $namespace, $quotas := .Values.admissionPolicy.quotasByNamespace }}
    {{- range $quotas }}
    {{- $grants = append $grants (printf "%s/%s" $namespace .) }}
    {{- end }}
    {{- end }}
    - name: isGranted
      expression: {{ printf "request.namespace + '/' + variables.quota in %s" (toJson $grants) | quote }}
  # Each rule lets a pod keep what it has, so that pods from before the policy can still be updated and deleted.
  validations:
    - expression: "!variables.namesQuotaAnew || variables.quota != 'koordinator-system-quota'"
      message: a pod of this namespace may not name the system quota in the label {{ $quotaLabel }}
      reason: Forbidden
    # The default quota has no limit unless one is set, so a namespace must not get it by taking its name.
    - expression: >-
        !variables.namesQuotaAnew || variables.isGranted
        || (variables.quota == request.namespace && variables.quota != 'koordinator-default-quota')
      messageExpression: >-
        'namespace ' + request.namespace + ' may not name the quota ' + variables.quota
        + '; leave out the label {{ $quotaLabel }}, or ask for it in admissionPolicy.quotasByNamespace'
      reason: Forbidden
    - expression: >-
        variables.labels[?'{{ $koordinatorMark }}'].orValue('') != 'false'
        || variables.oldLabels[?'{{ $koordinatorMark }}'].orValue('') == 'false'
      message: a pod of this namespace may not set {{ $koordinatorMark }} to "false"
      reason: Forbidden
    # The annotation overrides the label, so taking the annotation away can mark a pod as well.
    - expression: >-
        variables.annotations[?'{{ $volcanoMark }}'].or(variables.labels[?'{{ $volcanoMark }}']).orValue('') != 'false'
        || variables.oldAnnotations[?'{{ $volcanoMark }}'].or(variables.oldLabels[?'{{ $volcanoMark }}']).orValue('') == 'false'
      message: a pod of this namespace may not set {{ $volcanoMark }} to "false"
      reason: Forbidden
---
# A queue's name leads to a quota as the label does, and a PodGroup gives it to all its members.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $queuesName | quote }}
  labels:
    {{- include "moorline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/status]}
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [podgroups]}
  variables:
    {{- range $variable, $object := dict "named" "object" "namedBefore" "oldObject" }}
    - name: {{ $variable }}
      expression: >-
        {{ $object }} == null ? []
        : request.kind.kind == 'PodGroup' ? [dyn({{ $object }}).?spec.?queue.orValue('')]
        : [{{ $object }}.metadata.?annotations[?'scheduling.volcano.sh/queue-name'].orValue(''),
        {{ $object }}.metadata.?labels[?'volcano.sh/queue-name'].orValue('')]
    {{- end }}
    - name: grants
      expression: {{ toJson $grants | quote }}
    - name: refused
      expression: >-
        variables.named.filter(queue, !(queue in ['', 'default', request.namespace] || queue in variables.namedBefore
        || request.namespace + '/' + queue in variables.grants))
  validations:
    - expression: size(variables.refused) == 0
      messageExpression: >-
        'namespace ' + request.namespace + ' may not name the queue ' + variables.refused[0]
        + '; ask for it in admissionPolicy.quotasByNamespace'
      reason: Forbidden
{{- range list $name $queuesName }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . | quote }}
  labels:
    {{- include "moorline.labels" $ | nindent 4 }}
spec:
  policyName: {{ . | quote }}
  validationActions: [Deny]
  {{- with $.Values.admissionPolicy.exemptNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
  {{- end }}
{{- end }}
{{- end }}
