{{/* The name of the Secret with the workers' token, or nothing if they have none. Takes the root. */}}
{{- define "moorline.tokenSecret" -}}
{{- /* An upgrade that reuses an earlier release's values has none for it. */ -}}
{{- $token := .Values.httpToken | default dict -}}
{{- $enabled := dig "enabled" "auto" $token | toString -}}
{{- $own := printf "%s-token" (include "moorline.name" .) -}}
{{- if eq $enabled "false" -}}
{{- else if $token.secret -}}
{{- $token.secret -}}
{{- /* An installation from before there were tokens stays open, or an upgrade would lock its scripts out. */ -}}
{{- else if or (eq $enabled "true") .Release.IsInstall (lookup "v1" "Secret" .Release.Namespace $own) -}}
{{- $own -}}
{{- end -}}
{{- end }}

{{/* The token's key in that Secret. */}}
{{- define "moorline.tokenKey" -}}
{{- if (.Values.httpToken).secret }}{{ .Values.httpToken.key | default "token" }}{{ else }}token{{ end -}}
{{- end }}
