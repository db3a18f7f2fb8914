# Fills one node's GPUs before the next, so that whole nodes stay free for large pods.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      score:
        enabled:
          - {name: NodeResourcesFit, weight: 5}
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: nvidia.com/gpu, weight: 5}
              - {name: cpu, weight: 1}
