from itertools import combinations
from typing import NamedTuple

from tests.twins.dynamic_resources.claims import all_alternatives, alternatives_of, holdings, selectors_of
from tests.twins.dynamic_resources.devices import Device, devices_at, devices_in, has_bad_pool, is_complete, verdict
from tests.twins.objects import name_of
from tests.twins.selectors import tolerates
from tests.twins.units import amount


class Pick(NamedTuple):
    claim: dict
    name: str
    alternative: dict
    device: Device


def in_use(world):
    return {device_id for _, held in holdings(world) for device_id in held}


def allocations(world, claims, node):
    """One for each claim, or None."""
    requests = [(claim, request) for claim in claims for request in claim["spec"]["devices"]["requests"]]
    picks = next(solutions(world, node, requests, []), None)
    if picks is None:
        return None
    return [allocation(world, claim, [pick for pick in picks if pick.claim is claim], node) for claim in claims]


def solutions(world, node, requests, picks):
    if not requests:
        yield picks
        return
    (claim, request), *rest = requests
    for name, alternative in alternatives_of(request):
        for devices in choices(world, node, claim, alternative):
            more = [*picks, *(Pick(claim, name, alternative, device) for device in devices)]
            if all(may_take(world, more[:index], more[index]) for index in range(len(picks), len(more))):
                yield from solutions(world, node, rest, more)


def choices(world, node, claim, alternative):
    verdicts = [(each, verdict(selectors_of(world, claim, alternative), each)) for each in devices_at(world, node)]
    selected = [device for device, found in verdicts if found is True]
    if alternative.get("allocationMode") != "All":
        return combinations(selected, alternative.get("count", 1))
    is_sure = all(isinstance(found, bool) for _, found in verdicts) and not has_bad_pool(world, node)
    return [selected] if selected and is_sure else []


def may_take(world, earlier, pick):
    device, own = pick.device, [each for each in earlier if each.claim is pick.claim]
    if pick.alternative.get("adminAccess"):
        is_free = device.id not in [each.device.id for each in own]
    else:
        using = in_use(world) | {each.device.id for each in earlier if not each.alternative.get("adminAccess")}
        is_free = device.id not in in_use(world) | {each.device.id for each in earlier} and has_counters(device, using)
    barring = [taint for taint in device.json.get("taints", []) if taint["effect"] != "None"]
    is_tolerated = all(tolerates({"spec": pick.alternative}, taint) for taint in barring)
    constraints = pick.claim["spec"]["devices"].get("constraints", [])
    return is_free and is_tolerated and all(agrees(constraint, [*own, pick]) for constraint in constraints)


def agrees(constraint, picks):
    named = constraint.get("requests")
    bound = [pick for pick in picks if not named or {pick.name, pick.name.split("/")[0]} & set(named)]
    values = [pick.device.attributes.get(constraint["matchAttribute"]) for pick in bound]
    return None not in values and all(value == values[0] for value in values)


def consumed(device):
    """Each counter's slice, size and names, with what the device takes of it."""
    for entry in device.json.get("consumesCounters", []):
        sets = [(spec, each) for spec in (device.own, *device.pool) for each in spec.get("sharedCounters", [])]
        home, counter_set = next((each for each in sets if each[1]["name"] == entry["counterSet"]), (None, None))
        for name, taken in entry["counters"].items():
            size = counter_set and amount(name, counter_set["counters"][name]["value"])
            yield (home, size, entry["counterSet"], name), amount(name, taken["value"])


def has_counters(device, using):
    others = [each for other in devices_in(device.pool) if other.id in using for each in consumed(other)]
    return all(
        (counter[0] is device.own or (counter[0] and is_complete(device.pool)))
        and taken + sum(amount for other, amount in others if other == counter) <= counter[1]
        for counter, taken in consumed(device)
    )


def first_fault(world, claims, node):
    free = [device for device in devices_at(world, node) if device.id not in in_use(world)]
    verdicts = (
        verdict(selectors_of(world, claim, alternative), device)
        for claim in claims
        for _, alternative in all_alternatives(claim)
        for device in free
    )
    return next((f"{title}: CEL runtime error" for title in verdicts if isinstance(title, str)), None)


def allocation(world, claim, picks, node):
    results = [
        dict(zip(("request", "driver", "pool", "device"), (pick.name, *pick.device.id), strict=True))
        | {key: pick.alternative[key] for key in ("adminAccess", "tolerations") if pick.alternative.get(key)}
        for pick in picks
    ]
    made = {"devices": {"results": results} | ({"config": found} if (found := config(world, claim, picks)) else {})}
    reaches = [pick.device.reach for pick in picks]
    if any("nodeName" in reach for reach in reaches):
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name_of(node)]}]}
    else:
        terms = [reach["nodeSelector"]["nodeSelectorTerms"][0] for reach in reaches if "nodeSelector" in reach]
        wanted = [each for term in terms for each in term["matchExpressions"]]
        term = wanted and {"matchExpressions": [it for index, it in enumerate(wanted) if it not in wanted[:index]]}
    return made | ({"nodeSelector": {"nodeSelectorTerms": [term]}} if term else {})


def config(world, claim, picks):
    entries = []
    for class_name in dict.fromkeys(pick.alternative["deviceClassName"] for pick in picks):
        names = list(dict.fromkeys(pick.name for pick in picks if pick.alternative["deviceClassName"] == class_name))
        own = world.objects["DeviceClass"][class_name]["spec"].get("config", [])
        entries += [{"source": "FromClass", "requests": names, **each} for each in own]
    chosen = {name for pick in picks for name in (pick.name, pick.name.split("/")[0])}
    own = claim["spec"]["devices"].get("config", [])
    return entries + [{"source": "FromClaim", **each} for each in own if chosen & set(each.get("requests", chosen))]
