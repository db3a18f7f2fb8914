"""ElasticQuota: a share of the cluster."""
