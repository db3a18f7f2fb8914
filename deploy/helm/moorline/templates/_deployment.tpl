{{/* One component's Deployment, or one for each of nodeNames. Takes root, component, replicas, strategy and args. */}}
{{- define "moorline.deployment" -}}
{{- include "moorline.checkScheduling" .root.Values -}}
{{- range $node := .root.Values.nodeNames }}
{{- /* A DaemonSet would not do, since its pods go through a scheduler. A node's name may be too long for a label. */}}
{{- $pinned := dict "node" $node "pin" (sha256sum $node | trunc 8) "replicas" (min $.replicas 1) }}
---
{{ include "moorline.oneDeployment" (mergeOverwrite (omit $ "replicas") $pinned) }}
{{- else }}
{{- include "moorline.oneDeployment" . }}
{{- end }}
{{- end }}

{{/* Takes the same and, if it is pinned, its node and the pin that tells it from the component's other Deployments. */}}
{{- define "moorline.oneDeployment" -}}
{{- $values := .root.Values -}}
{{- $own := get $values .component -}}
{{- $name := include "moorline.name" .root -}}
{{- $isWorker := eq .component "worker" -}}
{{- $hasPolicyFile := and $isWorker (not $values.shippedPolicy) -}}
{{- /* With defaults, since `helm upgrade --reuse-values` leaves out the values that an older chart lacked. */ -}}
{{- $user := mergeOverwrite (dict "enabled" true "uid" 65532 "gid" 65532) ($values.fixedUser | default dict) -}}
{{- $kafkaFiles := include "moorline.kafkaFiles" $values.kafka | trim -}}
{{- $tokenSecret := ternary (include "moorline.tokenSecret" .root) "" $isWorker -}}
{{- $repository := required "set image.repository to an image built from deploy/Dockerfile" $values.image.repository -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "moorline.metadata" . | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  {{- if and $isWorker $values.shadow }}
  {{- /* A shadow worker does not start beside live ones, so those must go without waiting for it. */}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 100%}}
  {{- else }}
  strategy: {type: {{ .strategy }}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "moorline.selector" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
      {{- with .pin }}
      moorline.dev/pin: {{ quote . }}
      {{- end }}
  template:
    metadata:
      labels:
        {{- include "moorline.labels" .root | nindent 8 }}
        app.kubernetes.io/component: {{ .component }}
        {{- with .pin }}
        moorline.dev/pin: {{ quote . }}
        {{- end }}
      {{- /* A worker reads its policy once, so a new one must restart it. */}}
      {{- $checksum := ternary (dict "checksum/policy" (include "moorline.policy" $values | sha256sum)) dict $isWorker }}
      {{- with merge $checksum $values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      # Moorline cannot place the pods that it needs in order to place pods.
      schedulerName: {{ $values.schedulerName | default "default-scheduler" | quote }}
      {{- with .node }}
      nodeName: {{ quote . }}
      {{- end }}
      {{- with $values.dnsPolicy }}
      dnsPolicy: {{ . }}
      {{- end }}
      # Otherwise a Service's name could set a MOORLINE_* variable.
      enableServiceLinks: false
      {{- if $isWorker }}
      automountServiceAccountToken: false
      {{- else }}
      serviceAccountName: {{ $name }}-{{ .component }}
      {{- end }}
      priorityClassName: {{ $values.priorityClassName | quote }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "moorline.selector" .root | nindent 14 }}
              app.kubernetes.io/component: {{ .component }}
      securityContext:
        runAsNonRoot: true
        {{- if $user.enabled }}
        runAsUser: {{ int64 $user.uid }}
        runAsGroup: {{ int64 $user.gid }}
        fsGroup: {{ int64 $user.gid }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .component }}
          image: {{ printf "%s:%s" $repository (default .root.Chart.AppVersion $values.image.tag | toString) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            {{- range concat (list .component "--http=0.0.0.0:10251") .args $own.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "moorline.kafkaEnv" $values.kafka | nindent 12 }}
            {{- /* As a variable, so that `status`, `get` and `why` find it too when they are run in this container. */}}
            {{- if $tokenSecret }}
            - {name: MOORLINE_HTTP_TOKEN_FILE, value: /etc/moorline/http/token}
            {{- end }}
          ports:
            - {name: http, containerPort: 10251}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # Patient, because a restart in the middle of a large cluster's list or cycle would only repeat it.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $hasPolicyFile }}
            - {name: policy, mountPath: /etc/moorline/policy, readOnly: true}
            {{- end }}
            {{- if $kafkaFiles }}
            - {name: kafka, mountPath: /etc/moorline/kafka, readOnly: true}
            {{- end }}
            {{- if $tokenSecret }}
            - {name: http, mountPath: /etc/moorline/http, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $hasPolicyFile }}
        - {name: policy, configMap: {name: {{ $name }}-policy}}
        {{- end }}
        {{- if $tokenSecret }}
        - name: http
          projected:
            defaultMode: {{ ternary 0440 0444 $user.enabled }}
            sources:
              - secret:
                  name: {{ quote $tokenSecret }}
                  items: [{key: {{ include "moorline.tokenKey" .root | quote }}, path: token}]
        {{- end }}
        {{- if $kafkaFiles }}
        - name: kafka
          projected:
            {{- /* Without an fsGroup the files belong to root's group, which the container's user may not be in. */}}
            defaultMode: {{ ternary 0440 0444 $user.enabled }}
            sources:
              {{- $kafkaFiles | nindent 14 }}
        {{- end }}
{{- end }}
