# For GPU clusters: fill one node before starting on the next, so that whole nodes stay free for pods that need them.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: moorline
    plugins: &plugins
      score:
        # On nodes that have Koordinator's Device, it must outweigh MostAllocated, which cannot see single GPUs.
        enabled:
          - {name: DeviceShare, weight: 10}
        # Both favor empty nodes, which undoes the packing.
        disabled:
          - name: LoadAwareScheduling
          - name: NodeResourcesBalancedAllocation
    pluginConfig: &pluginConfig
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            # CPU counts most, so that a pod takes the tightest node that fits it.
            # The roomiest nodes are then left for the pods that fit nowhere else.
            resources:
              - {name: nvidia.com/gpu, weight: 1}
              - {name: cpu, weight: 4}
              - {name: memory, weight: 1}
      - name: LoadAwareScheduling
        args:
          # No CPU threshold. A pod that takes all of a node's GPUs often asks for most of its CPU too, and the default
          # of 65 would keep it off any node that is not nearly idle. A shortage of memory kills pods, so that
          # threshold stays.
          usageThresholds: {memory: 95}
      - name: Coscheduling
        args:
          # Training jobs are gangs. Without this, an urgent one could not evict what a lone pod of its priority can.
          enablePreemption: true
  # The same for pods that name no scheduler, as in a replay of a cluster's own manifests.
  - schedulerName: default-scheduler
    plugins: *plugins
    pluginConfig: *pluginConfig
