{{- $name := include "moorline.tokenSecret" . }}
{{- if and $name (not (.Values.httpToken).secret) }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "moorline.metadata" (dict "root" . "component" "token") | nindent 2 }}
data:
  {{- /* An upgrade keeps the token, even one that was changed by hand. */}}
  token: {{ dig "data" "token" "" $installed | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
