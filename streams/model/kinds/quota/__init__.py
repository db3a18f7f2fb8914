"""ElasticQuota and Volcano's Queue: shares of the cluster."""
