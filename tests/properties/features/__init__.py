"""The kinds of events and fields that histories are made of. A new plugin adds a module here, and a twin."""

from tests.properties.features import (
    binder,
    devices,
    fair_share,
    feed,
    gangs,
    load,
    native_gangs,
    neighbours,
    nodes,
    outages,
    placement,
    pods,
    policies,
    priorities,
    queues,
    quotas,
    resources,
    run_times,
    shares,
    storage,
    victims,
    volumes,
)

REQUIRED = (policies, nodes, pods, binder)
OPTIONAL = (resources, placement, neighbours, volumes, priorities, load, feed, quotas, gangs)
# What each history of a theme has, and the chance of each optional feature. With many of those few pods can run at
# all, and hardly any by preemption.
THEMES = [((), 0.65), ((victims,), 0.3), ((shares, victims), 0.25)]


def is_calm(seed):
    """Whether the twins can tell each Decision of this history."""
    return seed % 5 != 4


def has_storage(seed):
    """Whether the history is mostly about open claims and attach limits."""
    return seed % 7 in (1, 4)


def has_resource_claims(seed):
    return seed % 7 == 2 or seed % 21 == 6


def has_gpu_shares(seed):
    return seed % 7 == 5 or seed % 21 == 6


def is_batch_cluster(seed):
    """Whether the history has Queues, fair share, Kubernetes' own gangs and limits on run times."""
    return seed % 4 < 2


def features_of(seed):
    """Those that the history has, those that it may have, and the chance of each."""
    theme, chance = THEMES[seed % len(THEMES)]
    sure = [*REQUIRED, *theme, *(() if is_calm(seed) else (gangs, outages))]
    if has_storage(seed):
        sure, chance = [*sure, storage], chance / 2
    if is_batch_cluster(seed):
        sure += [fair_share, run_times, *([queues] if seed % 8 < 5 else []), *([native_gangs] if seed % 8 else [])]
    possible = [module for module in OPTIONAL if module not in sure and not (module is quotas and shares in sure)]
    with_devices = [devices.CLAIMS] * has_resource_claims(seed) + [devices.GPUS] * has_gpu_shares(seed)
    chance /= 2 if with_devices else 1
    return [*(module.FEATURE for module in sure), *with_devices], [module.FEATURE for module in possible], chance
