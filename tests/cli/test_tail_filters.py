import json

import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from tests.pipeline.installation import Installation


def named(key):
    return dict(zip(("namespace", "name"), key.split("/"), strict=True))


def dead_letter(topic, key):
    return {"kind": "DeadLetter", "key": key, "source": {"topic": f"moorline.{topic}"}}


RECORDS = {
    "web": {"kind": "Decision", "pod": named("default/web")},
    "train": {"kind": "Decision", "pod": named("ml/train")},
    "train-2": {"kind": "Decision", "pod": named("ml/train-2")},
    "for train": {"kind": "Eviction", "pod": named("ads/sweep"), "for": named("ml/train")},
    "gang": {"kind": "GangStatus", "name": "ml/train", "deleted": True},
    "quota": {"kind": "QuotaStatus", "name": "vision", "object": named("ml/vision")},
    "built-in quota": {"kind": "QuotaStatus", "name": "koordinator-default-quota"},
    "bad pod": dead_letter("pods", "ml/train"),
    "bad group": dead_letter("pod-groups", "ml/train"),
    "bad claim": dead_letter("resources", "PersistentVolumeClaim/ml/data"),
    "bad namespace": dead_letter("resources", "Namespace/ml"),
    "no key": dead_letter("pods", None),
    "foreign": {"kind": ["Decision"], "pod": 7},
}
ABOUT_TRAIN = ["train", "for train", "bad pod"]
CASES = {
    "": list(RECORDS),
    "--pod web": ["web"],
    "--pod train": ABOUT_TRAIN,
    "--pod default/train": [],
    "-n default --pod train": [],
    "--pod ml/train": ABOUT_TRAIN,
    "-n ml --pod train": ABOUT_TRAIN,
    "--pod ads/sweep": ["for train"],
    "--namespace ml": ["train", "train-2", "for train", "gang", "quota", "bad pod", "bad group", "bad claim"],
    "--namespace Namespace": [],
    "--kind eviction --kind GangStatus": ["for train", "gang"],
    "--kind Decision -n ml": ["train", "train-2"],
}


def test_each_filter_keeps_its_records_alone(broker, prefix):
    with Installation(broker, prefix) as site:
        site.create_topics()
        site.send("decisions", *({"id": name, **record} for name, record in RECORDS.items()))

        def tail(flags):
            result = CliRunner().invoke(moorline, ["tail", *site.flags, "--no-follow", *flags.split()])
            assert result.exit_code == 0, result.output
            return [json.loads(line)["id"] for line in result.stdout.splitlines()]

        assert {flags: tail(flags) for flags in CASES} == CASES


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--kind", "Pod"], "'Pod' is not one of"),
        (["--pod", "a/b/c"], "must be NAMESPACE/POD"),
        (["--namespace", ""], "one namespace's name"),
        (["--pod", "ml/train", "-n", "ads"], "is not in --namespace ads"),
    ],
)
def test_a_filter_that_could_match_nothing_is_refused(broker, flags, cause):
    result = CliRunner().invoke(moorline, ["tail", "--broker", broker.address, *flags])

    assert result.exit_code == 2 and cause in result.stderr
