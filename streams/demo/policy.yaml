# The default policy, but a report expires in seconds, not three minutes, so that the demo can show it happen.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: LoadAwareScheduling
        args:
          nodeMetricExpirationSeconds: 6
