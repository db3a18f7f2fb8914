{{- if and (dig "resourceQuota" "enabled" true .Values.AsMap) .Values.priorityClassName }}
# GKE admits a pod of a system priority class only where a quota has that class in its scope. This one limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "priority") | nindent 2 }}
spec:
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName | quote }}]}
{{- end }}
