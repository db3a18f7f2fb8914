{{/* How every component reaches Kafka: its variables, and the files that they name. Each takes .Values.kafka. */}}

{{- define "moorline.kafkaEnv" -}}
- {name: MOORLINE_BROKER, value: {{ required "set kafka.brokers to HOST:PORT" .brokers | quote }}}
- {name: MOORLINE_PREFIX, value: {{ .prefix | quote }}}
{{- if .tls.enabled }}
- {name: MOORLINE_TLS, value: "true"}
{{- end }}
{{- if .tls.caSecret }}
- {name: MOORLINE_TLS_CA_FILE, value: /etc/moorline/kafka/ca.crt}
{{- end }}
{{- if .tls.clientSecret }}
- {name: MOORLINE_TLS_CERT_FILE, value: /etc/moorline/kafka/tls.crt}
- {name: MOORLINE_TLS_KEY_FILE, value: /etc/moorline/kafka/tls.key}
{{- end }}
{{- if or .sasl.mechanism .sasl.secret }}
- {name: MOORLINE_SASL_MECHANISM, value: {{ required "kafka.sasl.secret needs kafka.sasl.mechanism" .sasl.mechanism | quote }}}
{{- $secret := required "kafka.sasl.mechanism needs kafka.sasl.secret" .sasl.secret }}
{{- if eq .sasl.mechanism "OAUTHBEARER" }}
- {name: MOORLINE_SASL_TOKEN_FILE, value: /etc/moorline/kafka/token}
{{- else }}
- {name: MOORLINE_SASL_PASSWORD_FILE, value: /etc/moorline/kafka/password}
- name: MOORLINE_SASL_USERNAME
  {{- if .sasl.username }}
  value: {{ .sasl.username | quote }}
  {{- else }}
  valueFrom:
    secretKeyRef: {name: {{ $secret | quote }}, key: {{ .sasl.usernameKey | quote }}}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "moorline.kafkaFiles" -}}
{{- if .tls.caSecret }}
- secret:
    name: {{ .tls.caSecret | quote }}
    items: [{key: {{ .tls.caKey | quote }}, path: ca.crt}]
{{- end }}
{{- if .tls.clientSecret }}
- secret:
    name: {{ .tls.clientSecret | quote }}
    items: [{key: {{ .tls.certKey | quote }}, path: tls.crt}, {key: {{ .tls.keyKey | quote }}, path: tls.key}]
{{- end }}
{{- if .sasl.secret }}
- secret:
    name: {{ .sasl.secret | quote }}
    {{- if eq .sasl.mechanism "OAUTHBEARER" }}
    items: [{key: {{ .sasl.tokenKey | default "token" | quote }}, path: token}]
    {{- else }}
    items: [{key: {{ .sasl.passwordKey | quote }}, path: password}]
    {{- end }}
{{- end }}
{{- end }}
