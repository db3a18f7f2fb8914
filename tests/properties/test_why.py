"""Asking changes no decision, and kept scores are those that a replay gives."""

import json
from functools import partial

from streams.replay.why.answers import ask_engines
from streams.replay.why.history import describe_choice
from streams.replay.why.question import Question
from streams.replay.why.suggestions import names_in
from streams.replay.why.text.lines import describe
from tests.properties.history import play
from tests.properties.seeds import for_seeds
from tests.scenario import CLUSTER, Scenario
from tests.twins.objects import key_of


@partial(for_seeds, lambda seed: seed % 2 == 0)
def test_asking_about_every_pod_after_every_batch_changes_no_record_or_row(seed):
    asked = Scenario()
    for cycle in play(seed):
        assert asked.run(cycle.batch) == cycle.records
        assert asked.rows == cycle.rows
        for key in list(asked.engine.cluster.pods):
            answer = json.loads(json.dumps(ask_engines({CLUSTER: asked.engine}, Question("pod", key), CLUSTER)))
            assert "\n".join(describe(answer)).startswith(key)
        for question in [Question(kind, name) for kind in ("gang", "quota") for name in names_in(asked.engine, kind)]:
            answer = json.loads(json.dumps(ask_engines({CLUSTER: asked.engine}, question, CLUSTER)))
            assert "\n".join(describe(answer)).startswith(f"{question.kind.title()} {question.name} has ")
        assert asked.engine.wake_us == cycle.wake_us


def best_of(decision):
    feasible = [{"node": name, **each} for name, each in decision["nodes"].items() if "total" in each]
    feasible.sort(key=lambda each: (each["node"] != decision["node"], -each["total"], each["node"]))
    return {"nodeCount": len(decision["nodes"]), "feasibleNodes": len(feasible), "best": feasible[:5]}


@partial(for_seeds, lambda seed: seed % 2 == 1)
def test_kept_scores_are_those_of_the_explained_decision_and_change_no_record_or_row(seed):
    keeping, targets_of_moves = Scenario(explain=False, keeps_choices=True), set()
    for cycle in play(seed):
        explained = [json.loads(record) for record in cycle.records]
        pods = keeping.engine.cluster.pods
        held = {(key, pod.nomination.node) for key, pod in pods.items() if pod.nomination}
        made = [each for turn in cycle.turns for each in turn.records]  # a hold that ends in its cycle is never sent
        held |= {(key_of(each["pod"]), each["node"]) for each in made if each.get("status") == "Preempting"}
        targets_of_moves |= {each["to"] for each in explained if "to" in each}
        records = [json.loads(record) for record in keeping.run(cycle.batch)]
        assert records == [{name: each[name] for name in each.keys() - {"nodes"}} for each in explained]
        assert keeping.rows == cycle.rows
        for decision in (each for each in explained if each.get("status") == "Scheduled"):
            key, node = key_of(decision["pod"]), decision["node"]
            pod = keeping.engine.cluster.pods[key]
            may_be_held = (key, node) in held or node in targets_of_moves
            is_by_scores = not may_be_held and "total" in decision["nodes"][node]
            assert pod.choice or decision["gang"] or not is_by_scores, decision["id"]
            if choice := pod.choice:
                sent = {"decision": decision["id"], "time": decision["time"], "node": decision["node"]}
                assert (sent | best_of(decision)).items() <= describe_choice(choice).items()
