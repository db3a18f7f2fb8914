"""The properties say little of volumes unless their histories reach each rule."""

from collections import Counter

from tests.properties.closed_loop.history import play as play_closed_loop
from tests.properties.features import has_storage
from tests.properties.history import play, relive
from tests.properties.holds import subject, turns
from tests.twins import node_volume_limits
from tests.twins.claims import claim_named, is_open, known_claims
from tests.twins.objects import annotation
from tests.twins.open_claims import NO_STORAGE, NO_VOLUME, SELECTED_NODE, promises_to
from tests.twins.volume_binding import NOT_WRITTEN

REFUSALS = (NO_VOLUME, NO_STORAGE, NOT_WRITTEN, node_volume_limits.MESSAGE)
SEEDS = [seed for seed in range(150) if has_storage(seed)]


def test_the_histories_reach_every_way_to_meet_a_claim():
    wanted = [
        *REFUSALS,
        *("a free volume", "a promised volume", "a volume with a claimRef", "two claims at once"),
        *("a first provision", "a promised node", "a selected node", "a gang provisions on two nodes"),
        *("a gang's member", "a volume passes to another claim", "placed after a refusal"),
        *("preempts with an open claim", "preempts for an attach limit"),
    ]
    assert scarce(wanted, play) == {}


def test_the_closed_loops_reach_open_claims_and_attach_limits():
    wanted = [
        *(NO_VOLUME, NO_STORAGE, node_volume_limits.MESSAGE, "a free volume", "a first provision", "a gang's member"),
        "preempts with an open claim",
    ]
    assert scarce(wanted, play_closed_loop) == {}


def scarce(wanted, play):
    """Those that fewer than two histories reach."""
    reached = Counter(outcome for seed in SEEDS for outcome in set(outcomes(play(seed))))
    return {outcome: reached[outcome] for outcome in wanted if reached[outcome] < 2}


def outcomes(cycles):
    last_claim_of = {}  # by volume
    for world, cycle in relive(cycles):
        for turn in turns(world, cycle):
            yield from of_gang(turn)
            for decision in turn.of_kind("Decision"):
                pod = world.pods[subject(decision)]
                yield from of_decision(world, pod, decision)
                for entry in decision.get("volumes", ()):
                    yield way_of(world, pod, entry)
                    if "volume" in entry:
                        if last_claim_of.get(entry["volume"], entry["uid"]) != entry["uid"]:
                            yield "a volume passes to another claim"
                        last_claim_of[entry["volume"]] = entry["uid"]


def of_gang(turn):
    placed = [(entry, each["node"]) for each in turn.records if each.get("gang") for entry in each.get("volumes", ())]
    provisions = {(entry["claim"], node) for entry, node in placed if "provision" in entry}
    if placed:
        yield "a gang's member"
    if len(provisions) > len(dict(provisions)):
        yield "a gang provisions on two nodes"


def of_decision(world, pod, decision):
    yield from refusals_in(decision)
    if len(decision.get("volumes", ())) > 1:
        yield "two claims at once"
    if decision.get("volumes") and pod.decision and refusals_in(pod.decision):
        yield "placed after a refusal"
    if decision["status"] == "Preempting" and any(is_open(world, claim) for claim in known_claims(world, pod)):
        yield "preempts with an open claim"
    if decision["status"] == "Preempting" and node_volume_limits.reject(world, pod, world.nodes[decision["node"]], {}):
        yield "preempts for an attach limit"


def refusals_in(decision):
    return [reason["message"] for reason in decision["reasons"] if reason["message"] in REFUSALS]


def way_of(world, pod, entry):
    claim = claim_named(world, pod, entry["claim"])
    is_promised = any(promise.volume == entry.get("volume") for promise in promises_to(world, claim))
    if "provision" in entry:
        if annotation(claim, SELECTED_NODE):
            return "a selected node"
        return "a promised node" if is_promised else "a first provision"
    if "claimRef" in world.objects["PersistentVolume"][entry["volume"]]["spec"]:
        return "a volume with a claimRef"
    return "a promised volume" if is_promised else "a free volume"
