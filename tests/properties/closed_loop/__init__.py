"""Small clusters in which everything answers the scheduler, so that its decisions come back to it as events.

setup        the nodes, quotas, policy and workloads of one seed
controllers  the binder, the kubelets, the workloads' controllers and another scheduler
storage      in some loops: volumes, and the controllers that meet claims and attach them
history      runs them against an engine until nothing is left to do
"""
