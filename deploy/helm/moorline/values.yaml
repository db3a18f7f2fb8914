image:
  repository: ""  # required. Build it from deploy/Dockerfile, and push it to your own registry
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []  # names of Secrets

# This cluster's name in records and metrics. Clusters that share a Kafka prefix need different names.
cluster: default

# Judge what another scheduler does, and change nothing: no binder, and no right to write.
shadow: false

# Also place the pods of default-scheduler, in kube-scheduler's stead. Read docs/only-scheduler.md first.
# Moorline's own pods then need schedulerName or nodeNames.
defaultScheduler: false

kafka:
  brokers: ""  # required. HOST:PORT, or several with commas between
  prefix: moorline.
  tls:
    enabled: false  # either Secret below implies it
    caSecret: ""  # a Secret with the authorities to trust. Default: the system's
    caKey: ca.crt
    clientSecret: ""  # a Secret with this client's certificate and key
    certKey: tls.crt
    keyKey: tls.key
  sasl:
    mechanism: ""  # SCRAM-SHA-256, SCRAM-SHA-512, PLAIN or OAUTHBEARER
    secret: ""  # a Secret with the login
    usernameKey: username
    passwordKey: password
    username: ""  # for a Secret that holds only the password
    tokenKey: token  # OAUTHBEARER needs this key alone

# A KubeSchedulerConfiguration. The binder acts for the profiles named here.
policy:
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  profiles:
    - schedulerName: moorline

# In place of `policy`: gpu or services, with the one profile moorline (and default-scheduler, with defaultScheduler).
shippedPolicy: ""

worker:
  replicas: 2  # one schedules this cluster, and the other stands by. 0 if the workers run elsewhere
  partitions: 4  # can never change
  spare: true  # keep a copy of the clusters that a worker would take over. false saves that memory
  extraArgs: []
  resources:
    requests: {cpu: "1", memory: 1Gi}

bridge:
  extraArgs: []
  resources:
    requests: {cpu: 250m, memory: 512Mi}

binder:
  replicas: 1
  maxEvictionsPerMinute: 120
  volumeTimeoutSeconds: 600  # how long a pod waits for its volumes to be bound, before it is placed anew
  # Write the status of PodGroups, ElasticQuotas and Queues, which Volcano's jobs wait for. Stop the scheduler that
  # writes them now first; see docs/migrating.md.
  writeStatus: false
  extraArgs: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}

# For all of Moorline's own pods.
priorityClassName: system-cluster-critical  # so that the pods that Moorline places cannot preempt it
schedulerName: default-scheduler  # the scheduler that places them. Never one of Moorline's profiles
nodeNames: []  # or need no scheduler: each of these nodes runs one worker, one bridge and one binder
dnsPolicy: ""  # Default resolves Kafka's name as the node does, and so needs no cluster DNS
nodeSelector: {}
tolerations: []
podAnnotations: {}
fixedUser:
  enabled: true  # false on OpenShift, which assigns a user and a group
  uid: 65532
  gid: 65532

# Lets this namespace use priorityClassName where that takes a quota, as on GKE. It limits nothing.
resourceQuota:
  enabled: true

# The token that the workers want for the page, `why`, `status` and `get`. Metrics and probes need none.
httpToken:
  enabled: auto  # true, false, or auto: for a new installation, and for one that has a token already
  secret: ""  # a Secret of your own. Default: the chart makes one. Name one if you deploy with `helm template`
  key: token

# Closes Moorline's HTTP port to all but its own workers and these peers.
networkPolicy:
  enabled: false
  from: []  # such as {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}

# Queues the bridge's and the binder's requests at the API server with kube-scheduler's, not with every workload's.
# Left out before Kubernetes 1.29.
flowSchema:
  enabled: true
  priorityLevel: workload-high  # a PriorityLevelConfiguration that the cluster has

# Minimal definitions of the custom resources that Moorline reads. Uninstalling the chart leaves them.
crds:
  install: false
  skip: []  # those that the cluster has from elsewhere, such as podgroups.scheduling.volcano.sh

# Keeps tenants' pods from naming a quota or queue that is not theirs, and from marking themselves as never a victim.
# Needs Kubernetes 1.30 or later.
admissionPolicy:
  enabled: false
  exemptNamespaces: [kube-system]  # whose pods may do both
  quotasByNamespace: {}  # what each may name besides the quota of its own name, such as {ml: [vision, speech]}

# The first two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}  # what Grafana's sidecar looks for
