asyncapi: 3.0.0
info:
  title: Moorline
  version: v1
  description: Events in and records out. Any input topic takes any event, and a tombstone deletes the object that its key
    names. Order holds within one partition. Read records with isolation.level=read_committed.
defaultContentType: application/json
channels:
  nodes:
    address: '{prefix}nodes'
    description: 'Key: name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      Node:
        $ref: '#/components/messages/Node'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  pods:
    address: '{prefix}pods'
    description: 'Key: namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      Pod:
        $ref: '#/components/messages/Pod'
      Heartbeat:
        $ref: '#/components/messages/Heartbeat'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  node-metrics:
    address: '{prefix}node-metrics'
    description: 'Key: name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      NodeMetric:
        $ref: '#/components/messages/NodeMetric'
      NodeMetrics:
        $ref: '#/components/messages/NodeMetrics'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  quotas:
    address: '{prefix}quotas'
    description: 'Key: namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      ElasticQuota:
        $ref: '#/components/messages/ElasticQuota'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  pod-groups:
    address: '{prefix}pod-groups'
    description: 'Key: namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      PodGroup:
        $ref: '#/components/messages/PodGroup'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  hyper-nodes:
    address: '{prefix}hyper-nodes'
    description: 'Key: name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      HyperNode:
        $ref: '#/components/messages/HyperNode'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  resources:
    address: '{prefix}resources'
    description: 'Key: Kind/name or Kind/namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      Namespace:
        $ref: '#/components/messages/Namespace'
      PriorityClass:
        $ref: '#/components/messages/PriorityClass'
      PodDisruptionBudget:
        $ref: '#/components/messages/PodDisruptionBudget'
      PersistentVolume:
        $ref: '#/components/messages/PersistentVolume'
      PersistentVolumeClaim:
        $ref: '#/components/messages/PersistentVolumeClaim'
      StorageClass:
        $ref: '#/components/messages/StorageClass'
      Service:
        $ref: '#/components/messages/Service'
      CSINode:
        $ref: '#/components/messages/CSINode'
      CSIDriver:
        $ref: '#/components/messages/CSIDriver'
      VolumeAttachment:
        $ref: '#/components/messages/VolumeAttachment'
      CSIStorageCapacity:
        $ref: '#/components/messages/CSIStorageCapacity'
      Queue:
        $ref: '#/components/messages/Queue'
      Workload:
        $ref: '#/components/messages/Workload'
      DeviceClass:
        $ref: '#/components/messages/DeviceClass'
      ResourceSlice:
        $ref: '#/components/messages/ResourceSlice'
      ResourceClaim:
        $ref: '#/components/messages/ResourceClaim'
      Device:
        $ref: '#/components/messages/Device'
      Pause:
        $ref: '#/components/messages/Pause'
      Resume:
        $ref: '#/components/messages/Resume'
      Remove:
        $ref: '#/components/messages/Remove'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  bind-results:
    address: '{prefix}bind-results'
    description: 'Key: namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      BindResult:
        $ref: '#/components/messages/BindResult'
      EvictionResult:
        $ref: '#/components/messages/EvictionResult'
      BinderStatus:
        $ref: '#/components/messages/BinderStatus'
      WatchEvent:
        $ref: '#/components/messages/WatchEvent'
      List:
        $ref: '#/components/messages/List'
      Array:
        $ref: '#/components/messages/Array'
      Sync:
        $ref: '#/components/messages/Sync'
  decisions:
    address: '{prefix}decisions'
    description: 'Key: namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      Decision:
        $ref: '#/components/messages/Decision'
      Eviction:
        $ref: '#/components/messages/Eviction'
  metric-cleanup:
    address: '{prefix}metric-cleanup'
    description: 'Key: Kind/name or Kind/namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      MetricCleanup:
        $ref: '#/components/messages/MetricCleanup'
  quota-status:
    address: '{prefix}quota-status'
    description: 'Key: cluster/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      QuotaStatus:
        $ref: '#/components/messages/QuotaStatus'
  gang-status:
    address: '{prefix}gang-status'
    description: 'Key: cluster/namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      GangStatus:
        $ref: '#/components/messages/GangStatus'
  dead-letters:
    address: '{prefix}dead-letters'
    description: 'Key: that of the input.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      DeadLetter:
        $ref: '#/components/messages/DeadLetter'
  shadow:
    address: '{prefix}shadow'
    description: 'Key: namespace/name.'
    parameters:
      prefix:
        $ref: '#/components/parameters/prefix'
    messages:
      Verdict:
        $ref: '#/components/messages/Verdict'
      EvictionPlan:
        $ref: '#/components/messages/EvictionPlan'
