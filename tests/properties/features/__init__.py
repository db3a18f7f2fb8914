"""The kinds of events and fields that histories are made of. A new plugin adds a module here, and a twin."""

from tests.properties.features import (
    binder,
    feed,
    gangs,
    load,
    nodes,
    placement,
    pods,
    policies,
    priorities,
    quotas,
    resources,
)

REQUIRED = [module.FEATURE for module in (policies, nodes, pods, binder)]
OPTIONAL = [module.FEATURE for module in (resources, placement, priorities, load, feed, quotas, gangs)]
