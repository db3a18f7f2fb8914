{{/* Short enough to take a component's name behind it. */}}
{{- define "moorline.name" -}}
{{- ternary .Release.Name (printf "%s-moorline" .Release.Name) (contains "moorline" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "moorline.selector" -}}
app.kubernetes.io/name: moorline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "moorline.labels" -}}
{{ include "moorline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes root and component, and perhaps labels and a pin. */}}
{{- define "moorline.metadata" -}}
name: {{ include "moorline.name" .root }}-{{ .component }}{{ with .pin }}-{{ . }}{{ end }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "moorline.labels" .root | nindent 2 }}
  app.kubernetes.io/component: {{ .component }}
  {{- with .labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* An account with a cluster-wide role. Takes root and component; the role's rules follow it. */}}
{{- define "moorline.account" -}}
{{- $name := printf "%s-%s" (include "moorline.name" .root) .component -}}
{{- $role := printf "%s:%s" .root.Release.Namespace $name -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "moorline.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role | quote }}
  labels:
    {{- include "moorline.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .root.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role | quote }}
  labels:
    {{- include "moorline.labels" .root | nindent 4 }}
{{- end }}