operations:
  receive-nodes:
    action: receive
    channel:
      $ref: '#/channels/nodes'
  receive-pods:
    action: receive
    channel:
      $ref: '#/channels/pods'
  receive-node-metrics:
    action: receive
    channel:
      $ref: '#/channels/node-metrics'
  receive-quotas:
    action: receive
    channel:
      $ref: '#/channels/quotas'
  receive-pod-groups:
    action: receive
    channel:
      $ref: '#/channels/pod-groups'
  receive-hyper-nodes:
    action: receive
    channel:
      $ref: '#/channels/hyper-nodes'
  receive-resources:
    action: receive
    channel:
      $ref: '#/channels/resources'
  receive-bind-results:
    action: receive
    channel:
      $ref: '#/channels/bind-results'
  send-decisions:
    action: send
    channel:
      $ref: '#/channels/decisions'
  send-metric-cleanup:
    action: send
    channel:
      $ref: '#/channels/metric-cleanup'
  send-quota-status:
    action: send
    channel:
      $ref: '#/channels/quota-status'
  send-gang-status:
    action: send
    channel:
      $ref: '#/channels/gang-status'
  send-dead-letters:
    action: send
    channel:
      $ref: '#/channels/dead-letters'
  send-shadow:
    action: send
    channel:
      $ref: '#/channels/shadow'
components:
  messages:
    Node:
      name: Node
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Node.json
    WatchEvent:
      name: WatchEvent
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/WatchEvent.json
    List:
      name: List
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/List.json
    Array:
      name: Array
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Array.json
    Sync:
      name: Sync
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Sync.json
    Pod:
      name: Pod
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Pod.json
    Heartbeat:
      name: Heartbeat
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Heartbeat.json
    NodeMetric:
      name: NodeMetric
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/NodeMetric.json
    NodeMetrics:
      name: NodeMetrics
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/NodeMetrics.json
    ElasticQuota:
      name: ElasticQuota
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/ElasticQuota.json
    PodGroup:
      name: PodGroup
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/PodGroup.json
    HyperNode:
      name: HyperNode
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/HyperNode.json
    Namespace:
      name: Namespace
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Namespace.json
    PriorityClass:
      name: PriorityClass
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/PriorityClass.json
    PodDisruptionBudget:
      name: PodDisruptionBudget
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/PodDisruptionBudget.json
    PersistentVolume:
      name: PersistentVolume
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/PersistentVolume.json
    PersistentVolumeClaim:
      name: PersistentVolumeClaim
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/PersistentVolumeClaim.json
    StorageClass:
      name: StorageClass
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/StorageClass.json
    Service:
      name: Service
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Service.json
    CSINode:
      name: CSINode
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/CSINode.json
    CSIDriver:
      name: CSIDriver
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/CSIDriver.json
    VolumeAttachment:
      name: VolumeAttachment
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/VolumeAttachment.json
    CSIStorageCapacity:
      name: CSIStorageCapacity
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/CSIStorageCapacity.json
    Queue:
      name: Queue
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Queue.json
    Workload:
      name: Workload
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Workload.json
    DeviceClass:
      name: DeviceClass
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/DeviceClass.json
    ResourceSlice:
      name: ResourceSlice
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/ResourceSlice.json
    ResourceClaim:
      name: ResourceClaim
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/ResourceClaim.json
    Device:
      name: Device
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Device.json
    Pause:
      name: Pause
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Pause.json
    Resume:
      name: Resume
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Resume.json
    Remove:
      name: Remove
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/Remove.json
    BindResult:
      name: BindResult
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/BindResult.json
    EvictionResult:
      name: EvictionResult
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/EvictionResult.json
    BinderStatus:
      name: BinderStatus
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./events/BinderStatus.json
    Decision:
      name: Decision
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/Decision.json
    Eviction:
      name: Eviction
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/Eviction.json
    MetricCleanup:
      name: MetricCleanup
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/MetricCleanup.json
    QuotaStatus:
      name: QuotaStatus
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/QuotaStatus.json
    GangStatus:
      name: GangStatus
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/GangStatus.json
    DeadLetter:
      name: DeadLetter
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/DeadLetter.json
    Verdict:
      name: Verdict
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/Verdict.json
    EvictionPlan:
      name: EvictionPlan
      headers:
        $ref: '#/components/schemas/Headers'
      payload:
        $ref: ./records/EvictionPlan.json
  parameters:
    prefix:
      description: The workers' --prefix.
      default: moorline.
  schemas:
    Headers:
      type: object
      properties:
        cluster:
          type: string
          default: default
