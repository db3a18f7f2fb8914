"""DynamicResources.

claims   a pod's claims, their allocations, and the faults before any node is examined
devices  the devices that reach a node, and selectors
search   tries every combination, in order
"""

from tests.twins.dynamic_resources.claims import NAME, NOT_AVAILABLE, deallocations, fault, known_claims, settled
from tests.twins.dynamic_resources.search import allocations, first_fault
from tests.twins.objects import name_of, uid_of
from tests.twins.rejection import Rejection
from tests.twins.selectors import node_selector_holds

__all__ = ["NAME", "deallocations", "fault", "fields", "reject"]


def reject(world, pod, node, args):
    claims = known_claims(world, pod)
    if not claims or fault(world, pod):
        return None
    unsettled = [claim for claim in claims if settled(world, claim) is None]
    if allocations(world, unsettled, node) is None:
        return Rejection([first_fault(world, unsettled, node) or "cannot allocate all claims"], resolvable=False)
    selectors = [(settled(world, claim) or {}).get("nodeSelector") for claim in claims]
    if any(selector and not node_selector_holds(selector, node) for selector in selectors):
        return Rejection([NOT_AVAILABLE], resolvable=False)
    return None


def fields(world, pod, node):
    """Those of a Decision that places the pod there."""
    claims = known_claims(world, pod)
    unsettled = [claim for claim in claims if settled(world, claim) is None]
    made = dict(zip(map(name_of, unsettled), allocations(world, unsettled, node), strict=True))
    entries = []
    for claim in sorted(claims, key=name_of):
        entry = {"claim": name_of(claim), "uid": uid_of(claim)}
        if shown := claim.get("status", {}).get("allocation"):
            read = ("request", "driver", "pool", "device", "adminAccess")
            results = [{key: each[key] for key in read if key in each} for each in shown["devices"]["results"]]
            entries.append(entry | {"allocated": True, "allocation": {"devices": {"results": results}}})
        else:
            entries.append(entry | {"allocation": settled(world, claim) or made[name_of(claim)]})
    return {"resourceClaims": entries} if entries else {}
