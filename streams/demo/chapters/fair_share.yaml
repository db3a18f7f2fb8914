apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: ElasticQuota
        args:
          fairShare: {resource: nvidia.com/gpu}
