# The default policy, which spreads pods over the nodes. history.jsonl was recorded under it.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy: {type: LeastAllocated}
