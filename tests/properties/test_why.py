"""Asking changes no decision."""

import json
from functools import partial

from streams.replay.why.answers import ask_engines
from streams.replay.why.question import Question
from streams.replay.why.suggestions import names_in
from streams.replay.why.text.lines import describe
from tests.properties.history import play
from tests.properties.seeds import for_seeds
from tests.scenario import CLUSTER, Scenario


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
