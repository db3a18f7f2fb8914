# For long-running services whose requests say little about their use: put each pod where measured load is lowest.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: moorline
    plugins: &plugins
      score:
        enabled:
          # Load all but replaces requests. These still spread pods when no node has a fresh report.
          - {name: LoadAwareScheduling, weight: 10}
          - {name: NodeResourcesFit, weight: 1}
          # The two above weigh about four times what the default's three resource scores do. So the rest are at four
          # times their defaults, and taints, affinity and spreading keep their say.
          - {name: TaintToleration, weight: 12}
          - {name: NodeAffinity, weight: 8}
          - {name: PodTopologySpread, weight: 8}
          - {name: InterPodAffinity, weight: 8}
          - {name: ImageLocality, weight: 4}
          - {name: NetworkTopology, weight: 4}
        disabled:
          - name: NodeResourcesBalancedAllocation # it reads requests only
    pluginConfig: &pluginConfig
      - name: LoadAwareScheduling
        args:
          # Score by the scarcest resource alone. In a mean, free memory hides a busy CPU.
          dominantResourceWeight: 1
          # The score keeps nodes cool, and the filter is a last resort. At the default of 65, pods wait at peak hours.
          usageThresholds: {cpu: 85, memory: 95}
  # The same for pods that name no scheduler, as in a replay of a cluster's own manifests.
  - schedulerName: default-scheduler
    plugins: *plugins
    pluginConfig: *pluginConfig
