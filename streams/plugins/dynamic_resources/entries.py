"""A Decision's entry for each claim."""

from collections.abc import Mapping, Sequence

from streams.engine.state.entities import NodeState
from streams.engine.state.nodes import NodeTable
from streams.model.base.device_allocation import AllocatedConfig, AllocatedDevices, AllocationResult, DeviceResult
from streams.model.base.selectors import wire
from streams.model.kinds.dra.objects import Alternative, DeviceClass, ResourceClaim, SliceDevice
from streams.model.records import ClaimEntry
from streams.plugins.dynamic_resources.holdings import Holdings
from streams.plugins.shared.matching import nodes_in_selector

Picked = Sequence[tuple[Alternative, SliceDevice]]


def settled_entry(holdings: Holdings, claim: ResourceClaim) -> ClaimEntry:
    if claim.allocation:
        results = AllocationResult(AllocatedDevices(claim.allocation.results))
        return ClaimEntry(claim.name, claim.uid, allocated=True, allocation=results)
    promise = holdings.promise_to(claim)
    assert promise is not None
    return promise.entry


def new_entry(
    claim: ResourceClaim, picked: Picked, classes: Mapping[str, DeviceClass], nodes: NodeTable, node: NodeState
) -> ClaimEntry:
    results = tuple([DeviceResult(it.name, *device.id, it.admin_access, it.tolerations) for it, device in picked])
    devices = AllocatedDevices(results, _config(claim, picked, classes))
    return ClaimEntry(claim.name, claim.uid, allocation=AllocationResult(devices, _node_selector(picked, nodes, node)))


def _config(claim: ResourceClaim, picked: Picked, classes: Mapping[str, DeviceClass]) -> tuple[AllocatedConfig, ...]:
    class_of = {alternative.name: alternative.class_name for alternative, _ in picked}
    config = [
        AllocatedConfig(source="FromClass", requests=tuple(it for it in class_of if class_of[it] == name), opaque=each)
        for name in dict.fromkeys(class_of.values())
        for each in classes[name].config
    ]
    for requests, opaque in claim.config:
        if not requests or any(name in requests or name.partition("/")[0] in requests for name in class_of):
            config.append(AllocatedConfig(source="FromClaim", requests=requests, opaque=opaque))
    return tuple(config)


def _node_selector(picked: Picked, nodes: NodeTable, node: NodeState) -> wire.NodeSelector | None:
    reaches = dict.fromkeys([device.reach for _, device in picked])
    if any(reach.node_name for reach in reaches):
        named = wire.FieldRequirement("metadata.name", "In", (node.name,))
        return wire.NodeSelector((wire.NodeSelectorTerm(match_fields=(named,)),))
    # An API server allows a device only one term. Of several in a file, the one that holds here stands for all.
    terms = [
        next(term for term in reach.node_selector if nodes_in_selector(nodes, (term,))[node.slot])
        for reach in reaches
        if reach.node_selector
    ]
    if not terms:
        return None
    on_labels = dict.fromkeys(each for term in terms for each in term.on_labels)
    on_name = dict.fromkeys(each for term in terms for each in term.on_name)
    term = wire.NodeSelectorTerm(
        tuple(wire.NodeSelectorRequirement(each.key, each.operator, each.values) for each in on_labels),
        tuple(
            wire.FieldRequirement("metadata.name", "In" if each.operator == "In" else "NotIn", each.values)
            for each in on_name
        ),
    )
    return wire.NodeSelector((term,))
