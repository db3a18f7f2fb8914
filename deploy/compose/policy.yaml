# The default policy, but quick enough to watch: a report expires in seconds, and past use is counted every minute.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: LoadAwareScheduling
        args:
          nodeMetricExpirationSeconds: 6
      - name: ElasticQuota
        args:
          fairShare: {resource: nvidia.com/gpu, halfLife: 1h, period: 1m}
